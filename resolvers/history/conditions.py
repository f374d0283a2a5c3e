"""Under which conditions a series is measured: what changed on its way, and what sets it apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from kernelgraph.catalog.history.benchmarks import Benchmark, nearest_pairs, successions
from kernelgraph.catalog.history.commits import just_before
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.legs import described
from kernelgraph.catalog.history.series import Described, Point, Series, leg_id, name_key
from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.runs.runs import Run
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
from kernelgraph.resolvers.history import commits
from kernelgraph.resolvers.history.series import levels, named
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
    if len(series.legs) < 2 or not points:
        return []
    legs = await context.cache[LEGS].require_many(series.legs[-LARGEST_PAGE - 1 :])
    found, began = await benchmarks(context, legs), {leg.id: leg.first for leg in legs}
    at_position = await db_legs.by_position(context.store.reader, found, points[0].position)
    # A commit that two legs measured counts for the later.
    own = [max(at_position.get(p.position, ()), key=began.__getitem__, default="") for p in points]
    moves = [(at, old, new) for at, (old, new) in enumerate(pairwise(own), 1) if old and new != old]
    return [
        Transition(at, summary)
        for at, old, new in moves[-LARGEST_PAGE:]
        if new and (summary := found[new].transition_from(found[old]))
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


async def run_that_stands(context: Context, run: Run) -> Run | None:
    """For a run that is history, the one by which its benchmark ranks."""
    return await _last_on_main(context, run, None) if run.is_history else None


async def run_before(context: Context, run: Run) -> Run | None:
    return await _last_on_main(context, run, just_before(run.position or ""))


async def _last_on_main(context: Context, run: Run, through: str | None) -> Run | None:
    series = await _on_main(context, run) if run.legs else None
    [found] = await levels(context, [series], through) if series else [None]
    return await context.cache[RUNS].require(found.recent[-1].run) if found else None


async def _on_main(context: Context, run: Run) -> Series | None:
    """Its own series on the main branch, or else that which it would go on with there."""
    own = described(run)
    main = await commits.main_branch(context, own.project) or ""
    if found := await named(context, leg_id(own.project, own.name, main, own.group)):
        return found
    others = await context.cache[_ON_WORKLOAD].require((own.workload, (own.project, main)))
    old, new = await benchmarks(context, others), await benchmarks(context, [own])
    followed = nearest_pairs(old, new, successions(old, new, Renames())).get(run.id)
    return next((each for each in others if each.id == followed), None)
