"""GPUs: what has been measured on each, and who leads there."""

from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.hardware.gpus import peaks_of
from kernelgraph.catalog.ranking.totals import Total
from kernelgraph.graph.access.projects import Project
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.hardware.efficiency import Peaks
from kernelgraph.graph.ranking.group_lists import GroupSorting
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.hardware import gpus
from kernelgraph.resolvers.ranking import group_lists


@strawberry.type(description="What has been measured of one family of operations, on one GPU.")
class FamilyCoverage:
    name: str = described("Such as `gemm`.")
    run_count: int = described("Its runs that are neither retracted nor superseded.")
    operation_count: int = described("The operations of those runs.")
    group_count: int = described("Its groups that have a ranked run.")


@strawberry.type(description="A project that leads groups on one GPU.")
class GpuLeader:
    slug: strawberry.Private[str]
    lead_count: int = described("The groups on this GPU whose #1 is its run.")
    contested_lead_count: int = described("Those where another project ranks too.")

    @classmethod
    def of(cls, total: Total) -> Self:
        return cls(
            slug=total.key, lead_count=total.leads, contested_lead_count=total.contested_leads
        )

    @strawberry.field(description="The project.", metadata=cost(LOOKUP))
    async def project(self, info: Info) -> Project:
        return await Project.with_slug(info, self.slug)


@strawberry.type(description="What has been measured on one GPU.")
class GpuCoverage:
    product: str = described("The GPU.")
    run_count: int = described("Its runs that are neither retracted nor superseded.")
    operation_count: int = described("The operations of those runs.")
    group_count: int = described("Its groups that have a ranked run.")

    @classmethod
    def of(cls, total: Total) -> Self:
        return cls(
            product=total.key,
            run_count=total.runs,
            operation_count=total.operations,
            group_count=total.groups,
        )

    @strawberry.field(description="Its bandwidth, cache and rates. Null where they are not known.")
    def peaks(self) -> Peaks | None:
        found = peaks_of(self.product)
        return Peaks.of(found) if found else None

    @strawberry.field(
        description="Up to 100 families, those with the most runs first.",
        metadata=cost(QUERY, items=25),
    )
    async def families(self, info: Info) -> list[FamilyCoverage]:
        return [
            FamilyCoverage(
                name=each.key,
                run_count=each.runs,
                operation_count=each.operations,
                group_count=each.groups,
            )
            for each in await gpus.families(info.context, self.product)
        ]

    @strawberry.field(
        description="The projects that lead its groups, those with the most leads first.",
        metadata=cost(QUERY, counting=AGGREGATE),
    )
    async def leaders(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[GpuLeader]:
        page = await gpus.leaders(info.context, self.product, Paging(first, after, last, before))
        return Connection(page=page, wrap=GpuLeader.of)

    @strawberry.field(
        description="Its groups that have a ranked run. A filter would also find its variants.",
        metadata=cost(AGGREGATE, counting=SCAN),
    )
    async def comparison_groups(
        self,
        info: Info,
        order_by: GroupSorting = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[ComparisonGroup]:
        own, paging = (
            group_lists.GroupSelection.where("gpu", self.product),
            Paging(first, after, last, before),
        )
        page = await group_lists.page(info.context, own, order_by, paging)
        return Connection(page=page, wrap=ComparisonGroup.of)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return info.context.url(paths.gpu(self.product))


@strawberry.type
class GpuQueries:
    @strawberry.field(
        description="The GPUs that have runs, those with the most first.",
        metadata=cost(AGGREGATE, items=25),
    )
    async def gpus(self, info: Info) -> list[GpuCoverage]:
        return list(map(GpuCoverage.of, await gpus.with_runs(info.context)))

    @strawberry.field(
        description="One GPU. A name that fits several is refused.", metadata=cost(QUERY)
    )
    async def gpu(
        self, info: Info, name: Annotated[str, about("Any of its names, such as `b200`.")]
    ) -> GpuCoverage | None:
        found = await gpus.named(info.context, name)
        return GpuCoverage.of(found) if found else None
