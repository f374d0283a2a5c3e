"""A leg: the runs of a series in one comparison group, under one name. A run names its legs.

Joining or parting two legs therefore changes no run, however long they are.
"""

from dataclasses import dataclass
from typing import Any, Self

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.series import Described
from kernelgraph.catalog.runs.measurements import NO_METRIC
from kernelgraph.catalog.runs.runs import Run

OPEN = "~"  # It follows every position.


def described(run: Run) -> Described:
    """What a run with a commit measures, under that run's id."""
    assert run.project and run.series_name and run.gpu is not None
    label = cut(str(run.heading)).casefold()
    return Described(
        id=run.id,
        project=run.project,
        name=run.series_name,
        branch="",
        group=run.group,
        workload=run.workload,
        environment=run.environment,
        protocol=run.protocol,
        metric_key=run.primary.key if run.primary else NO_METRIC,
        gpu=run.gpu,
        operation=run.operation,
        label=label,
        title=label,
    )


@dataclass(frozen=True, kw_only=True)
class Leg(Described):
    series: str  # the id of its series' first leg
    names: tuple[str, ...] = ()  # those of its operation, once that is stored
    # The positions of its oldest and newest commits, and of the next commit that begins a leg.
    first: str
    last: str
    until: str = OPEN
    is_unsure: bool = False  # One more run may show that it is beside another leg, or is not.

    @classmethod
    def begun_by(cls, run: Run, id: str) -> Self:
        assert run.position
        facts: dict[str, Any] = vars(described(run)) | {"id": id, "branch": run.legs[id]}
        return cls(series=id, first=run.position, last=run.position, **facts)

    def with_run_at(self, position: str) -> Self:
        if not self.run_count:
            return replace(
                self, series=self.id, run_count=1, first=position, last=position, until=OPEN
            )
        ends = (position, self.first, self.last)
        return replace(self, run_count=self.run_count + 1, first=min(ends), last=max(ends))

    def measuring(self, benchmark: Benchmark) -> Self:
        return replace(
            self,
            operation=benchmark.operation.id,
            names=tuple(sorted(benchmark.names)),
            title=f"{cut(benchmark.case_name, LONGEST_LABEL)} · {cut(self.name)}".casefold(),
        )

    @property
    def order(self) -> tuple[str, str, str]:
        """Sorts the legs of a series, so that those with its newest commits come last."""
        return self.until, self.first, self.id
