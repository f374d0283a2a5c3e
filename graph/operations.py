"""Operations: what kernels compute."""

from typing import Annotated, Self

import strawberry

import catalog.operations
import graph.groups
import graph.workloads
from catalog import names
from catalog.limits import cut_names
from graph.common.connections import DEFAULT_PAGE, After, Connection, First
from graph.common.costs import COPY, LOOKUP, QUERY, cost
from graph.common.fields import Info, about, described
from graph.common.lazy import LazyGroup, LazyWorkload
from graph.common.nodes import Manifested
from resolvers import groups, operations, workloads


@strawberry.type(description="What a kernel computes.")
class Operation(Manifested):
    noun = operations.NOUN
    stored: strawberry.Private[catalog.operations.Operation]
    slug: str = described("Its name in filters and addresses.")
    family: str = described("Its kind, such as `gemm`.")
    tags: list[str] = described("Labels from the catalog.", metadata=cost(items=5))

    @classmethod
    def of(cls, record: catalog.operations.Operation) -> Self:
        id, tags = strawberry.ID(record.id), cut_names(record.tags)
        return cls(stored=record, id=id, slug=record.slug, family=record.family, tags=tags)

    @strawberry.field(description='For people: "MTP shifted embedding with dual RMS norm fusion".')
    def name(self) -> str:
        return names.operation_name(self.stored)

    @strawberry.field(
        description="The other names that `operation(id:)` finds it by.", metadata=cost(items=2)
    )
    def aliases(self) -> list[str]:
        return cut_names(self.stored.aliases)

    @strawberry.field(
        description="Its groups that have a ranked run, those with the most first.",
        metadata=cost(QUERY),
    )
    async def comparison_groups(
        self,
        info: Info,
        gpu: Annotated[str | None, about("Only those on this GPU.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Connection[LazyGroup]:
        page = await groups.of_operation(info.context, self.stored, gpu, first, after)
        return Connection(page=page, wrap=graph.groups.ComparisonGroup.of)

    @strawberry.field(
        description="Its workloads that are suites, whether or not they have runs.",
        metadata=cost(QUERY, items=2),
    )
    async def suites(self, info: Info) -> list[LazyWorkload]:
        found = await info.context.cache[workloads.SUITES_OF_OPERATION].require(self.stored.id)
        return [graph.workloads.Workload.of(record) for record in found]

    @strawberry.field(description="Its page.", metadata=cost(LOOKUP))
    async def url(self, info: Info) -> str:
        return await operations.url(info.context, self.stored)


@strawberry.type
class OperationQueries:
    @strawberry.field(description="One operation.", metadata=cost(LOOKUP))
    async def operation(
        self, info: Info, id: Annotated[strawberry.ID, about("Its digest, slug or alias.")]
    ) -> Operation | None:
        return Operation.maybe(await operations.named(info.context, id))

    @strawberry.field(description="Operations, by slug.", metadata=cost(COPY))
    async def operations(
        self,
        info: Info,
        family: Annotated[str | None, about("Only this family.")] = None,
        tag: Annotated[str | None, about("Only those with this tag.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Connection[Operation]:
        page = await operations.by_slug(info.context, family, tag, first, after)
        return Connection(page=page, wrap=Operation.of)
