"""A comparison group: the runs that are ranked against each other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Self

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.documents import stored_as
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.measurements import NO_METRIC
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload

# A series that is alone in its group sets no record, and a sorted list needs a time for each.
NO_RECORD = datetime(1970, 1, 1, tzinfo=UTC)
_COUNTED: dict[str, Callable[[Run], bool]] = {
    "run_count": lambda run: not run.withdrawn,
    "ranked_count": lambda run: run.eligible,
    "native_count": lambda run: run.native,
    "ranked_native_count": lambda run: run.eligible and run.native,
    "ranked_source_count": lambda run: run.eligible and run.source is not None,
    "plain_count": lambda run: not (run.faults or run.legs),
}
# Each of these counts runs by a slug.
_COUNTED_BY: dict[str, Callable[[Run], str | None]] = {
    "ranked_by_source": lambda run: run.source if run.eligible else None,
    "series_by_project": lambda run: run.project if run.legs and not run.faults else None,
}


@dataclass(frozen=True, kw_only=True)
class Group:
    id: str
    workload: str
    protocol: str
    environment: str
    metric_key: str
    gpu: str

    # These are filled in once the workload's manifest is stored.
    operation: str | None = None
    comparison_key: str | None = None
    axes: dict[str, list[int]] = field(default_factory=dict)

    native: bool = False  # whether its profile is SOURCE_NATIVE
    run_count: int = 0  # neither retracted nor superseded
    ranked_count: int = 0
    # These count the runs that have `sourceNative`, those of them that rank, and the ranked runs
    # that have a source.
    native_count: int = 0
    ranked_native_count: int = 0
    ranked_source_count: int = 0
    ranked_by_source: tuple[tuple[str, int], ...] = ()  # each source's slug, with its ranked runs
    plain_count: int = 0  # the ranked runs that are in no series
    series_by_project: tuple[tuple[str, int], ...] = ()  # the runs of series, with a rank or not
    leader: str | None = None
    led_by: str | None = None  # the leader's project
    contested: bool = False  # whether another entrant than the leader's ranks too
    record_at: datetime = NO_RECORD  # when its standing record counts from
    version: int = 0  # raised by every write to the group

    @classmethod
    def empty_for(cls, run: Run) -> Self:
        """The group that a run belongs to, while it is still empty."""
        return cls(
            id=run.group,
            workload=run.workload,
            protocol=run.protocol,
            environment=run.environment,
            metric_key=run.primary.key if run.primary else NO_METRIC,
            gpu=run.gpu or "",
        )

    def counting(self, runs: Iterable[Run], instead_of: Iterable[Run] = ()) -> Self:
        """Its counts and its profile, once it has `runs` in place of their earlier states."""
        signed = [*((1, run) for run in runs), *((-1, run) for run in instead_of)]
        counts: dict[str, Any] = {name: getattr(self, name) for name in _COUNTED}
        for sign, run in signed:
            for name, is_counted in _COUNTED.items():
                counts[name] += sign * is_counted(run)
        for name, slug_of in _COUNTED_BY.items():
            tally = dict(getattr(self, name))
            for sign, run in signed:
                if slug := slug_of(run):
                    tally[slug] = tally.get(slug, 0) + sign
            counts[name] = tuple(sorted(each for each in tally.items() if each[1] > 0))
        deciding = "ranked_native_count" if counts["ranked_count"] else "native_count"
        return replace(self, native=counts[deciding] > 0, **counts)

    @property
    def may_have_records(self) -> bool:
        """A project's series have nobody to take the lead from while they are alone."""
        return self.plain_count > 0 or len(self.series_by_project) > 1

    def with_leader(self, leader: Run | None) -> Self:
        if leader is None:
            return replace(self, leader=None, led_by=None)
        return replace(self, leader=leader.id, led_by=leader.project)

    def with_workload(self, workload: Workload) -> Self:
        key = digests.comparison_key(
            operation=workload.operation,
            workload=self.workload,
            protocol=self.protocol,
            environment=self.environment,
            correctness=workload.correctness_key,
            metric_key=self.metric_key,
        )
        return replace(
            self, operation=workload.operation, comparison_key=key, axes=workload.axis_values
        )

    @cached_property
    def _metric_parts(self) -> Sequence[str | None]:
        """The metric, statistic and unit, as they are shown."""
        if self.metric_key == NO_METRIC:
            return None, None, None
        return [cut(part) for part in self.metric_key.split(":")]

    @property
    def metric(self) -> str | None:
        return self._metric_parts[0]

    @property
    def statistic(self) -> str | None:
        return self._metric_parts[1]

    @property
    def unit(self) -> str | None:
        return self._metric_parts[2]

    @cached_property
    def measures_memory(self) -> bool:
        return units.kind_of(self.unit or "") == "size"

    @property
    def direction(self) -> units.Direction:
        parts = self.metric_key.split(":")
        return units.direction_of(parts[-1], parts[0])


class LeaderCause(StrEnum):
    NEW_RUN = "new_run"
    WITHDRAWAL = "withdrawal"
    REINSTATEMENT = "reinstatement"
    EVIDENCE = "evidence"
    SERIES = "series"


@dataclass(frozen=True, kw_only=True)
class LeaderChanged(Event, kind="leader_changed"):
    group: About
    leader: Annotated[str | None, stored_as("run")] = None
    previous: str | None = None
    cause: LeaderCause | None = None  # An upgrade gives none, and nor did storage format 1.


@dataclass(frozen=True, kw_only=True)
class GroupChanged(Event, kind="group_changed"):
    """A write changed a group that existed, or one of its runs."""

    group: About
