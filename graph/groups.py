"""Comparison groups."""

from collections.abc import AsyncGenerator
from enum import Enum
from typing import Annotated, Self

import strawberry

import catalog.groups
import graph.runs
import graph.workloads
from catalog import units
from catalog.filters import Selection
from catalog.groups import LeaderCause, LeaderChanged
from catalog.ranking import POLICY
from catalog.units import Direction
from graph.common.connections import After, Before, Connection, First, Last
from graph.common.costs import AGGREGATE, LOOKUP, QUERY, SCAN, FromPage, cost
from graph.common.events import LoggedEvent, Since
from graph.common.fields import Info, about, described
from graph.common.lazy import LazyRun, LazyWorkload
from graph.common.nodes import Node
from graph.common.scalars import Digest
from graph.environments import Environment
from graph.filters import RunFilterInput, StandingsFilterInput, run_filter
from graph.protocols import Protocol
from graph.ranks import Band, LeaderboardConnection, Placement
from graph.records import Record
from resolvers import baselines, groups, ranks, records
from resolvers.common.paging import Paging

strawberry.enum(Direction, description="Which way is better, which follows from the unit.")
strawberry.enum(LeaderCause, description="What moved a group's lead.")


@strawberry.enum(
    description="How a group ties. In SOURCE_NATIVE only equal values do. In STRICT_EXACT so do "
    "values whose 95% intervals all overlap."
)
class ComparisonProfile(Enum):
    SOURCE_NATIVE = "source_native"
    STRICT_EXACT = "strict_exact"


