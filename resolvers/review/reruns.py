"""Which reruns confirm a run, and which runs a run is a rerun of."""

from kernelgraph.catalog.review.evidence import confirms
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.runs import runs
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE


async def _read_originals(cache: Cache, reruns: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {id: [] for id in reruns}
    for original in await runs.rerun_by(cache.reader, reruns):
        for id in {each.run for each in original.reruns} & found.keys():
            found[id].append(original.id)
    return found


_ORIGINALS = Lookup(
    fetch=_read_originals,
    stale_by=any_write_to(RUNS),
    cache_share=0.01,
    weigh=lambda ids: 130 * len(ids),
)


async def of(context: Context, run: Run) -> list[Run]:
    return await context.cache[RUNS].require_many([each.run for each in run.reruns])


async def confirming(context: Context, run: Run) -> list[Run]:
    return [rerun for rerun in await of(context, run) if confirms(rerun, run)]


async def originals(context: Context, rerun: Run) -> list[Run]:
    ids = await context.cache[_ORIGINALS].require(rerun.id)
    return await context.cache[RUNS].require_many(sorted(ids)[:LARGEST_PAGE])
