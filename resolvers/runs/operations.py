"""Operations, found by any name that they go by."""

from dataclasses import dataclass, replace
from enum import StrEnum
from urllib.parse import quote

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.finding.operation_names import MODEL_TAG, OperationNames
from kernelgraph.catalog.runs.operations import AliasRemoved, Operation
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking import totals
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.resolvers.cache.cache import Cache, Overview
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.runs import environments
from kernelgraph.sources.formats.export import writing

NOUN = Noun(
    table=OPERATIONS,
    cache_share=0.03,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    # The order of arrival decides which operation holds a slug, so an export must keep it.
    export=rows_by(writing.operation, order=("arrival",)),
)


async def _names(cache: Cache) -> OperationNames:
    return OperationNames((await cache.read_all(OPERATIONS)).values())


NAMES = Overview(OPERATIONS, _names)
_MEASURED = Overview(TOTALS, lambda cache: totals.measured_operations(cache.reader))


async def named(context: Context, name: str) -> Operation | None:
    """By digest, slug or alias."""
    return (await context.cache.get(NAMES)).named(name)


async def remove_alias(context: Context, id: str, alias: str) -> str:
    context.require(Act.REMOVE_ALIAS)
    found = await named(context, id)
    if found is None:
        raise NotFound(f"No operation has the id {quoted(id)}", field=["id"])

    async def work(write: Write) -> str:
        operation = (await write.get(OPERATIONS, [found.id]))[found.id]
        if operation.provisional and alias == operation.slug:
            # This frees a name that a held token took, for the next operation that claims it.
            operation = replace(operation, slug=f"operation-{digests.short(operation.id)}")
        elif alias not in operation.aliases:
            raise NotFound(f"The operation has no alias {quoted(alias)}", field=["alias"])
        write.put(OPERATIONS, operation.without_aliases(alias))
        write.log(AliasRemoved(operation=operation.id, alias=alias))
        return operation.id

    return await context.write(work)


class OperationOrder(StrEnum):
    SLUG = "slug"
    FAMILY = "family"


@dataclass(frozen=True)
class OperationFilter:
    family: str | None = None
    tag: str | None = None
    gpu: str | None = None
    measured: bool | None = None  # With a GPU, None stands for True.


async def page(
    context: Context, filter: OperationFilter, order: OperationOrder, paging: Paging
) -> Page[Operation]:
    names, by_family = await context.cache.get(NAMES), order is OperationOrder.FAMILY
    window = context.window("operations by family" if by_family else "operations", paging)
    if filter.tag and filter.tag.startswith(MODEL_TAG) and not by_family:
        found = names.models.get(filter.tag.removeprefix(MODEL_TAG), [])
    else:
        found = names.by_family if by_family else names.operations
    found = [
        operation
        for operation in found
        if filter.family in (None, operation.family)
        and (filter.tag is None or filter.tag in operation.tags)
    ]
    if filter.gpu is not None or filter.measured is not None:
        sets, wanted = await _measured_on(context, filter.gpu), filter.measured is not False
        found = [each for each in found if any(each.id in ids for ids in sets) == wanted]
    if by_family:
        return window.over(found, lambda each: [each.family, each.slug, each.id])
    return window.over(found, lambda each: [each.slug, each.id])


async def _measured_on(context: Context, gpu: str | None) -> list[frozenset[str]]:
    """For each GPU of that name, or for every one, the operations that have a ranked run."""
    by_gpu = await context.cache.get(_MEASURED)
    products = by_gpu if gpu is None else await environments.gpus_named(context, gpu)
    return [by_gpu[product] for product in products if product in by_gpu]


async def measured(context: Context) -> frozenset[str]:
    """The operations that have a ranked run on any GPU."""
    return frozenset().union(*await _measured_on(context, None))


async def gpus_of(context: Context, operation: Operation) -> list[str]:
    by_gpu = await context.cache.get(_MEASURED)
    return sorted(gpu for gpu, measured in by_gpu.items() if operation.id in measured)


async def namesakes(context: Context, operation: Operation) -> list[Operation]:
    return (await context.cache.get(NAMES)).namesakes(operation)[:LARGEST_PAGE]


async def url(context: Context, operation: Operation) -> str:
    address = (await context.cache.get(NAMES)).address(operation)
    return context.url(f"/operations/{quote(address, safe=':')}")
