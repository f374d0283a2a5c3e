"""Small types that have no identity of their own."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

import strawberry

from catalog import differences, measurements, origins, records
from catalog.filters import RunFilter, StandingsFilter
from catalog.manifests import RunStatus, run
from catalog.runs import EvidenceLevel
from graph.scalars import JSON, Digest, described

_LARGEST_INT = 2**31 - 1


@strawberry.interface(description="Anything that `node(id:)` can fetch.")
class Node:
    id: strawberry.ID = described("Unique among all nodes. A manifest's id is its digest.")


@strawberry.type(description="A name and its text.")
class KeyValue:
    key: str = described("The name.")
    value: str = described("The text.")


def key_values(pairs: Iterable[tuple[str, str]]) -> list[KeyValue]:
    return [KeyValue(key=key, value=value) for key, value in pairs]


@strawberry.type(description="A range of values.")
class Interval:
    low: float = described("Its lower end.")
    high: float = described("Its upper end.")


@strawberry.type(description="One measured figure.")
class Measurement:
    record: strawberry.Private[measurements.Measurement]
    metric: str = described("What was measured, such as `latency`.")
    statistic: str = described("How samples were summed up, such as `median`.")
    unit: str = described("A lower-case token, such as `ns` or `tflops`.")
    value: float = described("As reported, in `unit`.")

    @classmethod
    def of(cls, record: measurements.Measurement) -> Self:
        return cls(
            record=record,
            metric=record.metric,
            statistic=record.statistic,
            unit=record.unit,
            value=record.value,
        )

    @strawberry.field(description="The value in nanoseconds. Null unless it is a time.")
    def nanoseconds(self) -> float | None:
        return self.record.nanoseconds

    @strawberry.field(description='Rounded for people: "14.2 µs".')
    def display(self) -> str:
        return self.record.display

    @strawberry.field(description="How many samples it sums up, where that is known and fits Int.")
    def sample_count(self) -> int | None:
        count = self.record.sample_count
        return count if count and count <= _LARGEST_INT else None

    @strawberry.field(description="Its 95% confidence interval, in `unit`.")
    def confidence95(self) -> Interval | None:
        ends = self.record.confidence95
        return Interval(low=ends[0], high=ends[1]) if ends else None


@strawberry.type(description="How far a run's output was from the reference's.")
class Correctness:
    comparator: str = described("How outputs were compared.")
    maximum_absolute_error: float | None = described("The largest absolute error seen.")
    maximum_relative_error: float | None = described("The largest relative error seen.")
    matched_ratio: float | None = described("The share of elements within tolerance.")

    @classmethod
    def of(cls, stated: run.Correctness) -> Self:
        return cls(**dict(stated))


@strawberry.type(description="A figure in a source's own terms.")
class Metric:
    name: str = described("The source's name for it.")
    value: float = described("Its value.")


@strawberry.type(description="What the source itself says of a run.")
class SourceNative:
    record: strawberry.Private[run.SourceNative]
    benchmark: str | None = described("The source's name for the benchmark.")
    external_id: str | None = described("The source's id for the result, as the manifest has it.")

    @classmethod
    def of(cls, record: run.SourceNative) -> Self:
        return cls(record=record, benchmark=record.benchmark, external_id=record.external_id)

    @strawberry.field(description="The source's own figures. They never decide a rank.")
    def metrics(self) -> list[Metric]:
        return [Metric(name=k, value=v) for k, v in (self.record.metrics or {}).items()]

    @strawberry.field(description='Those in a line: "SOL 0.7397 · 1.80× reference".')
    def summary(self) -> str | None:
        return origins.summary(self.record)


@strawberry.type(description="A file that was published with a run.")
class Artifact:
    role: str = described("`logs` or `raw_samples`.")
    digest: Digest = described("Of the file's content.")
    uri: str = described("Where the publisher says it is. It may have any scheme.")


@strawberry.type(description="Who published a set of runs, and on what terms.")
class Source:
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")
    license: str | None = described("The licence of its records.")
    attribution: str | None = described("The credit that it asks for.")
    url: str | None = described("Its home.")

    @classmethod
    def of(cls, record: records.Source) -> Self:
        return cls(
            slug=record.id,
            name=record.name,
            license=record.license,
            attribution=record.attribution,
            url=record.url,
        )


@strawberry.type(description="A field that differs.")
class Difference:
    path: str = described("Its root cause, such as `protocol.harness.version`.")
    values: list[JSON | None] = described("One for each run. In a search: asked, then found.")

    @classmethod
    def of(cls, record: differences.Difference) -> Self:
        return cls(path=record.path, values=record.values)


@strawberry.type(name="Warning", description="Why a rank may mislead. It never changes one.")
class RankWarning:
    code: str = described("UNCONTESTED, OUTLIER, WITHIN_NOISE or DISPUTED. More may be added.")
    message: str = described("A sentence with the figures.")


@strawberry.input(name="RunFilter", description="A run must meet every field that is given.")
class RunFilterInput:
    operation: strawberry.ID | None = described("A digest, slug or alias.", default=None)
    comparison_group: strawberry.ID | None = described("An id or comparison key.", default=None)
    implementation: strawberry.ID | None = described("A digest.", default=None)
    project: str | None = described("A slug.", default=None)
    source: str | None = described("A slug.", default=None)
    gpu: str | None = described("Whole words: `b200` finds B200, and not GB200.", default=None)
    status: RunStatus | None = described("How it ended.", default=None)
    observed_after: datetime | None = described("Strictly after this.", default=None)
    observed_before: datetime | None = described("Strictly before this.", default=None)


def run_filter(given: RunFilterInput | None) -> RunFilter:
    return RunFilter(**vars(given)) if given else RunFilter()


@strawberry.input(name="StandingsFilter", description="Which runs to rank again among themselves.")
class StandingsFilterInput:
    best_per_project: bool | None = described("Only each project's best run.", default=None)
    as_of: datetime | None = described("Only runs observed by then.", default=None)
    minimum_evidence: EvidenceLevel | None = described("At least this level.", default=None)
    source_available: bool | None = described("Whether its code is published.", default=None)
    license: str | None = described("An SPDX id, or `permissive`.", default=None)

    def as_filter(self) -> StandingsFilter:
        return StandingsFilter(**{**vars(self), "best_per_project": bool(self.best_per_project)})
