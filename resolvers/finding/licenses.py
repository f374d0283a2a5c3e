"""The groups in which a run ranks whose licence lets one use it."""

from kernelgraph.catalog.runs import licenses
from kernelgraph.db.engine import time_share
from kernelgraph.db.ranking import standings
from kernelgraph.db.runs import runs
from kernelgraph.resolvers.cache.cache import Lookup, OneByOne, Overview
from kernelgraph.resolvers.common.context import Context

_STATED = Overview(runs.RUNS, lambda cache: standings.licenses_stated(cache.reader))
_GROUPS = Lookup(
    fetch=OneByOne[str, frozenset[str]](
        lambda cache, stated: standings.groups_with_license(cache.reader, stated)
    ),
    stale_by=runs.BY_LICENSE,
    cache_share=0.01,
    weigh=lambda groups: 160 * len(groups),
)


async def stated(context: Context) -> list[str]:
    return await context.cache.get(_STATED)


async def groups_under(context: Context, wanted: str) -> frozenset[str]:
    """`wanted` is an SPDX id, or `permissive`."""
    allowing = [
        each
        async for each in time_share.over(await stated(context))
        if licenses.allows(each, wanted)
    ]
    return frozenset().union(*(await context.cache[_GROUPS].load_many(allowing)).values())
