"""The cached boards of each project's best run, which follow writes without aggregating again.

A write only notes which runs it changed. The next read looks at those runs, and asks MongoDB
nothing more unless a project's best run has got worse.
"""

from dataclasses import dataclass
from functools import partial

from kernelgraph.catalog.ranking.best_runs import BestRun, BestRuns
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.log import UNPATCHED, CacheHints
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.ranking import standings
from kernelgraph.db.ranking.boards import places_of
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne
from kernelgraph.resolvers.cache.loader import Loader
from kernelgraph.resolvers.common.context import Context

_Key = tuple[str, StandingsFilter]
_BYTES_PER_RUN = 700
_BYTES_PER_BOARD = 10_000  # This is high so that few are kept, since a write visits each.
_MOST_UNREAD = 2000  # With more, aggregating the group again is quicker.


@dataclass(frozen=True)
class _Kept:
    board: BestRuns
    unread: tuple[str, ...] = ()  # the runs that have changed since, in any group


async def _aggregate(cache: Cache, key: _Key) -> _Kept:
    group, by = key
    native = (await cache[GROUPS].require(group)).native
    return _Kept(await standings.best_runs(cache.reader, group, by, native=native))


def _follow_write(loader: Loader[_Key, _Kept], hints: CacheHints) -> None:
    if UNPATCHED in hints.stale:
        loader.forget()
    elif groups := {patch["group"] for patch in hints.patches}:
        for key in loader:
            if key[0] in groups:
                loader.edit(key, partial(_with_unread, hints.stale.get(RUNS.name, [])))


def _with_unread(runs: list[str] | None, kept: _Kept) -> _Kept | None:
    if runs is None or len(kept.unread) + len(runs) > _MOST_UNREAD:
        return None
    return _Kept(kept.board, (*kept.unread, *runs))


_BOARDS = Lookup(
    fetch=OneByOne(_aggregate),
    stale_by=_follow_write,
    cache_share=0.05,
    weigh=lambda kept: (
        _BYTES_PER_BOARD + _BYTES_PER_RUN * kept.board.ladder.size + 130 * len(kept.unread)
    ),
)


async def board_of(context: Context, group: Group, by: StandingsFilter) -> BestRuns:
    if group.version > context.follower.offset:  # The caller's document is newer than our cache.
        await context.follower.catch_up()
    boards, key = context.cache[_BOARDS], (group.id, by)
    kept = await boards.require(key)
    if not kept.unread:
        return kept.board
    board = await _caught_up(context, group.id, by, kept)

    def keep(current: _Kept) -> _Kept:
        if current.board is not kept.board:  # Another request was quicker.
            return current
        return _Kept(board, current.unread[len(kept.unread) :])

    boards.edit(key, keep)
    return board


def ids_in(board: BestRuns, span: Span) -> list[str]:
    return board.page(*places_of(span, board.ladder), span.limit, backwards=span.backwards)


async def _caught_up(context: Context, group: str, by: StandingsFilter, kept: _Kept) -> BestRuns:
    """A run may be read in a state newer than its note. That is harmless: a new note follows."""
    cache, board = context.cache, kept.board
    best: dict[str, BestRun | None] = {}
    worsened: set[str] = set()
    async for run in time_share.over(await cache[RUNS].require_many(kept.unread)):
        if run.group != group:
            continue
        now = BestRun.of(run) if by.admits(run) else None
        was = board.standing_for(run)
        if was and (now is None or now.entrant != was.entrant or now > was):
            worsened.add(was.entrant)
        if now:
            rival = best.get(now.entrant) or board.by_entrant.get(now.entrant)
            if rival is None or now < rival:
                best[now.entrant] = now
    if worsened:
        found = await standings.best_of_entrants(cache.reader, group, by, sorted(worsened))
        best |= dict.fromkeys(worsened) | {each.entrant: each for each in found}
    return board.changed(best, native=(await cache[GROUPS].require(group)).native)