@strawberry.type(
    description="The runs of one workload, protocol, environment and metric. Only these are "
    "ranked against each other. One with no ranked run is left out of lists and search."
)
class ComparisonGroup(Node):
    noun = groups.NOUN
    record: strawberry.Private[catalog.groups.Group]
    comparison_key: Digest | None = described("KernelIndex's key. Null while `workload` is.")
    profile: ComparisonProfile = described("How its runs tie.")
    ranked_count: int = described("How many of its runs have a rank.")

    @classmethod
    def of(cls, record: catalog.groups.Group) -> Self:
        profiles = ComparisonProfile
        return cls(
            record=record,
            id=strawberry.ID(record.id),
            comparison_key=Digest(record.comparison_key) if record.comparison_key else None,
            profile=profiles.SOURCE_NATIVE if record.native else profiles.STRICT_EXACT,
            ranked_count=record.ranked_count,
        )

    @strawberry.field(
        description="Its operation, workload and GPU, in words.", metadata=cost(2 * LOOKUP)
    )
    async def title(self, info: Info) -> str:
        return await groups.title(info.context, self.record)

    @strawberry.field(
        description="Like `title`, with the benchmark's name as its file writes it.",
        metadata=cost(2 * LOOKUP),
    )
    async def case_name(
        self, info: Info, brief: Annotated[bool, about('Leaves out "single case".')] = True
    ) -> str:
        return await groups.case_name(info.context, self.record, brief=brief)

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

    @strawberry.field(
        description="What its runs were measured on. Null until that is imported.",
        metadata=cost(LOOKUP),
    )
    async def workload(self, info: Info) -> LazyWorkload | None:
        return await graph.workloads.Workload.find(info, self.record.workload)

    @strawberry.field(description="How its runs were measured.", metadata=cost(LOOKUP))
    async def protocol(self, info: Info) -> Protocol:
        return await Protocol.require(info, self.record.protocol)

    @strawberry.field(description="Where its runs were measured.", metadata=cost(LOOKUP))
    async def environment(self, info: Info) -> Environment:
        return await Environment.require(info, self.record.environment)

    @strawberry.field(description="Its #1: the first run of rank 1.", metadata=cost(LOOKUP))
    async def leader(self, info: Info) -> LazyRun | None:
        return graph.runs.Run.maybe(await ranks.leader_of(info.context, self.record))

    @strawberry.field(description="Its ranked runs, best first.", metadata=cost(QUERY))
    async def leaderboard(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
        around: Annotated[strawberry.ID | None, about("A run for the page's middle.")] = None,
    ) -> LeaderboardConnection:
        paging = Paging(first, after, last, before)
        page = await ranks.leaderboard(info.context, self.record, paging, around)
        return LeaderboardConnection(page=page)

    @strawberry.field(
        description="The runs that pass a filter, ranked again among themselves.",
        metadata=cost(AGGREGATE),
    )
    async def standings(
        self,
        info: Info,
        by: Annotated[StandingsFilterInput, about("Which runs count.")],
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> LeaderboardConnection:
        paging = Paging(first, after, last, before)
        page = await ranks.standings_by(info.context, self.record, by.as_filter(), paging)
        return LeaderboardConnection(page=page)

    @strawberry.field(
        description="Its ranked runs that go by a name, best value first. `kernelgraph check "
        "--against` takes its baseline from these.",
        metadata=cost(AGGREGATE, counting=AGGREGATE),
    )
    async def runs_by(
        self,
        info: Info,
        name: Annotated[
            str | None,
            about("An implementation's name or digest, or a project's slug. Null is any."),
        ] = None,
        project: Annotated[
            str | None, about("If it has an implementation of that name, only that one counts.")
        ] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyRun]:
        paging = Paging(first, after, last, before)
        page = await baselines.runs_by(info.context, self.record, name, project, paging)
        return Connection(page=page, wrap=graph.runs.Run.of)

    @strawberry.field(
        description="Each run that beat all observed before it, oldest first.",
        metadata=cost(QUERY, counting=QUERY),
    )
    async def records(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Record]:
        own = Selection((("group", (self.record.id,)),))
        paging = Paging(first, after, last, before)
        page = await records.page(info.context, own, paging, oldest_first=True)
        return Connection(page=page, wrap=Record.of)

    @strawberry.field(
        description="Where a result would rank. Nothing is stored.", metadata=cost(2 * QUERY)
    )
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

    @strawberry.field(
        description="A histogram of its ranked values on a log scale, best first.",
        metadata=cost(2 * QUERY, items=FromPage.SIZE),
    )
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
        return groups.url(info.context, self.record)


@strawberry.type(description="A group's #1 changed.")
class LeaderEvent(LoggedEvent):
    event: strawberry.Private[LeaderChanged]

    @strawberry.field(description="Null for an event from an upgrade, or from storage format 1.")
    def cause(self) -> LeaderCause | None:
        return self.event.cause

    @strawberry.field(description="The group, as it stands now.", metadata=cost(LOOKUP))
    async def group(self, info: Info) -> ComparisonGroup:
        return await ComparisonGroup.require(info, self.event.group)

    @strawberry.field(
        description="The run that took the lead. Null where none is left.", metadata=cost(LOOKUP)
    )
    async def leader(self, info: Info) -> LazyRun | None:
        return await graph.runs.Run.require(info, self.event.leader) if self.event.leader else None

    @strawberry.field(
        description="The run that lost it. Null where the group had none.", metadata=cost(LOOKUP)
    )
    async def previous(self, info: Info) -> LazyRun | None:
        return (
            await graph.runs.Run.require(info, self.event.previous) if self.event.previous else None
        )


@strawberry.input(name="GroupFilter", description="A group must meet every part that is given.")
class GroupFilterInput:
    ids: list[strawberry.ID] | None = described("Up to 100 groups.", default=None)
    environments: list[strawberry.ID] | None = described("Up to 100 digests.", default=None)
    workloads: list[strawberry.ID] | None = described("Up to 100 digests.", default=None)
    project: str | None = described("The slug of a project that ranks in it.", default=None)


@strawberry.type
class GroupQueries:
    @strawberry.field(
        description="Groups that have a ranked run.", metadata=cost(AGGREGATE, counting=SCAN)
    )
    async def comparison_groups(
        self,
        info: Info,
        filter: Annotated[GroupFilterInput | None, about("Which groups to list.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[ComparisonGroup]:
        wanted = groups.GroupFilter(**vars(filter)) if filter else groups.GroupFilter()
        paging = Paging(first, after, last, before)
        page = await groups.by_id(info.context, wanted, paging)
        return Connection(page=page, wrap=ComparisonGroup.of)

    @strawberry.field(description="One comparison group.", metadata=cost(QUERY))
    async def comparison_group(
        self, info: Info, id: Annotated[strawberry.ID, about("Its id or its comparison key.")]
    ) -> ComparisonGroup | None:
        return ComparisonGroup.maybe(await groups.named(info.context, id))


@strawberry.type
class GroupSubscriptions:
    @strawberry.subscription(description="Each change of a group's #1, whatever its cause.")
    async def leader_changed(
        self,
        info: Info,
        filter: Annotated[RunFilterInput | None, about("Met by the new #1 or the old.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[LeaderEvent, None]:
        async for entry in ranks.leaders_changed(info.context, run_filter(filter), after):
            yield LeaderEvent(position=entry.id, event=entry.event)
