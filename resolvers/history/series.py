"""Finding series, and reading their runs and their recent level."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial

from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.history import commits, noise
from kernelgraph.catalog.history.series import PREFIX, Point, Series, name_key
from kernelgraph.catalog.runs.filters import RunFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, Together, any_write_to
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.runs import runs

NOUN = Noun(
    table=SERIES,
    cache_share=0.02,
    node_prefix=PREFIX,
    privacy=Public(),
    export=NotExported("Importing the runs builds their series again."),
)
_SHA_PREFIX = re.compile(r"[0-9a-f]{7,40}")
_MOST_PLOTTED = 20_000


class SeriesOrder(StrEnum):
    NAME = "by_name"
    NEWEST_REGRESSION = "by_regression"


@dataclass(frozen=True)
class SeriesFilter:
    branch: str | None = None
    operation: str | None = None
    gpu: str | None = None
    environments: Sequence[str] | None = None
    workloads: Sequence[str] | None = None


async def _read_recent(
    cache: Cache, versions: list[tuple[str, int]], through: str | None
) -> dict[tuple[str, int], list[Point]]:
    ids = {id for id, _ in versions}
    read = await db_series.newest_points(cache.reader, ids, noise.RECENT_COMMITS, through)
    return {(id, version): read[id] for id, version in versions}


async def _read_plotted(cache: Cache, key: tuple[str, int, int]) -> list[Point]:
    id, _, commits = key
    return (await db_series.newest_points(cache.reader, [id], commits))[id]


def _weigh(points: list[Point]) -> int:
    return 350 * len(points)


_RECENT = Lookup(fetch=Together(_read_recent), stale_by=None, cache_share=0.02, weigh=_weigh)
_PLOTTED = Lookup(fetch=OneByOne(_read_plotted), stale_by=None, cache_share=0.03, weigh=_weigh)
_POSITIONS = Lookup(
    fetch=OneByOne[tuple[str, str], list[str]](
        lambda cache, key: db_series.positions_of(cache.reader, *key)
    ),
    stale_by=any_write_to(SERIES),
    cache_share=0.002,
    weigh=lambda positions: 500,
)


async def named(context: Context, id: str) -> Series | None:
    """The id of one that was joined to another gives that other."""
    found = await context.find(NOUN, PREFIX + id.strip().lower().removeprefix(PREFIX))
    if found is None or found.run_count:
        return found
    joined = await db_series.going_on_with(context.store.reader, found)
    return next(iter(_of_same_code(found, joined)), found)


def _of_same_code(series: Series, others: Sequence[Series]) -> list[Series]:
    key = name_key(series.project, series.name)
    return [each for each in others if name_key(each.project, each.name) == key]


async def of_project(
    context: Context,
    project: str,
    filter: SeriesFilter,
    order: SeriesOrder,
    paging: Paging,
) -> Page[Series]:
    window, reader = (
        context.window(f"series {order} of {project}", paging),
        context.store.reader,
    )
    query = db_series.selected(project, await _allowed(context, filter))
    found = await db_series.page(reader, query, order.value, window.span)
    return window.page(
        found, lambda each: [db_series.sort_keys(each)[order]], partial(reader.count, SERIES, query)
    )


async def _allowed(context: Context, filter: SeriesFilter) -> dict[str, Collection[str]]:
    named = await runs.select(context, RunFilter(operation=filter.operation, gpu=filter.gpu))
    allowed = dict[str, Collection[str]](named.allowed)
    if filter.branch is not None:
        allowed["branch"] = [filter.branch]
    for name, ids in (("environment", filter.environments), ("workload", filter.workloads)):
        if ids is not None:
            allowed[name] = inputs.digests(ids, f"{name}s")
    return allowed


async def branches(context: Context, project: str) -> list[str]:
    return await db_series.branches(context.store.reader, project, LARGEST_PAGE)


async def elsewhere(context: Context, series: Series, paging: Paging) -> Page[Series]:
    """The same benchmark under other environments and protocols."""
    found = await db_series.on_same_workload(context.store.reader, series)
    same = _of_same_code(series, found)
    window = context.window(f"series like {series.id}", paging)
    return window.over(sorted(same, key=_by_gpu), _by_gpu)


def _by_gpu(series: Series) -> list[str]:
    return [series.gpu, series.id]


async def runs_of(context: Context, series: Series, paging: Paging) -> Page[Run]:
    window = context.window(f"runs of {series.id}", paging)
    found = await db_series.page_of_runs(context.store.reader, series.id, window.span)
    page = window.page(found, lambda each: [each.position, each.run], series.run_count)
    by_run = {each.run: each for each in page.items}
    documents = await context.cache[RUNS].require_many(list(by_run))
    return page.with_items(documents, lambda run: by_run[run.id])


async def plotted(context: Context, series: Series, commits: int | None) -> list[Point]:
    """Its newest commits, oldest first. Without a number, there are as many as a plot may have."""
    if commits is not None and not 1 <= commits <= LARGEST_PAGE:
        raise Invalid(f"commits: must be from 1 to {LARGEST_PAGE}, not {commits:,}")
    key = series.id, series.version, commits or _MOST_PLOTTED
    return await context.cache[_PLOTTED].require(key)


@dataclass(frozen=True)
class Level:
    value: float
    recent: list[Point]  # oldest first
    typical: Point  # the recent commit that is nearest to the value

    @property
    def noise(self) -> float | None:
        return noise.noise_of([point.score for point in self.recent])


async def level(
    context: Context, series: Series, base: str | None = None, base_time: datetime | None = None
) -> Level | None:
    """None where the series has no commit up to the base."""
    return (await levels(context, [series], base, base_time))[0]


async def levels(
    context: Context, series: Sequence[Series], base: str | None, base_time: datetime | None
) -> list[Level | None]:
    """For one or more series of one project."""
    through = None if base is None else await _position(context, series[0].project, base, base_time)
    keys = [((each.id, each.version), through) for each in series]
    return [_level_of(recent) for recent in await context.cache[_RECENT].require_many(keys)]


def _level_of(recent: list[Point]) -> Level | None:
    if not recent:
        return None
    value = noise.level_of([point.value for point in recent])
    typical = min(reversed(recent[-noise.LEVEL_COMMITS :]), key=lambda p: abs(p.value - value))
    return Level(value, recent, typical)


async def _position(context: Context, project: str, base: str, time: datetime | None) -> str:
    if not _SHA_PREFIX.fullmatch(digits := base.strip().lower()):
        raise Invalid(f"base: {quoted(base)} is not 7 to 40 hex digits of a commit")
    found: list[str] = await context.cache[_POSITIONS].require((project, digits))
    if len(found) > 1:
        raise Invalid(f"base: {digits} begins several commits of {project}, so give more digits")
    if found:
        return found[0]
    if time is None:
        raise NotFound(f"base: no run of {project} was measured at the commit {digits}")
    return commits.last_position_at(time)


def url(context: Context, series: Series) -> str:
    return context.url(f"/series/{series.id}")
