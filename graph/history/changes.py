"""Changes of level."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.history import decisions
from kernelgraph.catalog.history.changes import Change as ChangeDocument
from kernelgraph.db.history.decisions import ACCEPTANCES
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun, LazySeries
from kernelgraph.graph.history import series as graph_series
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.history import changes, conditions

strawberry.enum(
    changes.ChangeOrder, description="NEWEST goes by commit, and WORST by `stillTimesWorse`."
)


@strawberry.type(description="Someone made what a commit measured the new level.")
class Acceptance:
    at: datetime = described("When.")
    by: str | None = described("Their name. Null for a command on the server's own machine.")
    reason: str = described("Why.")

    @classmethod
    def of(cls, document: decisions.Acceptance) -> Self:
        return cls(at=document.at, by=cut(document.by), reason=cut(document.reason, LONGEST_TEXT))


@strawberry.type(description="A lasting change of a series' level. It never changes a rank.")
class Change:
    document: strawberry.Private[ChangeDocument]
    id: strawberry.ID = described("It stays the same when later commits move the change.")
    before: float = described("The old level: the median of up to 20 commits, in the group's unit.")
    after: float = described("The new level, likewise.")
    times_worse: float = described(
        "The new level against the old. Below 1 for an improvement. Where a level is 0, it is "
        "above 1e300 or below 1e-300."
    )
    regression: bool = described("Whether the new level is the worse.")
    gradual: bool = described(
        "Whether it is a drift from `previous` to `run`, for which no one commit is to blame."
    )
    recovered: bool = described("Whether the series has since come back to its old level.")
    reduced_to: float | None = described("A later level that took back a part of it, if one did.")
    still_times_worse: float = described("`reducedTo` against the old level, or else `timesWorse`.")
    open: bool = described("Whether it is a regression that is neither recovered nor accepted.")

    @classmethod
    def of(cls, document: ChangeDocument) -> Self:
        return cls(
            document=document,
            id=strawberry.ID(document.id),
            before=document.before,
            after=document.after,
            times_worse=document.times_worse,
            regression=document.regression,
            gradual=document.gradual,
            recovered=document.recovered,
            reduced_to=document.reduced_to,
            still_times_worse=document.still_times_worse,
            open=document.is_open,
        )

    @strawberry.field(description="The series that changed.", metadata=cost(LOOKUP))
    async def series(self, info: Info) -> LazySeries:
        return graph_series.Series.of(await changes.series_of(info.context, self.document))

    @strawberry.field(description="The first run at the new level.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.run)

    @strawberry.field(description="The last run at the old level.", metadata=cost(LOOKUP))
    async def previous(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.previous)

    @strawberry.field(
        description="What was upgraded or renamed between `previous` and `run`, such as "
        "`CUDA 12.8 → 13.0`. Null where nothing was.",
        metadata=cost(4 * LOOKUP),
    )
    async def transition(self, info: Info) -> str | None:
        runs = await info.context.cache[RUNS].require_many(
            [self.document.previous, self.document.run]
        )
        return await conditions.transition_between(info.context, *runs)

    @strawberry.field(description="The page that compares `previous` and `run`, and their code.")
    def diff_url(self, info: Info) -> str:
        return info.context.url(paths.runs_compared(self.document.previous, self.document.run))

    @strawberry.field(description="Who accepted its level, if anyone did.", metadata=cost(LOOKUP))
    async def acceptance(self, info: Info) -> Acceptance | None:
        id = self.document.acceptance
        return Acceptance.of(await info.context.cache[ACCEPTANCES].require(id)) if id else None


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
