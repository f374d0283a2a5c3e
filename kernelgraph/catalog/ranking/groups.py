"""A comparison group: the runs that are ranked against each other."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Self

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.documents import stored_as
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.measurements import NO_METRIC
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload

_COUNTED: dict[str, Callable[[Run], bool]] = {
    "run_count": lambda run: not run.withdrawn,
    "ranked_count": lambda run: run.eligible,
    "native_count": lambda run: run.native,
    "ranked_native_count": lambda run: run.eligible and run.native,
    "ranked_source_count": lambda run: run.eligible and run.source is not None,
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
    leader: str | None = None
    led_by: str | None = None  # the leader's project
    contested: bool = False  # whether another entrant than the leader's ranks too
    record_at: datetime | None = None  # when its standing record counts from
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
        counts = {name: getattr(self, name) for name in _COUNTED}
        by_source = Counter(dict(self.ranked_by_source))
        for sign, each in ((1, list(runs)), (-1, list(instead_of))):
            for run in each:
                if run.source and run.eligible:
                    by_source[run.source] += sign
            for name, is_counted in _COUNTED.items():
                counts[name] += sign * sum(map(is_counted, each))
        deciding = "ranked_native_count" if counts["ranked_count"] else "native_count"
        sources = tuple(sorted((+by_source).items()))
        return replace(self, native=counts[deciding] > 0, ranked_by_source=sources, **counts)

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
