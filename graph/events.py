"""The offset in the events log that a query's answer belongs to."""

import strawberry

from kernelgraph.graph.common.fields import Info
from kernelgraph.resolvers.common import events


@strawberry.type
class EventQueries:
    @strawberry.field(
        description="Ask for it with your data, then subscribe after it: nothing falls between."
    )
    def event_cursor(self, info: Info) -> str:
        return events.cursor_at(info.context, info.context.offset)
