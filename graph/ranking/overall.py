"""Standings over several groups."""

from typing import Annotated

import strawberry

from kernelgraph.catalog.ranking import overall as catalog_overall
from kernelgraph.graph.access.projects import Project
from kernelgraph.graph.common.connections import After, Before, Edge, First, Last, Paged
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, FromPage, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.graph.runs.filters import Among, standings_filter
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.ranking import overall


@strawberry.type(description="A project's place over several groups, by its best run in each.")
class OverallStanding:
    slug: strawberry.Private[str]
    run_ids: strawberry.Private[list[str]]
    rank: int = described("Dense: 1, 2, 2, 3.")
    entered: int = described("In how many of the groups it has a run that counts.")
    wins: int = described("In how many it has rank 1, alone or tied.")
    geomean_times_behind_leader: float = described("Over the groups that it entered. 1 is best.")

    @classmethod
    def of(cls, row: catalog_overall.OverallStanding) -> "OverallStanding":
        return cls(
            slug=row.project,
            run_ids=row.runs,
            rank=row.rank,
            entered=row.entered,
            wins=row.wins,
            geomean_times_behind_leader=row.geomean_times_behind_leader,
        )

    @strawberry.field(description="The project.", metadata=cost(LOOKUP))
    async def project(self, info: Info) -> Project:
        return await Project.find(info, self.slug) or Project.named(self.slug, self.slug)

    @strawberry.field(
        description="Its best run in each group that it entered, in the order of the groups.",
        metadata=cost(COPY, items=10),
    )
    async def runs(self, info: Info) -> list[Run]:
        return list(
            map(Run.of, await info.context.cache[Run.noun.table].require_many(self.run_ids))
        )


@strawberry.type(description="A page of overall standings, best first.")
class OverallConnection(Paged):
    groups: list[ComparisonGroup] = described(
        "The groups that were asked for, each once.", metadata=cost(items=overall.MOST_GROUPS)
    )

    @strawberry.field(description="The rows of this page.", metadata=cost(items=FromPage.SIZE))
    def nodes(self) -> list[OverallStanding]:
        return list(map(OverallStanding.of, self.page.items))

    @strawberry.field(
        description="The rows of this page, each with its cursor.",
        metadata=cost(items=FromPage.SIZE),
    )
    def edges(self) -> list[Edge[OverallStanding]]:
        page = self.page
        return [
            Edge(cursor=page.cursor_of(row), node=OverallStanding.of(row)) for row in page.items
        ]


@strawberry.type
class OverallQueries:
    @strawberry.field(
        description="Projects over several groups: most groups entered first, then the lowest "
        "geometric mean of how far each is behind the leader.",
        metadata=cost(overall.MOST_GROUPS * AGGREGATE),
    )
    async def overall_standings(
        self,
        info: Info,
        groups: Annotated[
            list[strawberry.ID], about(f"Up to {overall.MOST_GROUPS} ids or comparison keys.")
        ],
        by: Among = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> OverallConnection:
        wanted = standings_filter(by)
        chosen = await overall.groups_named(info.context, groups)
        paging = Paging(first, after, last, before)
        page = await overall.standings(info.context, chosen, wanted, paging)
        return OverallConnection(page=page, groups=list(map(ComparisonGroup.of, chosen)))
