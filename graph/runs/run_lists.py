"""Finding runs, listing them, and hearing of new ones."""

from collections.abc import AsyncGenerator
from typing import Annotated

import strawberry

from kernelgraph.catalog.runs.runs import RunPublished
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.graph.runs.filters import Filter, RunFilterInput, run_filter
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.ranking import comparisons
from kernelgraph.resolvers.runs import runs
from kernelgraph.resolvers.runs.runs import RunOrder


@strawberry.type(description="A run was published.")
class RunEvent(LoggedEvent):
    event: strawberry.Private[RunPublished]

    @strawberry.field(description="The run, as it stands now.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> Run:
        return await Run.require(info, self.event.run)


@strawberry.type
class RunQueries:
    @strawberry.field(description="One run.", metadata=cost(QUERY))
    async def run(
        self,
        info: Info,
        id: Annotated[
            strawberry.ID,
            about("A digest, a unique prefix of 12 or more hex digits, or a KernelIndex UUID."),
        ],
    ) -> Run | None:
        return Run.maybe(await runs.named(info.context, id))

    @strawberry.field(
        description="Several runs, in the order given. An unknown one is null.",
        metadata=cost(8 * QUERY, items=8),
    )
    async def runs_by_id(
        self,
        info: Info,
        ids: Annotated[list[strawberry.ID], about("Up to 8, as `run` takes them.")],
    ) -> list[Run | None]:
        return list(map(Run.maybe, await comparisons.each_named(info.context, ids)))

    @strawberry.field(
        description="Runs, by default the newest `countsFrom` first.",
        metadata=cost(QUERY, counting=SCAN),
    )
    async def runs(
        self,
        info: Info,
        filter: Filter = None,
        order_by: Annotated[RunOrder | None, about("How to sort them.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Run]:
        paging = Paging(first, after, last, before)
        order = order_by or RunOrder.NEWEST_OBSERVED
        page = await runs.page(info.context, run_filter(filter), order, paging)
        return Connection(page=page, wrap=Run.of)


@strawberry.type
class RunSubscriptions:
    @strawberry.subscription(description="Each new run.")
    async def run_published(
        self,
        info: Info,
        filter: Annotated[RunFilterInput | None, about("Which runs to hear of.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[RunEvent, None]:
        async for entries in runs.published(info.context, run_filter(filter), after):
            for entry in entries:
                yield RunEvent(offset=entry.id, event=entry.event)
