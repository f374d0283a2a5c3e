"""Finding series, and reading their runs and their recent level."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Self

from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME
from kernelgraph.catalog.history import commits, noise
from kernelgraph.catalog.history.accepting import new_levels
from kernelgraph.catalog.history.series import PREFIX, Point, Series
from kernelgraph.catalog.runs.filters import RunFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, Together
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.history import commits as measured_commits
from kernelgraph.resolvers.runs import runs

NOUN = Noun(
    table=SERIES,
    cache_share=0.02,
    node_prefix=PREFIX,
    privacy=Public(),
    export=NotExported("Importing the runs builds their series again."),
)
LEG_NOUN = Noun(
    table=LEGS,
    cache_share=0.01,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("Importing the runs builds their legs again."),
)
_MOST_WORDS = 10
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
    name: str | None = None


@dataclass(frozen=True)
class _Version:
    """A series as a cache's key."""

    id: str
    version: int
    series: Series = field(compare=False, repr=False)

    @classmethod
    def of(cls, series: Series) -> Self:
        return cls(series.id, series.version, series)


async def _read_recent(
    cache: Cache, versions: list[_Version], through: str | None
) -> dict[_Version, list[Point]]:
    series = [each.series for each in versions]
    read = await db_series.newest_points(cache.reader, series, noise.RECENT_COMMITS, through)
    return {each: read[each.id] for each in versions}


async def _read_plotted(cache: Cache, key: tuple[_Version, int]) -> list[Point]:
    version, commits = key
    return (await db_series.newest_points(cache.reader, [version.series], commits))[version.id]


def _weigh(points: list[Point]) -> int:
    return 350 * len(points)


_RECENT = Lookup(fetch=Together(_read_recent), stale_by=None, cache_share=0.02, weigh=_weigh)
_PLOTTED = Lookup(fetch=OneByOne(_read_plotted), stale_by=None, cache_share=0.03, weigh=_weigh)


async def named(context: Context, id: str) -> Series | None:
    """The id of any of its legs leads to it."""
    id = PREFIX + id.strip().lower().removeprefix(PREFIX)
    leg = await context.find(LEG_NOUN, id)
    return await context.find(NOUN, leg.series if leg else id)


async def of_legs(context: Context, ids: Sequence[str]) -> list[Series]:
    legs = await context.cache[LEGS].require_many(ids)
    return await context.cache[SERIES].require_many([leg.series for leg in legs])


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
    query = db_series.selected(project, await _allowed(context, filter), _words(filter.name))
    found = await db_series.page(reader, query, order.value, window.span)
    return window.page(
        found, lambda each: [db_series.sort_keys(each)[order]], partial(reader.count, SERIES, query)
    )


def _words(name: str | None) -> list[str]:
    words = (inputs.optional_text(name, "name", LONGEST_NAME) or "").casefold().split()
    if len(words) > _MOST_WORDS:
        return [" ".join(words)]  # It is a whole name, copied from a list.
    return words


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


async def runs_of(context: Context, series: Series, paging: Paging) -> Page[Run]:
    window = context.window(f"runs of {series.id}", paging)
    found = await db_series.page_of_runs(context.store.reader, series, window.span)
    page = window.page(found, lambda each: [each.position, each.run], series.run_count)
    by_run = {each.run: each for each in page.items}
    documents = await context.cache[RUNS].require_many(list(by_run))
    return page.with_items(documents, lambda run: by_run[run.id])


async def plotted(context: Context, series: Series, commits: int | None) -> list[Point]:
    """Its newest commits, oldest first. Without a number, there are as many as a plot may have."""
    if commits is not None and not 1 <= commits <= LARGEST_PAGE:
        raise Invalid(f"commits: must be from 1 to {LARGEST_PAGE}, not {commits:,}")
    key = _Version.of(series), commits or _MOST_PLOTTED
    return await context.cache[_PLOTTED].require(key)


@dataclass(frozen=True)
class Level:
    value: float
    recent: list[Point]  # oldest first
    typical: Point  # the recent commit that is nearest to the value
    since: int  # the index of the newest accepted commit, or 0

    @property
    def noise(self) -> float | None:
        return noise.noise_of([point.score for point in self.recent])


async def level(
    context: Context, series: Series, base: str | None = None, base_time: datetime | None = None
) -> Level | None:
    """None where the series has no commit up to the base."""
    through = None if base is None else await position(context, series.project, base, base_time)
    return (await levels(context, [series], through))[0]


async def levels(
    context: Context, series: Sequence[Series], through: str | None
) -> list[Level | None]:
    """Each one's level up to a position."""
    keys = [(_Version.of(each), through) for each in series]
    pairs = zip(series, await context.cache[_RECENT].require_many(keys), strict=True)
    return [_level_of(*each) async for each in time_share.over(pairs)]


def _level_of(series: Series, recent: list[Point]) -> Level | None:
    if not recent:
        return None
    since = max((at for at, _ in new_levels(series, recent)), default=0)
    counted = recent[since:][-noise.LEVEL_COMMITS :]
    value = noise.level_of([point.value for point in counted])
    return Level(value, recent, min(reversed(counted), key=lambda p: abs(p.value - value)), since)


async def position(context: Context, project: str, base: str, time: datetime | None) -> str:
    if not commits.SHA_PREFIX.fullmatch(digits := base.strip().lower()):
        raise Invalid(f"base: {quoted(base)} is not 7 to 40 hex digits of a commit")
    found = await measured_commits.with_hash(context, project, digits)
    if len(found) > 1:
        raise Invalid(f"base: {digits} begins several commits of {project}, so give more digits")
    if found:
        return found[0].latest_position
    if time is None:
        raise NotFound(f"base: no run of {project} was measured at the commit {digits}")
    return commits.last_position_at(time)


def url(context: Context, series: Series) -> str:
    return context.url(f"/series/{series.id}")
