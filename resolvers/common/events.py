"""Where a subscription starts, and the cursors that let it resume."""

from collections.abc import AsyncIterator

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.db.engine.log import E, LogEntry
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Cursors


def cursor_at(context: Context, position: int) -> str:
    return Cursors(context.store.secret, "events").issue([position])


def follow(
    context: Context, kinds: type[E] | tuple[type[E], ...], after: str | None
) -> AsyncIterator[list[LogEntry[E]]]:
    """The events of these kinds that come after a cursor, or else from now on."""
    position = context.position
    if after is not None:
        [position] = Cursors(context.store.secret, "events").read(after)
        if position > context.position:
            raise Invalid(
                "after: the cursor is ahead of this database, which may have been restored from a "
                "backup. Query again, with eventCursor."
            )
    return context.feed.follow(kinds if isinstance(kinds, tuple) else (kinds,), position)
