"""By how much a group's #1 leads, and over whom."""

from typing import NamedTuple

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.ranking import boards
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.ranking import best_runs, comparisons

MOST_READ = 10


class Lead(NamedTuple):
    over: Run
    times: float


async def _top_of_board(cache: Cache, key: tuple[str, int]) -> list[str]:
    return [run.id for run in await boards.best_runs(cache.reader, key[0], MOST_READ)]


# Its keys hold a group's id and its version.
_TOPS = Lookup(fetch=OneByOne(_top_of_board), stale_by=None, cache_share=0.01, weigh=lambda _: 1500)


async def of(context: Context, group: Group) -> Lead | None:
    """A kernel that was measured twice, or at two commits, is no rival of itself."""
    if group.ranked_count < 2 or group.leader is None:
        return None
    leader = await context.cache[RUNS].require(group.leader)
    find = _next_project if group.contested else _next_kernel
    rival = await find(context, group, leader)
    if rival is None:
        return None
    times = comparisons.times_behind(rival, leader)
    return Lead(rival, times) if times else None


async def _next_project(context: Context, group: Group, leader: Run) -> Run | None:
    board = await best_runs.board_of(context, group, StandingsFilter(best_per_project=True))
    runs = await context.cache[RUNS].require_many(best_runs.ids_in(board, Span(2)))
    return next((run for run in runs if run.entrant != leader.entrant), None)


async def _next_kernel(context: Context, group: Group, leader: Run) -> Run | None:
    cache = context.cache
    runs = await cache[RUNS].require_many(await cache[_TOPS].require((group.id, group.version)))
    code = await cache[IMPLEMENTATIONS].load_many(run.implementation for run in (leader, *runs))

    def name(run: Run) -> str:
        known = code.get(run.implementation)
        return names.implementation_name(known) if known else run.implementation

    return next((run for run in runs if name(run) != name(leader)), None)
