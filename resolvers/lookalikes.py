"""Tells a group apart from those that read the same in a list."""

from catalog import differences, names
from catalog.groups import Group
from db.operations import OPERATIONS
from db.protocols import PROTOCOLS
from db.runs import RUNS
from db.workloads import WORKLOADS
from resolvers import comparisons, operations
from resolvers.common.context import Context
from resolvers.groups import OF_OPERATION

_MOST_COMPARED = 7


async def distinctions(context: Context, group: Group) -> list[tuple[str, str]]:
    others = await _lookalikes(context, group)
    if not others or not group.leader:
        return []
    leaders = [each.leader for each in (group, *others) if each.leader]
    runs = await context.cache[RUNS].require_many(leaders)
    own, *theirs = [await comparisons.setting_of(context, run) for run in runs]
    return differences.distinctions(own, theirs)


async def _lookalikes(context: Context, group: Group) -> list[Group]:
    cache = context.cache
    operation = await cache[OPERATIONS].load(group.operation) if group.operation else None
    if operation is None:
        return []
    named = [operation, *await operations.namesakes(context, operation)]
    is_suite = (await cache[WORKLOADS].require(group.workload)).suite
    # A single case's label shows its axes, so most groups are ruled out without reading anything.
    close = [
        other
        for found in await cache[OF_OPERATION].require_many([each.id for each in named])
        for other in found
        if (is_suite or other.axes == group.axes)
        and other.gpu == group.gpu
        and other.id != group.id
    ]
    if not close:
        return []
    await cache[WORKLOADS].load_many(other.workload for other in close)
    own = await _look(context, group)
    same = [
        each async for each in context.time_share.over(close) if await _look(context, each) == own
    ]
    return same[:_MOST_COMPARED]


async def _look(context: Context, group: Group) -> tuple[str, str, str | None]:
    harness = (await context.cache[PROTOCOLS].require(group.protocol)).shown.spec.harness
    label = names.workload_label(await context.cache[WORKLOADS].require(group.workload))
    return label, harness.name, harness.version
