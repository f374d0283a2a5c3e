"""Records: the runs that were once the best of their group."""

from typing import Annotated, Self

import strawberry

from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.graph.runs.filters import Filter, run_filter
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.ranking import comparisons, records
from kernelgraph.resolvers.runs import runs
from kernelgraph.resolvers.runs.runs import RunOrder


@strawberry.type(
    description="A run that was better than all that stood before it in its group. A series' run "
    "is one only if it took the lead from another project."
)
class Record:
    record: strawberry.Private[records.Record]

    @classmethod
    def of(cls, record: records.Record) -> Self:
        return cls(record=record)

    @strawberry.field(description="The run that set it.")
    def run(self) -> LazyRun:
        return graph_runs.Run.of(self.record.run)

    @strawberry.field(
        description="The run that it beat. Null for a group's first.", metadata=cost(LOOKUP)
    )
    async def previous(self, info: Info) -> LazyRun | None:
        return graph_runs.Run.maybe(await records.previous(info.context, self.record))

    @strawberry.field(
        description="How many times better it is than `previous`.", metadata=cost(LOOKUP)
    )
    async def improvement(self, info: Info) -> float | None:
        previous = await records.previous(info.context, self.record)
        return comparisons.times_behind(previous, self.record.run) if previous else None


@strawberry.type
class RecordQueries:
    @strawberry.field(
        description="The records of all groups, by default the newest `countsFrom` first.",
        metadata=cost(QUERY, counting=SCAN),
    )
    async def records(
        self,
        info: Info,
        filter: Filter = None,
        order_by: Annotated[RunOrder | None, about("How to sort them.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Record]:
        selection = await runs.select(info.context, run_filter(filter))
        paging = Paging(first, after, last, before)
        order = order_by or RunOrder.NEWEST_OBSERVED
        page = await records.page(info.context, selection, order, paging)
        return Connection(page=page, wrap=Record.of)
