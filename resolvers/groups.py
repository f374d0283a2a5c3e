"""Finding comparison groups, and saying what they are."""

from catalog import digests, names
from catalog.digests import as_digest
from catalog.groups import Group
from catalog.operations import Operation
from db import groups
from db.groups import GROUPS
from db.operations import OPERATIONS
from db.workloads import WORKLOADS
from resolvers import environments
from resolvers.cache.cache import Lookup, Summary
from resolvers.common.context import Context
from resolvers.common.noun import NotExported, Noun, Public
from resolvers.common.paging import Page

NOUN = Noun(
    table=GROUPS,
    cache_share=0.08,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=NotExported("Importing the runs builds their groups again."),
)
OF_OPERATION = Lookup[str, list[Group]](
    fetch=lambda cache, operations: groups.ranked_by_operation(cache.reader, operations),
    stale_by=groups.BY_OPERATION,
    cache_share=0.05,
    weigh=lambda found: 2000 * len(found),
)
COVERAGE = Summary(GROUPS, lambda cache: groups.coverage(cache.reader))


async def named(context: Context, name: str) -> Group | None:
    """By id or by comparison key."""
    if not digests.is_digest(digest := as_digest(name)):
        return None
    return await context.find(NOUN, digest) or await groups.with_key(context.store.reader, digest)


async def of_operation(
    context: Context, operation: Operation, gpu: str | None, first: int, after: str | None
) -> Page[Group]:
    window = context.window(f"groups of {operation.id}", first, after)
    found = await context.cache[OF_OPERATION].require(operation.id)
    if gpu is not None:
        products = await environments.gpus_named(context, gpu)
        found = [group for group in found if group.gpu in products]
    return window.over(found, lambda group: [-group.ranked_count, group.id])


async def title(context: Context, group: Group) -> str:
    workload = await context.cache[WORKLOADS].load(group.workload)
    operation = await context.cache[OPERATIONS].load(workload.operation) if workload else None
    parts = [
        names.operation_name(operation) if operation else None,
        names.workload_label(workload) if workload else f"Workload {digests.short(group.workload)}",
        group.gpu,
    ]
    return " · ".join(filter(None, parts))


def url(context: Context, group: Group) -> str:
    return context.url(f"/groups/{group.id}")
