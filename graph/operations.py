"""Operations: what kernels compute."""

from typing import Annotated, Self

import strawberry

import catalog.operations
import graph.groups
import graph.workloads
from catalog import names
from catalog.limits import cut_names
from graph.common.connections import After, Before, Connection, First, Last
from graph.common.costs import COPY, LOOKUP, QUERY, WRITE, cost
from graph.common.fields import Info, about, described
from graph.common.lazy import LazyGroup, LazyWorkload
from graph.common.nodes import Manifested
from graph.common.payloads import USER_ERRORS, UserError, attempt
from resolvers import groups, operations, workloads
from resolvers.common.paging import Paging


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
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyGroup]:
        paging = Paging(first, after, last, before)
        page = await groups.of_operation(info.context, self.stored, gpu, paging)
        return Connection(page=page, wrap=graph.groups.ComparisonGroup.of)

    @strawberry.field(
        description="Its workloads that are suites, whether or not they have runs.",
        metadata=cost(QUERY, items=2),
    )
    async def suites(self, info: Info) -> list[LazyWorkload]:
        found = await workloads.suites_of(info.context, self.stored)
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
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Operation]:
        paging = Paging(first, after, last, before)
        page = await operations.by_slug(info.context, family, tag, paging)
        return Connection(page=page, wrap=Operation.of)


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
