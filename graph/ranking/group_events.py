"""Hearing of changes to groups."""

from collections.abc import AsyncGenerator
from typing import Annotated

import strawberry

from kernelgraph.catalog.ranking.groups import LeaderCause, LeaderChanged
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.graph.runs.filters import RunFilterInput, run_filter
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.ranking import group_events, ranks

strawberry.enum(LeaderCause, description="What moved a group's lead.")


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
    async def leader(self, info: Info) -> Run | None:
        return await Run.require(info, self.event.leader) if self.event.leader else None

    @strawberry.field(
        description="The run that lost it. Null where the group had none.", metadata=cost(LOOKUP)
    )
    async def previous(self, info: Info) -> Run | None:
        return await Run.require(info, self.event.previous) if self.event.previous else None


@strawberry.type(description="Something that a group's leaderboard shows may have changed.")
class GroupEvent(LoggedEvent):
    group_id: strawberry.Private[str]

    @strawberry.field(description="The group, as it stands now.", metadata=cost(LOOKUP))
    async def group(self, info: Info) -> ComparisonGroup:
        return await ComparisonGroup.require(info, self.group_id)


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
            yield LeaderEvent(offset=entry.id, event=entry.event)

    @strawberry.subscription(
        description="Each write that changes what a group's board shows: one of its runs, or the "
        "name of a kernel, a project or the operation."
    )
    async def group_changed(
        self,
        info: Info,
        group: Annotated[strawberry.ID, about("Its id or its comparison key.")],
        after: Since = None,
    ) -> AsyncGenerator[GroupEvent, None]:
        async for offset, id in group_events.changed(info.context, group, after):
            yield GroupEvent(offset=offset, group_id=id)
