"""The base of every event that a subscription sends, and the cursor that a query gives."""

from typing import Annotated, TypeAlias

import strawberry

from kernelgraph import __version__
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.resolvers.common import events

Since: TypeAlias = Annotated[
    str | None, about("An event's cursor, or `eventCursor`. Without it, starts from now.")
]


@strawberry.type
class LoggedEvent:
    offset: strawberry.Private[int]  # the id of its entry in the events log

    @strawberry.field(description="Subscribe `after` it to get each later event once, in order.")
    def cursor(self, info: Info) -> str:
        return events.cursor_at(info.context, self.offset)


@strawberry.type
class EventQueries:
    @strawberry.field(description="The server's version of kernelgraph.")
    def version(self) -> str:
        return __version__

    @strawberry.field(
        description="Ask for it with your data, then subscribe after it: nothing falls between."
    )
    def event_cursor(self, info: Info) -> str:
        return events.cursor_at(info.context, info.context.offset)
