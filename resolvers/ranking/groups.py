"""Finding comparison groups, and saying what they are."""

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.db.ranking import groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.references import OPERATIONS, WORKLOADS
from kernelgraph.resolvers.cache.cache import Lookup
from kernelgraph.resolvers.common import short_ids
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public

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


async def named(context: Context, name: str) -> Group | None:
    """By id, by its first 12 or more digits, or by comparison key."""
    if not digests.is_digest(digest := as_digest(name)):
        return await short_ids.find_if_any(context.store.reader, GROUPS, name)
    return await context.find(NOUN, digest) or await groups.with_key(context.store.reader, digest)


async def title(context: Context, group: Group) -> str:
    operation, label = await _operation_and_label(context, group)
    parts = [names.operation_name(operation) if operation else None, label, group.gpu]
    return " · ".join(filter(None, parts))


async def case_name(context: Context, group: Group, *, brief: bool = True) -> str:
    operation, label = await _operation_and_label(context, group)
    says_nothing = brief and label == names.SINGLE_CASE
    return names.case_name(operation, None if says_nothing else label, group.gpu)


async def _operation_and_label(context: Context, group: Group) -> tuple[Operation | None, str]:
    workload = await context.cache[WORKLOADS].load(group.workload)
    if workload is None:
        return None, f"Workload {digests.short(group.workload)}"
    return await context.cache[OPERATIONS].load(workload.operation), names.workload_label(workload)


def url(context: Context, group: Group) -> str:
    return context.url(f"/groups/{group.id}")
