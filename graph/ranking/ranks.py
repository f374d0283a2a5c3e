"""Leaderboards, and what else is said about ranks."""

import strawberry

from kernelgraph.graph.common.connections import Paged
from kernelgraph.graph.common.costs import FromPage, cost
from kernelgraph.graph.common.fields import described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.runs import runs as graph_runs


@strawberry.type(description="A row of a leaderboard.")
class LeaderboardEdge:
    cursor: str = described("Pass it as `after` or `before` for the rows beside this one.")
    rank: int = described("Dense: 1, 2, 2, 3.")
    tied: bool = described("Whether another run shares the rank.")
    times_behind_leader: float | None = described("Above 1 is worse than this board's first run.")
    node: LazyRun = described("The run.")


@strawberry.type(description="A page of a leaderboard, best first.")
class LeaderboardConnection(Paged):
    @strawberry.field(
        description="The runs of this page. `edges` has their ranks on this board.",
        metadata=cost(items=FromPage.SIZE),
    )
    def nodes(self) -> list[LazyRun]:
        return [graph_runs.Run.of(row.run) for row in self.page.items]

    @strawberry.field(description="The rows of this page.", metadata=cost(items=FromPage.SIZE))
    def edges(self) -> list[LeaderboardEdge]:
        return [
            LeaderboardEdge(
                cursor=self.page.cursor_of(row),
                rank=row.rank,
                tied=row.tied,
                times_behind_leader=row.times_behind_leader,
                node=graph_runs.Run.of(row.run),
            )
            for row in self.page.items
        ]


@strawberry.type(description="Where a result would rank.")
class Placement:
    rank: int = described("Its rank, were it published.")
    times_behind_leader: float | None = described("Below 1 is better than today's leader.")
    next_to_beat: LazyRun | None = described("The nearest run that would rank ahead of it.")


@strawberry.type(description="The ranked runs within a range of values.")
class Band:
    low: float = described("Its lower end, in the group's unit.")
    high: float = described("Its upper end.")
    count: int = described("How many runs it holds.")
    best: LazyRun = described("The best of them.")
