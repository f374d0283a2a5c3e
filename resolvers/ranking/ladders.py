"""The cached ladders that every rank is read from."""

from functools import partial

from pydantic import TypeAdapter

from kernelgraph.catalog.ranking.ranks import Ladder, LadderChange
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.db.engine.log import UNPATCHED, CacheHints
from kernelgraph.db.ranking import boards, standings
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne
from kernelgraph.resolvers.cache.loader import Loader
from kernelgraph.resolvers.common.context import Context

_BYTES_PER_ENTRY = 40
_MOST_ENTRIES_TO_PATCH = 2000  # With more, aggregating the group again is quicker.

_PATCHES = TypeAdapter(tuple[LadderChange, ...])


async def _fetch(cache: Cache, groups: list[str]) -> dict[str, Ladder]:
    found, wanted = await boards.ladders(cache.reader, groups), set(groups)
    for change in cache.dry_run.patches if cache.dry_run else ():
        if change.group in wanted:
            before = found.get(change.group) or Ladder([], native=change.native)
            found[change.group] = before.changed(change)
    return found


def _follow_write(loader: Loader[str, Ladder], hints: CacheHints) -> None:
    if UNPATCHED in hints.stale:
        loader.forget()
    for change in _PATCHES.validate_python(hints.patches):
        loader.edit(change.group, partial(_patched, change))


def _patched(change: LadderChange, ladder: Ladder) -> Ladder | None:
    if ladder.version >= change.version:
        return ladder
    few = len(change.added) + len(change.replaced) <= _MOST_ENTRIES_TO_PATCH
    return ladder.changed(change) if ladder.version == change.since and few else None


async def _filtered_board(cache: Cache, key: tuple[str, int, StandingsFilter]) -> boards.Board:
    group, _, by = key
    return await standings.board(cache.reader, group, by)


def _weigh(ladder: Ladder) -> int:
    return 800 + _BYTES_PER_ENTRY * ladder.entry_count


LADDERS = Lookup(fetch=_fetch, stale_by=_follow_write, cache_share=0.1, weigh=_weigh)
# Its keys hold a group's id and its version.
FILTERED_BOARDS = Lookup(
    fetch=OneByOne(_filtered_board),
    stale_by=None,
    cache_share=0.1,
    weigh=lambda board: _weigh(board.ladder),
)


async def ladder_of(context: Context, group: str, version: int = 0) -> Ladder:
    """A ladder of at least this version. The caller may hold a document newer than our cache."""
    ladder = await context.cache[LADDERS].require(group)
    if ladder.version < version:
        await context.follower.catch_up()
        ladder = await context.cache[LADDERS].require(group)
    return ladder
