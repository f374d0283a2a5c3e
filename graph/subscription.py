"""The root of every subscription."""

from collections.abc import AsyncGenerator
from typing import Annotated, TypeAlias

import strawberry

from catalog import community, events
from graph.attestations import Attestation
from graph.groups import ComparisonGroup
from graph.runs import Run
from graph.scalars import Info, about
from graph.values import RunFilterInput, run_filter
from resolvers import subscriptions

Since: TypeAlias = Annotated[
    str | None, about("An event's cursor, or `eventCursor`. Without it, starts from now.")
]


@strawberry.type
class Happening:
    event: strawberry.Private[events.Event]

    @strawberry.field(description="Subscribe `after` it to get each later event once, in order.")
    def cursor(self, info: Info) -> str:
        return subscriptions.cursor_at(info.context, self.event.id)


@strawberry.type(description="A run was published.")
class RunEvent(Happening):
    @strawberry.field(description="The run, as it stands now.")
    async def run(self, info: Info) -> Run:
        return await Run.load(info, self.event.subject or "")


@strawberry.type(description="A group's #1 changed.")
class LeaderEvent(Happening):
    @strawberry.field(description="The group, as it stands now.")
    async def group(self, info: Info) -> ComparisonGroup:
        return await ComparisonGroup.load(info, self.event.subject or "")

    @strawberry.field(description="The run that took the lead. Null where none is left.")
    async def leader(self, info: Info) -> Run | None:
        return await Run.load(info, self.event.run) if self.event.run else None

    @strawberry.field(description="The run that lost it. Null where the group had none.")
    async def previous(self, info: Info) -> Run | None:
        return await Run.load(info, self.event.previous) if self.event.previous else None


@strawberry.type(description="Someone attested to a run.")
class AttestationEvent(Happening):
    record: strawberry.Private[community.Attestation]

    @strawberry.field(description="What they said.")
    def attestation(self) -> Attestation:
        return Attestation.of(self.record)


@strawberry.type(description="Live events, from every server and importer of this database.")
class Subscription:
    @strawberry.subscription(description="Each new run.")
    async def run_published(
        self,
        info: Info,
        filter: Annotated[RunFilterInput | None, about("Which runs to hear of.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[RunEvent, None]:
        async for event in subscriptions.runs_published(info.context, run_filter(filter), after):
            yield RunEvent(event=event)

    @strawberry.subscription(description="Each change of a group's #1, whatever its cause.")
    async def leader_changed(
        self,
        info: Info,
        filter: Annotated[RunFilterInput | None, about("Met by the new #1 or the old.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[LeaderEvent, None]:
        async for event in subscriptions.leaders_changed(info.context, run_filter(filter), after):
            yield LeaderEvent(event=event)

    @strawberry.subscription(description="Each new attestation, unless it has been hidden since.")
    async def attestation_created(
        self,
        info: Info,
        run: Annotated[strawberry.ID | None, about("Only those about this run.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[AttestationEvent, None]:
        async for event, record in subscriptions.attestations_created(info.context, run, after):
            yield AttestationEvent(event=event, record=record)
