"""Runs and implementations, side by side."""

from typing import Self

import strawberry

import graph.groups
import graph.runs
from catalog import runs as records
from graph.connections import DEFAULT_PAGE, After, Connection, First
from graph.lazy import LazyGroup, LazyRun
from graph.scalars import Info, described
from graph.values import Difference
from resolvers import comparing, runs


@strawberry.type(description="One run of a comparison.")
class ComparisonEntry:
    run: LazyRun = described("The run.")
    times_behind_baseline: float | None = described(
        "Above 1 is worse than the first run, whichever the direction. Null where the metrics "
        "differ, or a value is missing or zero."
    )


@strawberry.type(description="Runs side by side. The first is the baseline.")
class Comparison:
    compared: strawberry.Private[list[records.Run]]

    @classmethod
    def of(cls, compared: list[records.Run]) -> Self:
        return cls(compared=compared)

    @strawberry.field(description="Whether all are in one group, so that the ratios are fair.")
    def comparable(self) -> bool:
        return len({run.group for run in self.compared}) == 1

    @strawberry.field(description="The runs, in the order given.")
    def entries(self) -> list[ComparisonEntry]:
        return [
            ComparisonEntry(
                run=graph.runs.Run.of(run),
                times_behind_baseline=comparing.times_behind(run, self.compared[0]),
            )
            for run in self.compared
        ]

    @strawberry.field(description="What keeps the runs out of one group. Empty where comparable.")
    async def differences(self, info: Info) -> list[Difference]:
        found = await comparing.differences_between(info.context, self.compared)
        return [Difference.of(each) for each in found]

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return runs.comparison_url(info.context, self.compared)


@strawberry.type(description="Two implementations, over every group in which either ranks.")
class ImplementationComparison:
    duel: strawberry.Private[comparing.Duel]

    @strawberry.field(description="For each group in which both rank, their best runs.")
    async def shared(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[Comparison]:
        page = await comparing.shared_page(info.context, self.duel, first, after)
        return Connection(page=page, wrap=Comparison.of)

    @strawberry.field(description="The groups in which only the baseline ranks.")
    async def only_baseline(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[LazyGroup]:
        groups = self.duel.baseline.keys() - self.duel.candidate.keys()
        page = await comparing.unshared_page(info.context, groups, first, after)
        return Connection(page=page, wrap=graph.groups.ComparisonGroup.of)

    @strawberry.field(description="The groups in which only the candidate ranks.")
    async def only_candidate(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[LazyGroup]:
        groups = self.duel.candidate.keys() - self.duel.baseline.keys()
        page = await comparing.unshared_page(info.context, groups, first, after)
        return Connection(page=page, wrap=graph.groups.ComparisonGroup.of)

    @strawberry.field(description="Over all shared groups. Above 1, the candidate is worse.")
    def geomean_times_behind_baseline(self) -> float | None:
        return self.duel.geomean
