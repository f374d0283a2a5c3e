"""Tells a group apart from those that read the same in a list."""

from collections import defaultdict

from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names
from kernelgraph.db.engine import time_share
from kernelgraph.db.ranking import groups
from kernelgraph.db.runs.references import OPERATIONS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE
from kernelgraph.resolvers.ranking import comparisons
from kernelgraph.resolvers.runs import operations

_MOST_COMPARED = 7

# This is what a list shows of a group: its GPU, its workload's label, and its harness and version.
_Look = tuple[str, str, str, str | None]
_Leaders = dict[_Look, dict[str, str]]  # For each look, a few groups' ids with their leaders'.


async def _look(cache: Cache, group: Group) -> _Look:
    harness = (await cache[PROTOCOLS].require(group.protocol)).shown.spec.harness
    label = names.workload_label(await cache[WORKLOADS].require(group.workload))
    return group.gpu, label, harness.name, harness.version


async def _read_leaders(cache: Cache, ids: list[str]) -> dict[str, _Leaders]:
    ranked = await groups.ranked_by_operation(cache.reader, ids)
    every = [group for found in ranked.values() for group in found]
    await cache[WORKLOADS].load_many(group.workload for group in every)
    await cache[PROTOCOLS].load_many(group.protocol for group in every)
    leaders: dict[str, _Leaders] = {id: defaultdict(dict) for id in ids}
    async for group in time_share.over(every):
        same = leaders[group.operation or ""][await _look(cache, group)]
        if group.leader and len(same) <= _MOST_COMPARED:
            same[group.id] = group.leader
    return leaders


_OF_OPERATION = Lookup(
    fetch=_read_leaders,
    stale_by=groups.BY_OPERATION,
    cache_share=0.02,
    weigh=lambda looks: 800 * len(looks),
)


async def distinctions(context: Context, group: Group) -> list[tuple[str, str]]:
    cache = context.cache
    operation = await cache[OPERATIONS].load(group.operation) if group.operation else None
    if operation is None or group.leader is None:
        return []
    alike = (await cache.get(operations.NAMES)).printed_like(operation)[:LARGEST_PAGE]
    named = [each.id for each in (operation, *alike)]
    look = await _look(cache, group)
    others = [
        leader
        for looks in await cache[_OF_OPERATION].require_many(named)
        for id, leader in looks.get(look, {}).items()
        if id != group.id
    ]
    if not others:
        return []
    runs = await cache[RUNS].require_many([group.leader, *others[:_MOST_COMPARED]])
    own, *theirs = [await comparisons.setting_of(context, run) for run in runs]
    return differences.distinctions(own, theirs)
