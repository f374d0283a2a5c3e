"""Changes of level."""

from collections.abc import AsyncGenerator
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.history.changes import Change as ChangeDocument
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun, LazySeries
from kernelgraph.graph.history import series as graph_series
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.history import changes


@strawberry.type(description="A lasting change of a series' level. It never changes a rank.")
class Change:
    document: strawberry.Private[ChangeDocument]
    before: float = described("The old level: the median of up to 20 commits, in the group's unit.")
    after: float = described("The new level, likewise.")
    times_worse: float = described(
        "The new level against the old. Below 1 for an improvement. Where a level is 0, it is "
        "above 1e300 or below 1e-300."
    )
    regression: bool = described("Whether the new level is the worse.")

    @classmethod
    def of(cls, document: ChangeDocument) -> Self:
        return cls(
            document=document,
            before=document.before,
            after=document.after,
            times_worse=document.times_worse,
            regression=document.regression,
        )

    @strawberry.field(description="The series that changed.", metadata=cost(LOOKUP))
    async def series(self, info: Info) -> LazySeries:
        return await graph_series.Series.require(info, self.document.series)

    @strawberry.field(description="The first run at the new level.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.run)

    @strawberry.field(description="The last run at the old level.", metadata=cost(LOOKUP))
    async def previous(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.previous)


@strawberry.type(description="A change of level was established.")
class ChangeEvent(LoggedEvent):
    change: Change = described("The change, as it stands now.")


@strawberry.type
class ChangeSubscriptions:
    @strawberry.subscription(
        description="Each change among a series' 20 newest commits, once, unless it has gone since."
    )
    async def change_detected(
        self,
        info: Info,
        project: Annotated[str | None, about("Only those of the project with this slug.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[ChangeEvent, None]:
        async for offset, document in changes.detected(info.context, project, after):
            yield ChangeEvent(offset=offset, change=Change.of(document))
