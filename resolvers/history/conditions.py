"""Under which conditions a series is measured: what changed on its way, and what sets it apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.legs import described
from kernelgraph.catalog.history.series import Described, Point, Series, index_at, name_key
from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.table import Table
from kernelgraph.db.history import decisions as db_decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, Together, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.history.series import levels
from kernelgraph.resolvers.ranking import comparisons

_MOST_COMPARED = 7


async def benchmarks(context: Context, legs: Sequence[Described]) -> Mapping[str, Benchmark]:
    return await db_legs.benchmarks(partial(_by_id, context.cache), legs)


async def _by_id(cache: Cache, table: Table[Any], ids: Iterable[str]) -> dict[str, Any]:
    return await cache[table].load_many(ids)


async def renames(context: Context, project: str) -> Renames:
    return Renames(await db_decisions.renames_of(context.store.reader, project))


async def transition_between(context: Context, old: Run, new: Run) -> str | None:
    """What was upgraded or renamed from one run of a series to another."""
    if (old.group, old.series_name) == (new.group, new.series_name):
        return None
    found = await benchmarks(context, [described(old), described(new)])
    return found[new.id].transition_from(found[old.id]) if len(found) == 2 else None


class Transition(NamedTuple):
    start: int
    summary: str


async def transitions(
    context: Context, series: Series, points: Sequence[Point]
) -> list[Transition]:
    """The newest of those among these commits."""
    legs = await context.cache[LEGS].require_many(series.legs[-LARGEST_PAGE - 1 :])
    found = await benchmarks(context, legs[1:] and legs)
    return [
        Transition(at, summary)
        async for old, new in time_share.over(pairwise(e for e in legs if e.id in found))
        if 0 < (at := index_at(points, new.first)) < len(points)
        if (summary := found[new.id].transition_from(found[old.id]))
    ]


async def _read_on_workloads(
    cache: Cache, workloads: list[str], where: tuple[str, str]
) -> dict[str, list[Series]]:
    found = defaultdict[str, list[Series]](list)
    for series in await db_series.on_workloads(cache.reader, *where, workloads):
        found[series.workload].append(series)
    return {workload: found[workload] for workload in workloads}


_ON_WORKLOAD = Lookup(
    fetch=Together(_read_on_workloads),
    stale_by=any_write_to(SERIES),
    cache_share=0.005,
    weigh=lambda found: 2500 * len(found),
)


async def _elsewhere(context: Context, series: Series) -> list[Series]:
    key = series.workload, (series.project, series.branch)
    code = name_key(series.project, series.name)
    return [
        each
        for each in await context.cache[_ON_WORKLOAD].require(key)
        if each.id != series.id and name_key(each.project, each.name) == code
    ]


async def elsewhere(context: Context, series: Series, paging: Paging) -> Page[Series]:
    """The same benchmark under other environments and protocols."""
    window = context.window(f"series like {series.id}", paging)
    return window.over(sorted(await _elsewhere(context, series), key=_by_gpu), _by_gpu)


def _by_gpu(series: Series) -> list[str]:
    return [series.gpu, series.id]


async def distinctions(context: Context, series: Series) -> list[tuple[str, str]]:
    """What tells it from the series that have its name and its GPU."""
    alike = [each for each in await _elsewhere(context, series) if each.gpu == series.gpu]
    if not (alike and series.run_count):
        return []
    found = await levels(context, [series, *alike[:_MOST_COMPARED]], None)
    runs = await context.cache[RUNS].require_many([each.recent[-1].run for each in found if each])
    settings = [await comparisons.setting_of(context, run) for run in runs]
    return differences.distinctions(settings[0], settings[1:]) if found[0] else []
