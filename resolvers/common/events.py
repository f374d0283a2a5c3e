"""Where a subscription starts, and the cursors that let it resume."""

from collections.abc import AsyncIterator

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.db.engine.log import E, LogEntry
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Cursors


def cursor_at(context: Context, offset: int) -> str:
    return Cursors(context.store.secret, "events").issue([offset])


def follow(
    context: Context, kinds: type[E] | tuple[type[E], ...], after: str | None
) -> AsyncIterator[list[LogEntry[E]]]:
    """The events of these kinds that come after a cursor, or else from now on."""
    offset = context.offset
    if after is not None:
        [offset] = Cursors(context.store.secret, "events").read(after)
        if offset > context.offset:
            raise Invalid(
                "after: the cursor is ahead of this database, which may have been restored from a "
                "backup. Query again, with eventCursor."
            )
    return context.follower.follow(kinds if isinstance(kinds, tuple) else (kinds,), offset)
