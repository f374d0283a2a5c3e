"""The events that a subscriber asked for, from where it left off."""

from collections.abc import AsyncIterator

from catalog.community import Attestation
from catalog.errors import Invalid, NotFound, quoted
from catalog.events import Event, EventType
from catalog.filters import RunFilter
from resolvers import runs
from resolvers.context import Context
from resolvers.paging import Cursors

_ANY_RUN = RunFilter()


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


async def _matching(context: Context, filter: RunFilter, ids: list[str | None]) -> set[str]:
    given = [id for id in ids if id]
    if filter == _ANY_RUN:
        return set(given)
    # Looked up each time, because a filter may name an operation or a GPU that is yet to come.
    selection = await runs.select(context, filter)
    found = await context.library.runs.require_many(given)
    return {run.id for run in found if selection.matches(run)}


async def runs_published(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[Event]:
    async for events in _follow(context, EventType.RUN_PUBLISHED, after):
        wanted = await _matching(context, filter, [event.subject for event in events])
        for event in events:
            if event.subject in wanted:
                yield event


async def leaders_changed(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[Event]:
    """A filter is met by the new leader or the old, so a project hears that it lost the lead."""
    async for events in _follow(context, EventType.LEADER_CHANGED, after):
        ids = [id for event in events for id in (event.run, event.previous)]
        wanted = await _matching(context, filter, ids)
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
