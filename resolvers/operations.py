"""Operations, found by any name that they go by."""

from dataclasses import replace
from urllib.parse import quote

from catalog import digests
from catalog.errors import NotFound, quoted
from catalog.operation_names import OperationNames
from catalog.operations import AliasRemoved, Operation
from db.engine.changes import Changes
from db.operations import OPERATIONS
from resolvers.cache.cache import Cache, Summary
from resolvers.common.context import Context
from resolvers.common.noun import Noun, Public, rows_by
from resolvers.common.paging import Page, Paging
from resolvers.common.rights import Act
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
    return (await context.cache.get(NAMES)).named(name)


async def remove_alias(context: Context, id: str, alias: str) -> str:
    context.require(Act.REMOVE_ALIAS)
    found = await named(context, id)
    if found is None:
        raise NotFound(f"No operation has the id {quoted(id)}", field=["id"])

    async def work(changes: Changes) -> str:
        operation = (await changes.get(OPERATIONS, [found.id]))[found.id]
        if operation.provisional and alias == operation.slug:
            # This frees a name that a held token took, for the next operation that claims it.
            operation = replace(operation, slug=f"operation-{digests.short(operation.id)}")
        elif alias not in operation.aliases:
            raise NotFound(f"The operation has no alias {quoted(alias)}", field=["alias"])
        changes.put(OPERATIONS, operation.without_aliases(alias))
        changes.log(AliasRemoved(operation=operation.id, alias=alias))
        return operation.id

    return await context.write(work)


async def by_slug(
    context: Context, family: str | None, tag: str | None, paging: Paging
) -> Page[Operation]:
    window = context.window("operations", paging)
    found = [
        operation
        for operation in (await context.cache.get(NAMES)).operations
        if family in (None, operation.family) and (tag is None or tag in operation.tags)
    ]
    return window.over(found, lambda operation: [operation.slug, operation.id])


async def url(context: Context, operation: Operation) -> str:
    address = (await context.cache.get(NAMES)).address(operation)
    return context.url(f"/operations/{quote(address, safe=':')}")
