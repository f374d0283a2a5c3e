"""Operations: what kernels compute."""

from itertools import islice
from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.common.limits import cut_names
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs import operations as catalog_operations
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, QUERY, WRITE, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyGroup, LazyOperation, LazyWorkload
from kernelgraph.graph.common.nodes import Manifested
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.ranking import groups as graph_groups
from kernelgraph.graph.runs import workloads as graph_workloads
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Paging
from kernelgraph.resolvers.ranking import group_lists
from kernelgraph.resolvers.ranking.group_lists import OperationGroupOrder
from kernelgraph.resolvers.runs import operations, workloads
from kernelgraph.resolvers.runs.operations import OperationFilter, OperationOrder

strawberry.enum(OperationOrder, description="FAMILY sorts by family, and then by slug.")
strawberry.enum(OperationGroupOrder, description="How to sort the groups of an operation.")

_OnGpu: TypeAlias = Annotated[str | None, about("Only those on this GPU.")]
_WithNamesakes: TypeAlias = Annotated[bool, about("Whether to include those of its namesakes.")]
MeasuredOn: TypeAlias = Annotated[str | None, about("Only those with a ranked run on this GPU.")]
Measured: TypeAlias = Annotated[
    bool | None, about("Whether they have a ranked run: on `gpu` if given, and else on any.")
]


@strawberry.type(description="What a kernel computes.")
class Operation(Manifested):
    noun = operations.NOUN
    stored: strawberry.Private[catalog_operations.Operation]
    slug: str = described("Its name in filters and addresses.")
    family: str = described("Its kind, such as `gemm`.")
    tags: list[str] = described("Labels from the catalog.", metadata=cost(items=5))

    @classmethod
    def of(cls, document: catalog_operations.Operation) -> Self:
        id, tags = strawberry.ID(document.id), cut_names(document.tags)
        return cls(stored=document, id=id, slug=document.slug, family=document.family, tags=tags)

    @strawberry.field(description='For people: "MTP shifted embedding with dual RMS norm fusion".')
    def name(self) -> str:
        return names.operation_name(self.stored)

    @strawberry.field(
        description="The other names that `operation(id:)` finds it by.", metadata=cost(items=2)
    )
    def aliases(self) -> list[str]:
        return cut_names(self.stored.aliases)

    @strawberry.field(
        description="Up to 100 other operations that have its `name`, its fixed sizes and its "
        "tensors. A held token's operation is a namesake only of others like it.",
        metadata=cost(LOOKUP, items=2),
    )
    async def namesakes(self, info: Info) -> list[LazyOperation]:
        return list(map(Operation.of, await operations.namesakes(info.context, self.stored)))

    @strawberry.field(
        description="The GPUs on which it has a ranked run, by name.", metadata=cost(COPY, items=5)
    )
    async def gpus(self, info: Info) -> list[str]:
        return await operations.gpus_of(info.context, self.stored)

    @strawberry.field(
        description="Its groups that have a ranked run.",
        metadata=cost(QUERY),
    )
    async def comparison_groups(
        self,
        info: Info,
        gpu: _OnGpu = None,
        namesakes: _WithNamesakes = False,
        order_by: Annotated[OperationGroupOrder | None, about("MOST_RANKED, by default.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyGroup]:
        paging = Paging(first, after, last, before)
        order = order_by or OperationGroupOrder.MOST_RANKED
        page = await group_lists.of_operation(
            info.context, self.stored, gpu, order, paging, namesakes=namesakes
        )
        return Connection(page=page, wrap=graph_groups.ComparisonGroup.of)

    @strawberry.field(
        description="Up to 2,000 of `comparisonGroups` at once, by GPU and shape, for drawing.",
        metadata=cost(AGGREGATE, items=group_lists.MOST_PLOTTED),
    )
    async def plotted_groups(
        self, info: Info, gpu: _OnGpu = None, namesakes: _WithNamesakes = False
    ) -> list[LazyGroup]:
        found = await group_lists.plotted(info.context, self.stored, gpu, namesakes=namesakes)
        return list(map(graph_groups.ComparisonGroup.of, found))

    @strawberry.field(
        description="Its workloads that are suites, whether or not they have runs.",
        metadata=cost(QUERY, items=2),
    )
    async def suites(self, info: Info) -> list[LazyWorkload]:
        found = await workloads.suites_of(info.context, self.stored)
        return [graph_workloads.Workload.of(document) for document in found]

    @strawberry.field(description="Its page.", metadata=cost(LOOKUP))
    async def url(self, info: Info) -> str:
        return await operations.url(info.context, self.stored)


@strawberry.type(description="A kind of operation.")
class Family:
    name: str = described("Such as `gemm`.")
    operation_count: int = described("Its operations, measured or not.")


@strawberry.type
class OperationQueries:
    @strawberry.field(description="One operation.", metadata=cost(LOOKUP))
    async def operation(
        self, info: Info, id: Annotated[strawberry.ID, about("Its digest, slug or alias.")]
    ) -> Operation | None:
        return Operation.maybe(await operations.named(info.context, id))

    @strawberry.field(
        description="Up to 100 operations with this `name`, whatever its letter case and spacing.",
        metadata=cost(LOOKUP, items=2),
    )
    async def operations_named(
        self, info: Info, name: Annotated[str, about("As pages print it.")]
    ) -> list[Operation]:
        found = (await info.context.cache.get(operations.NAMES)).printed_as(name)
        return list(map(Operation.of, found[:LARGEST_PAGE]))

    @strawberry.field(description="Operations.", metadata=cost(COPY))
    async def operations(
        self,
        info: Info,
        family: Annotated[str | None, about("Only this family.")] = None,
        tag: Annotated[str | None, about("Only those with this tag.")] = None,
        gpu: MeasuredOn = None,
        measured: Measured = None,
        order_by: Annotated[OperationOrder | None, about("SLUG, by default.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Operation]:
        paging = Paging(first, after, last, before)
        wanted = OperationFilter(family, tag, gpu, measured)
        page = await operations.page(info.context, wanted, order_by or OperationOrder.SLUG, paging)
        return Connection(page=page, wrap=Operation.of)

    @strawberry.field(
        description="Up to 100 families, those with the most operations first.",
        metadata=cost(COPY, items=50),
    )
    async def families(self, info: Info) -> list[Family]:
        counts = (await info.context.cache.get(operations.NAMES)).families
        return [Family(name=k, operation_count=n) for k, n in islice(counts.items(), LARGEST_PAGE)]


@strawberry.type(description="The result of changing an operation.")
class OperationPayload:
    operation: Operation | None = described("As it now stands. Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class OperationMutations:
    @strawberry.mutation(
        description="Removes an alias, which no import then adds again. Needs MODERATE.",
        metadata=cost(WRITE),
    )
    async def operation_alias_remove(
        self,
        info: Info,
        id: Annotated[strawberry.ID, about("The operation's digest, slug or alias.")],
        alias: Annotated[str, about("One of its `aliases`, or a slug that a held token gave it.")],
    ) -> OperationPayload:
        done, errors = await attempt(info, operations.remove_alias(info.context, id, alias))
        operation = await Operation.require(info, done) if done else None
        return OperationPayload(operation=operation, user_errors=errors)
