"""Two kernels or two projects, over the groups that they share."""

import asyncio
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.ranking import speedups
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, SCAN, cost
from kernelgraph.graph.common.fields import ByDigest, Info, about, described
from kernelgraph.graph.common.lazy import LazyGroup, LazyOperation, LazyRun
from kernelgraph.graph.ranking import groups as graph_groups
from kernelgraph.graph.ranking.comparisons import Comparison
from kernelgraph.graph.runs import operations as graph_operations
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Paging
from kernelgraph.resolvers.ranking import versus

_MOST_GEOMEANS = 200
_MEASURE = "`speed` for a time or a rate, `memory` for a size, or else the metric's name."


@strawberry.type(description="The best runs of a candidate and a baseline in one group.")
class Speedup:
    group: LazyGroup = described("The group.")
    candidate: LazyRun = described("The candidate's best ranked run.")
    baseline: LazyRun = described("The baseline's best ranked run.")
    measure: str = described(_MEASURE)
    times: float = described("Above 1, the candidate is better, whichever the direction.")

    @classmethod
    def of(cls, row: versus.Row) -> Self:
        return cls(
            group=graph_groups.ComparisonGroup.of(row.group),
            candidate=graph_runs.Run.of(row.candidate),
            baseline=graph_runs.Run.of(row.baseline),
            measure=row.speedup.candidate.measure,
            times=row.speedup.times,
        )


@strawberry.type(description="The speedups of one measure, in a few figures.")
class Geomean:
    operation_id: strawberry.Private[str | None]
    measure: str = described(_MEASURE)
    gpu: str | None = described("Null where it is over all GPUs.")
    times: float = described("Their geometric mean. Above 1, the candidate is better.")
    least: float = described("The smallest speedup.")
    most: float = described("The largest speedup.")
    count: int = described("How many groups it is over.")
    ahead: int = described("In how many of them the candidate is better.")
    behind: int = described("In how many of them the candidate is worse.")

    @classmethod
    def of(cls, mean: speedups.Geomean) -> Self:
        return cls(
            operation_id=mean.operation,
            measure=mean.measure,
            gpu=mean.gpu,
            times=mean.times,
            least=min(mean.speedups),
            most=max(mean.speedups),
            count=len(mean.speedups),
            ahead=sum(each > 1 for each in mean.speedups),
            behind=sum(each < 1 for each in mean.speedups),
        )

    @strawberry.field(description="Null where it is over all operations.", metadata=cost(LOOKUP))
    async def operation(self, info: Info) -> LazyOperation | None:
        id = self.operation_id
        return await graph_operations.Operation.find(info, id) if id else None


@strawberry.type(description="Two kernels or projects, over every group in which either ranks.")
class ImplementationComparison:
    found: strawberry.Private[versus.Versus]
    candidate_name: str = described("The candidate's name for people.")
    baseline_name: str = described("The baseline's name for people.")
    url: str = described("Its page, with names that no later kernel can make ambiguous.")

    @classmethod
    def of(cls, found: versus.Versus) -> Self:
        return cls(
            found=found,
            candidate_name=found.candidate_name,
            baseline_name=found.baseline_name,
            url=found.url,
        )

    @strawberry.field(
        description="For each group in which both rank, their best runs.", metadata=cost(COPY)
    )
    async def shared(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Comparison]:
        paging = Paging(first, after, last, before)
        page = await versus.shared_page(info.context, self.found, paging)
        return Connection(page=page, wrap=Comparison.of)

    @strawberry.field(
        description="The groups in which only the baseline ranks.", metadata=cost(COPY)
    )
    async def only_baseline(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyGroup]:
        groups = self.found.baseline.keys() - self.found.candidate.keys()
        return await _listed(info, groups, Paging(first, after, last, before))

    @strawberry.field(
        description="The groups in which only the candidate ranks.", metadata=cost(COPY)
    )
    async def only_candidate(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyGroup]:
        groups = self.found.candidate.keys() - self.found.baseline.keys()
        return await _listed(info, groups, Paging(first, after, last, before))

    @strawberry.field(
        description="Over the shared groups that measure speed. Above 1, the candidate is worse. "
        "Without any, it is over the only other measure, and null if there are several.",
        metadata=cost(AGGREGATE),
    )
    async def geomean_times_behind_baseline(self) -> float | None:
        times = await asyncio.to_thread(speedups.overall, self.found.shared)
        return times and 1 / times

    @strawberry.field(
        description="One for each measure, since speed and memory have no common mean. Speed "
        f"comes first, and then those of the most groups. It lists up to {_MOST_GEOMEANS}.",
        metadata=cost(AGGREGATE, items=10),
    )
    async def geomeans(
        self,
        by_gpu: Annotated[bool, about("Gives each GPU its own.")] = False,
        by_operation: Annotated[bool, about("Gives each operation its own.")] = False,
    ) -> list[Geomean]:
        found = await asyncio.to_thread(
            speedups.geomeans, self.found.shared, by_gpu=by_gpu, by_operation=by_operation
        )
        return list(map(Geomean.of, found[:_MOST_GEOMEANS]))

    @strawberry.field(
        description=f"Up to {versus.MOST_LISTED:,} shared groups at once, by operation, GPU and "
        "shape. `shared` pages through all of them.",
        metadata=cost(SCAN, items=500),
    )
    async def speedups(self, info: Info) -> list[Speedup]:
        return list(map(Speedup.of, await versus.rows(info.context, self.found)))

    @strawberry.field(
        description="Where no group is shared, the slugs of the projects that rank in the "
        f"candidate's first {LARGEST_PAGE} groups, its own among them. Otherwise it is empty.",
        metadata=cost(SCAN, items=5),
    )
    async def rivals(self, info: Info) -> list[str]:
        return await versus.rivals(info.context, self.found)


async def _listed(info: Info, groups: set[str], paging: Paging) -> Connection[LazyGroup]:
    page = await versus.unshared_page(info.context, groups, paging)
    return Connection(page=page, wrap=graph_groups.ComparisonGroup.of)


_Name = Annotated[
    str,
    about(
        "A kernel's name, a project's slug or an implementation's digest. Where a name is "
        "ambiguous, write `PROJECT/KERNEL`, or `PROJECT/` for a whole project."
    ),
]


@strawberry.type
class VersusQueries:
    @strawberry.field(
        description="Two kernels by name, or two projects, by each one's best ranked run in each "
        f"group. Each may rank in up to {versus.MOST_GROUPS:,} groups.",
        metadata=cost(10 * SCAN),
    )
    async def versus(
        self,
        info: Info,
        candidate: _Name,
        baseline: _Name,
        project: Annotated[
            str | None, about("A name that a kernel of this project has stands for that kernel.")
        ] = None,
        gpu: Annotated[str | None, about("Only on the GPUs that this names.")] = None,
        operation: Annotated[
            strawberry.ID | None, about("Only this operation and its namesakes.")
        ] = None,
    ) -> ImplementationComparison:
        found = await versus.by_name(info.context, candidate, baseline, project, gpu, operation)
        return ImplementationComparison.of(found)

    @strawberry.field(
        description="Two implementations over all their groups.", metadata=cost(2 * AGGREGATE)
    )
    async def compare_implementations(
        self, info: Info, baseline: ByDigest, candidate: ByDigest
    ) -> ImplementationComparison | None:
        found = await versus.by_digest(info.context, candidate, baseline)
        return ImplementationComparison.of(found) if found else None
