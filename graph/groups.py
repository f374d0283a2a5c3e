"""A comparison group, with its leaderboard and its records."""

from typing import Annotated, Self

import strawberry

import graph.operations
import graph.runs
from catalog import runs as records
from catalog import units
from catalog.filters import Selection
from catalog.ranking import POLICY
from catalog.units import Direction
from graph.connections import DEFAULT_PAGE, After, Connection, First, Paged
from graph.lazy import LazyRun, LazyWorkload
from graph.manifests import Environment, Protocol
from graph.scalars import ComparisonProfile, Digest, Info, about, described
from graph.values import Node, StandingsFilterInput
from resolvers import comparing, ranks, runs


@strawberry.type(description="A row of a leaderboard.")
class LeaderboardEdge:
    cursor: str = described("Pass it as `after` for the rows that follow this one.")
    rank: int = described("Dense: 1, 2, 2, 3.")
    tied: bool = described("Whether another run shares the rank.")
    times_behind_leader: float | None = described("Above 1 is worse than this board's first run.")
    node: LazyRun = described("The run.")


@strawberry.type(description="A page of a leaderboard, best first.")
class LeaderboardConnection(Paged):
    @strawberry.field(description="The rows of this page.")
    def edges(self) -> list[LeaderboardEdge]:
        return [
            LeaderboardEdge(
                cursor=self.page.cursor_of(row),
                rank=row.rank,
                tied=row.tied,
                times_behind_leader=row.times_behind_leader,
                node=graph.runs.Run.of(row.run),
            )
            for row in self.page.items
        ]


@strawberry.type(description="A run that was better than all observed before it in its group.")
class Record:
    record: strawberry.Private[records.Run]

    @classmethod
    def of(cls, record: records.Run) -> Self:
        return cls(record=record)

    @strawberry.field(description="The run that set it.")
    def run(self) -> LazyRun:
        return graph.runs.Run.of(self.record)

    @strawberry.field(description="The record that it beat. Null for a group's first.")
    async def previous(self, info: Info) -> LazyRun | None:
        return graph.runs.Run.maybe(await ranks.previous_record(info.context, self.record))

    @strawberry.field(description="How many times better it is than `previous`.")
    async def improvement(self, info: Info) -> float | None:
        previous = await ranks.previous_record(info.context, self.record)
        return comparing.times_behind(previous, self.record) if previous else None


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


@strawberry.type(
    description="The runs of one workload, protocol, environment and metric. Only these are "
    "ranked against each other. One with no ranked run is left out of lists and search."
)
class ComparisonGroup(Node):
    record: strawberry.Private[records.Group]
    comparison_key: Digest | None = described("KernelIndex's key. Null while `workload` is.")
    profile: ComparisonProfile = described("How its runs tie.")
    ranked_count: int = described("How many of its runs have a rank.")

    @classmethod
    def of(cls, record: records.Group) -> Self:
        profiles = ComparisonProfile
        return cls(
            record=record,
            id=strawberry.ID(record.id),
            comparison_key=Digest(record.comparison_key) if record.comparison_key else None,
            profile=profiles.SOURCE_NATIVE if record.native else profiles.STRICT_EXACT,
            ranked_count=record.ranked_count,
        )

    @classmethod
    async def load(cls, info: Info, id: str) -> Self:
        return cls.of(await info.context.library.groups.require(id))

    @strawberry.field(description="Its operation, workload and GPU, in words.")
    async def title(self, info: Info) -> str:
        return await runs.group_title(info.context, self.record)

    @strawberry.field(description="What its runs measured. Null where they measured nothing.")
    def metric(self) -> str | None:
        return self.record.metric

    @strawberry.field(description="The statistic that it ranks by. Null where `metric` is.")
    def statistic(self) -> str | None:
        return self.record.statistic

    @strawberry.field(description="The unit of its values. Null where `metric` is.")
    def unit(self) -> str | None:
        return self.record.unit

    @strawberry.field(description="Which way is better. Null where `metric` is.")
    def direction(self) -> Direction | None:
        return units.direction_of(self.record.unit) if self.record.unit else None

    @strawberry.field(description="The version of the ranking rules.")
    def ranking_policy(self) -> str:
        return POLICY

    @strawberry.field(description="What its runs were measured on. Null until that is imported.")
    async def workload(self, info: Info) -> LazyWorkload | None:
        record = await info.context.library.workloads.load(self.record.workload)
        return graph.operations.Workload.of(record) if record else None

    @strawberry.field(description="How its runs were measured.")
    async def protocol(self, info: Info) -> Protocol:
        return Protocol.of(await info.context.library.protocols.require(self.record.protocol))

    @strawberry.field(description="Where its runs were measured.")
    async def environment(self, info: Info) -> Environment:
        environments = info.context.library.environments
        return Environment.of(await environments.require(self.record.environment))

    @strawberry.field(description="Its #1: the first run of rank 1.")
    async def leader(self, info: Info) -> LazyRun | None:
        return graph.runs.Run.maybe(await ranks.leader_of(info.context, self.record))

    @strawberry.field(description="Its ranked runs, best first.")
    async def leaderboard(
        self,
        info: Info,
        first: First = DEFAULT_PAGE,
        after: After = None,
        around: Annotated[strawberry.ID | None, about("A run for the page's middle.")] = None,
    ) -> LeaderboardConnection:
        page = await ranks.leaderboard(info.context, self.record, first, after, around)
        return LeaderboardConnection(page=page)

    @strawberry.field(description="The runs that pass a filter, ranked again among themselves.")
    async def standings(
        self,
        info: Info,
        by: Annotated[StandingsFilterInput, about("Which runs count.")],
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> LeaderboardConnection:
        page = await ranks.standings_by(info.context, self.record, by.as_filter(), first, after)
        return LeaderboardConnection(page=page)

    @strawberry.field(description="Each run that beat all observed before it, oldest first.")
    async def records(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[Record]:
        own = Selection((("group", (self.record.id,)),))
        page = await ranks.records(info.context, own, first, after, oldest_first=True)
        return Connection(page=page, wrap=Record.of)

    @strawberry.field(description="Where a result would rank. Nothing is stored.")
    async def placement(
        self, info: Info, value: Annotated[str, about('A number and its unit: "13.5 us".')]
    ) -> Placement | None:
        found = await ranks.placement(info.context, self.record, value)
        if found is None:
            return None
        return Placement(
            rank=found.rank,
            times_behind_leader=found.times_behind_leader,
            next_to_beat=graph.runs.Run.maybe(found.next_to_beat),
        )

    @strawberry.field(description="A histogram of its ranked values on a log scale, best first.")
    async def spread(
        self,
        info: Info,
        bins: Annotated[int, about("From 1 to 100. Empty ones are left out.")] = 25,
    ) -> list[Band]:
        return [
            Band(low=low, high=high, count=count, best=graph.runs.Run.of(best))
            for low, high, count, best in await ranks.spread(info.context, self.record, bins)
        ]

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return runs.group_url(info.context, self.record)
