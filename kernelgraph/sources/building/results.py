"""One result of a harness: what it measured, and the run that it becomes."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.publishing.batch import Item, Note, Place
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.manifests import API_VERSION, BenchmarkRun, RunStatus
from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER
from kernelgraph.catalog.runs.manifests.run import (
    Correctness,
    Latency,
    ReportedMeasurement,
    RunSpec,
    SourceNative,
    Timing,
)
from kernelgraph.catalog.runs.measurements import UNROUNDED_LABEL
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import UNDATED, Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building import builders, directions
from kernelgraph.sources.building.commits import hinted_commit
from kernelgraph.sources.reading import CodeOwner, Found, Reading

# These are converted to GB/s, so that files in different units share a group.
IN_GB_S = {"mb_s": 1e-3, "mib_s": 2**20 / 1e9, "gib_s": 2**30 / 1e9, "tib_s": 2**40 / 1e9}
_UNROUNDED_BELOW = 1000  # Rounding a longer time changes none of the digits that are shown.


@dataclass(frozen=True)
class Measured:
    """A run's figures. A run that failed may have none."""

    timing: Timing | None = None
    measurements: Sequence[ReportedMeasurement] = ()
    unrounded: float | None = None  # its primary time in nanoseconds, if that is a short one

    def plus(self, measurement: ReportedMeasurement) -> "Measured":
        return replace(self, measurements=[*self.measurements, measurement])


def nanoseconds(value: float, unit: str) -> int:
    whole = units.whole_nanoseconds(value, unit)
    if not 0 <= whole <= SAFE_INTEGER:
        raise Invalid(f"{value:g} {unit} is not a time that a kernel can take")
    return whole


def timed(statistic: str, unit: str, samples: int | None, **times: float | None) -> Measured:
    """`times` are named as the fields of `Latency`, and the first is the primary one."""
    given = {name: time for name, time in times.items() if time is not None}
    whole = {name: nanoseconds(time, unit) for name, time in given.items()}
    latency = Latency.model_validate(whole)
    timing = Timing(primary_statistic=statistic, samples=samples, latency_ns=latency)
    if next(iter(whole.values())) > _UNROUNDED_BELOW:
        return Measured(timing)
    primary = units.convert(next(iter(given.values())), unit, "ns") or 0
    return Measured(timing, unrounded=primary if 0 < primary < _UNROUNDED_BELOW else None)


def measured(value: float, unit: str, statistic: str, samples: int | None = None) -> Measured:
    """Stores any time in nanoseconds, so that files in different units share a group."""
    if unit in IN_GB_S:
        value, unit = value * IN_GB_S[unit], "gb_s"
    kind = units.kind_of(unit)
    if kind == "time":
        field = "mean" if statistic == "mean" else "median"
        return timed(statistic, unit, samples, **{field: value})
    metric = "memory" if kind == "size" else slugify(kind, "_")
    figure = ReportedMeasurement(metric=metric, statistic=statistic, value=value, unit=unit)
    return Measured(measurements=[figure])


def of_repeats(values: Sequence[float], unit: str, statistic: str) -> Measured:
    """The median of several measurements of one thing, with their count and their spread."""
    if len(values) == 1:
        return measured(values[0], unit, statistic)
    middle, count = statistics.median(values), len(values)
    spread = statistics.stdev(values)
    if units.kind_of(unit) == "time":
        figures = timed(
            statistic, unit, count, median=middle, minimum=min(values), maximum=max(values)
        )
        return figures.plus(deviation(units.convert(spread, unit, "ns") or 0, count))
    named = ((statistic, middle), ("min", min(values)), ("max", max(values)), ("std", spread))
    parts = (measured(value, unit, name).measurements[0] for name, value in named)
    return Measured(
        measurements=[each.model_copy(update={"sample_count": count}) for each in parts]
    )


def deviation(ns: float, samples: int | None = None) -> ReportedMeasurement:
    """The standard deviation of a latency."""
    return ReportedMeasurement(
        metric="latency", statistic="std", value=ns, unit="ns", sample_count=samples
    )


@dataclass(frozen=True, kw_only=True)
class Result:
    operation: Operation
    workload: Workload
    protocol: Protocol
    environment: Environment
    entrant: builders.Entrant
    observed_at: datetime | None
    measured: Measured
    status: RunStatus = RunStatus.PASSED
    correctness: Correctness | None = None
    source_native: SourceNative | None = None
    better: Direction | None = None  # as the file says
    # Only a history has these. For any other file they come from the flags.
    commit: Commit | None = None
    repository: str | None = None

    # These go into the run's `metadata`, so they do not change its digest.
    name: str | None = None
    title: str | None = None
    description: str | None = None
    labels: Mapping[str, str | None] = field(default_factory=dict)

    def documents(self, place: Place, reading: Reading) -> Iterator[Found]:
        """Yields every document that the run refers to, and then the run."""
        entrant, commit = self.entrant, self.commit or hinted_commit(reading.hints)
        given = reading.hints.code
        if code := given and given.get(CodeOwner.of(entrant.implementation, self.source_native)):
            entrant = builders.with_code(entrant, code)
        if commit:
            repository = reading.hints.repository or self.repository
            entrant = builders.at_commit(entrant, commit.sha, repository)
        implementation, project = entrant.implementation, entrant.project
        labels = {name: text for name, text in self.labels.items() if text is not None}
        if self.measured.unrounded:
            labels[UNROUNDED_LABEL] = units.format_number(self.measured.unrounded)
        observed_at = self.observed_at or reading.hints.observed_at
        if observed_at is None:
            labels["observed_at"] = UNDATED
        if observed_at is None and not (commit and commit.committed_at):
            yield Note(
                f"{place.file} gives no time of observation, so new runs get the time of their "
                "first import. Pass --observed-at to set one.",
                about_storing=True,
            )
        if other := reading.passed_over.get(self.operation.id):
            yield Note(
                f"The project's runs of {quoted(str(self.operation.heading))} stay with its "
                f"earlier ones. To rank with the other operation of that name, call it {other.id}.",
                about_storing=True,
            )
        described = builders.metadata(
            self.title or f"{implementation.heading} · {self.workload.heading}",
            name=self.name,
            description=self.description,
            labels=labels,
        )
        spec = RunSpec(
            implementation_digest=implementation.id,
            workload_digest=self.workload.id,
            protocol_digest=self.protocol.id,
            environment_digest=self.environment.id,
            status=self.status,
            correctness=self.correctness,
            timing=self.measured.timing,
            measurements=list(self.measured.measurements) or None,
            source_native=self.source_native,
            observed_at=format_instant(observed_at or reading.started),
        )
        manifest = BenchmarkRun(
            api_version=API_VERSION, kind="BenchmarkRun", metadata=described, spec=spec
        )
        better = self.better or reading.hints.better
        run = Run.of(directions.stating(manifest, better), commit=commit)
        conditions = (self.operation, self.workload, self.protocol, self.environment)
        for document in (*conditions, project, implementation):
            yield Item(place, document)
        yield Item(place, run, count_once=True)
