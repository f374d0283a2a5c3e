"""Standings over several groups, from each group's cached board of best runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from catalog.digests import digest_of_text
from catalog.errors import Invalid, NotFound, quoted
from catalog.filters import StandingsFilter
from catalog.groups import Group
from catalog.overall import OverallStanding, overall_order
from db.engine.tasks import computed
from db.runs import RUNS
from resolvers import best_runs, groups, ranks
from resolvers.common.context import Context
from resolvers.common.paging import Page

MOST_GROUPS = 100


async def standings(
    context: Context, names: Sequence[str], by: StandingsFilter, first: int, after: str | None
) -> Page[OverallStanding]:
    chosen, boards = await _groups_named(context, names), []
    window = context.window(f"overall {digest_of_text(' '.join(sorted(chosen)))}", first, after)
    for group in chosen.values():
        board = await best_runs.board_of(context, group, replace(by, best_per_project=True))
        top = await context.cache[RUNS].require_many(board.page(1, None, 1))
        boards.append((board, await ranks.baseline(context, group, board.ladder, top)))
    await context.time_share.take()
    size = sum(board.ladder.size for board, _ in boards)
    return window.over(await computed(size, partial(overall_order, boards)), lambda row: row.key)


async def _groups_named(context: Context, names: Sequence[str]) -> dict[str, Group]:
    """A group that is named twice counts once."""
    if not 1 <= len(names) <= MOST_GROUPS:
        raise Invalid(f"groups: give 1 to {MOST_GROUPS} groups, not {len(names):,}")
    found = {}
    for name in names:
        group = await groups.named(context, name)
        if group is None:
            raise NotFound(f"groups: no comparison group has the id {quoted(name)}")
        found[group.id] = group
    return found
