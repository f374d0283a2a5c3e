"""What a run measured, and what its source published with it."""

from typing import Self

import strawberry

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.runs import measurements, sources
from kernelgraph.catalog.runs.manifests import run
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import described
from kernelgraph.graph.common.scalars import Digest

_LARGEST_INT = 2**31 - 1


@strawberry.type(description="A range of values.")
class Interval:
    low: float = described("Its lower end.")
    high: float = described("Its upper end.")


@strawberry.type(description="One measured figure.")
class Measurement:
    document: strawberry.Private[measurements.Measurement]
    run: strawberry.Private[Run | None]
    metric: str = described("What was measured, such as `latency`.")
    statistic: str = described("How samples were summed up, such as `median`.")
    unit: str = described("A lower-case token, such as `ns` or `tflops`.")
    value: float = described("As reported, in `unit`. A harness's time is in whole nanoseconds.")
    unrounded: float | None = described(
        "A primary time under 1 µs, as its file gave it. Series and ratios use it; ranks do not."
    )

    @classmethod
    def of(cls, document: measurements.Measurement, run: Run | None = None) -> Self:
        return cls(
            document=document,
            run=run,
            metric=cut(document.metric),
            statistic=cut(document.statistic),
            unit=cut(document.unit),
            value=document.value,
            unrounded=document.unrounded,
        )

    @strawberry.field(description="The value in nanoseconds. Null unless it is a time.")
    def nanoseconds(self) -> float | None:
        return self.document.nanoseconds

    @strawberry.field(description='Rounded for people: "14.2 µs".')
    def display(self) -> str:
        return self.document.display

    @strawberry.field(description="How many samples it sums up, where that is known and fits Int.")
    def sample_count(self) -> int | None:
        count = self.document.sample_count
        return count if count and count <= _LARGEST_INT else None

    @strawberry.field(description="Its 95% confidence interval, in `unit`.")
    def confidence95(self) -> Interval | None:
        ends = self.document.confidence95
        return Interval(low=ends[0], high=ends[1]) if ends else None

    @strawberry.field(description="Of the run's samples of this metric, in `unit`.")
    def standard_deviation(self) -> float | None:
        return self._of_its_metric(*measurements.DEVIATIONS)

    @strawberry.field(description="Of the run's samples of this metric, in `unit`.")
    def median_absolute_deviation(self) -> float | None:
        return self._of_its_metric("mad")

    @strawberry.field(description="The lowest of those samples.")
    def minimum(self) -> float | None:
        return self._of_its_metric("min", "minimum")

    @strawberry.field(description="The highest of those samples.")
    def maximum(self) -> float | None:
        return self._of_its_metric("max", "maximum")

    @strawberry.field(description="Their 5th percentile.")
    def p05(self) -> float | None:
        return self._of_its_metric("p05")

    @strawberry.field(description="Their 95th percentile.")
    def p95(self) -> float | None:
        return self._of_its_metric("p95")

    def _of_its_metric(self, *statistics: str) -> float | None:
        if self.run is None:
            return None
        return measurements.stated_as(statistics, self.run.figures, self.document)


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
    document: strawberry.Private[run.SourceNative]
    benchmark: str | None = described("The source's name for the benchmark.")
    external_id: str | None = described("The source's id for the result, as the manifest has it.")

    @classmethod
    def of(cls, document: run.SourceNative) -> Self:
        return cls(
            document=document, benchmark=document.benchmark, external_id=document.external_id
        )

    @strawberry.field(
        description="The source's own figures. They never decide a rank.", metadata=cost(items=5)
    )
    def metrics(self) -> list[Metric]:
        return [Metric(name=k, value=v) for k, v in (self.document.metrics or {}).items()]

    @strawberry.field(description='Like `summary`, rounded and with units: "score 14.2 µs".')
    def display(self) -> str | None:
        return sources.display(self.document)

    @strawberry.field(description='Those in a line: "SOL 0.7397 · 1.80× reference".')
    def summary(self) -> str | None:
        return sources.summary(self.document)


@strawberry.type(description="A file that was published with a run.")
class Artifact:
    role: str = described("`logs` or `raw_samples`.")
    digest: Digest = described("Of the file's content.")
    uri: str = described("Where the publisher says it is. It may have any scheme.")
