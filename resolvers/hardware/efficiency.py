"""How near a run is to its GPU's limit."""

from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware.roofline import Efficiency, Roofline
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, WORKLOADS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, any_write_to
from kernelgraph.resolvers.common.context import Context

_Key = tuple[str, str]  # a workload and an environment
_NOT_IMPORTED = Roofline("Its workload or its operation is not stored, so import that too.")


async def _fetch(cache: Cache, keys: list[_Key]) -> dict[_Key, Roofline]:
    workloads = await cache[WORKLOADS].load_many(workload for workload, _ in keys)
    operations = await cache[OPERATIONS].load_many(each.operation for each in workloads.values())
    environments = await cache[ENVIRONMENTS].load_many(environment for _, environment in keys)
    return {
        key: Roofline.of(Computation.of(operation, workload), environment)
        async for key in time_share.over(keys)
        if (workload := workloads.get(key[0]))
        and (operation := operations.get(workload.operation))
        and (environment := environments.get(key[1]))
    }


_ROOFLINES = Lookup(
    fetch=_fetch,
    stale_by=any_write_to(OPERATIONS, WORKLOADS, ENVIRONMENTS),
    cache_share=0.06,
    weigh=lambda _: 700,
)


async def of_run(context: Context, run: Run) -> Efficiency | None:
    return (await _roofline(context, run)).efficiency(run)


async def why_none(context: Context, run: Run) -> str | None:
    found = (await _roofline(context, run)).efficiency_or_why_not(run)
    return found if isinstance(found, str) else None


async def _roofline(context: Context, run: Run) -> Roofline:
    return await context.cache[_ROOFLINES].load((run.workload, run.environment)) or _NOT_IMPORTED
