"""Operations, found by any name that they go by."""

from urllib.parse import quote

from catalog import digests
from catalog.digests import as_digest
from catalog.operation_names import OperationNames
from catalog.operations import Operation
from db.operations import OPERATIONS
from resolvers.cache.cache import Cache, Summary
from resolvers.common.context import Context
from resolvers.common.noun import Noun, Public, rows_by
from resolvers.common.paging import Page
from sources.formats.export import writing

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


NAMES = Summary(OPERATIONS, _names)


async def named(context: Context, name: str) -> Operation | None:
    """By digest, slug or alias."""
    names = await context.cache.get(NAMES)
    return names.named(name) or names.named(as_digest(name))


async def by_slug(
    context: Context, family: str | None, tag: str | None, first: int, after: str | None
) -> Page[Operation]:
    window = context.window("operations", first, after)
    found = [
        operation
        for operation in (await context.cache.get(NAMES)).operations
        if family in (None, operation.family) and (tag is None or tag in operation.tags)
    ]
    return window.over(found, lambda operation: [operation.slug, operation.id])


async def url(context: Context, operation: Operation) -> str:
    address = (await context.cache.get(NAMES)).address(operation)
    return context.url(f"/operations/{quote(address, safe=':')}")
