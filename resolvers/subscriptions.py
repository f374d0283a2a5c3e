"""The events that a subscriber asked for, from where it left off."""

from collections.abc import AsyncIterator

from catalog.community import Attestation
from catalog.errors import Invalid, NotFound, quoted
from catalog.events import Event, EventType
from catalog.filters import RunFilter
from resolvers import runs
from resolvers.context import Context
from resolvers.paging import Cursors


def cursor_at(context: Context, position: int) -> str:
    return Cursors(context.store.secret, "events").issue([position])


def _follow(context: Context, type: EventType, after: str | None) -> AsyncIterator[list[Event]]:
    position = context.position
    if after is not None:
        [position] = Cursors(context.store.secret, "events").read(after)
        if position > context.position:
            raise Invalid(
                "after: the cursor is ahead of this database, which may have been restored from a "
                "backup. Query again, with eventCursor."
            )
    return context.service.feed.follow(type, position)


async def runs_published(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[Event]:
    async for events in _follow(context, EventType.RUN_PUBLISHED, after):
        # Looked up each time, because a filter may name an operation or a GPU that is yet to come.
        selection = await runs.select(context, filter)
        found = await context.library.runs.require_many([event.subject or "" for event in events])
        for event, run in zip(events, found, strict=True):
            if selection.matches(run):
                yield event


async def leaders_changed(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[Event]:
    """A filter is met by the new leader or the old, so a project hears that it lost the lead."""
    async for events in _follow(context, EventType.LEADER_CHANGED, after):
        selection = await runs.select(context, filter)
        ids = [id for event in events for id in (event.run, event.previous) if id]
        found = await context.library.runs.require_many(ids)
        wanted = {run.id for run in found if selection.matches(run)}
        for event in events:
            if event.run in wanted or event.previous in wanted:
                yield event


async def attestations_created(
    context: Context, run: str | None, after: str | None
) -> AsyncIterator[tuple[Event, Attestation]]:
    wanted = None if run is None else await runs.named(context, run)
    if run is not None and wanted is None:
        raise NotFound(f"run: no run has the id {quoted(run)}")
    async for events in _follow(context, EventType.ATTESTATION_CREATED, after):
        for event in events:
            if wanted is None or event.run == wanted.id:
                attestation = await context.library.attestations.require(event.subject or "")
                if not attestation.hidden:
                    yield event, attestation
