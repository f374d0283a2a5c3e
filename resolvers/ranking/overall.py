"""Standings over several groups, from each group's cached board of best runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.ranking.best_runs import BestRuns
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.overall import OverallStanding, overall_order
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Page, Paging, Window
from kernelgraph.resolvers.ranking import best_runs, groups, ranks

MOST_GROUPS = 100


async def standings(
    context: Context, chosen: list[Group], by: StandingsFilter, paging: Paging
) -> Page[OverallStanding]:
    window = context.window(f"overall {sorted(group.id for group in chosen)}", paging)
    boards = []
    for group in chosen:
        board = await best_runs.board_of(context, group, replace(by, best_per_project=True))
        top = await context.cache[RUNS].require_many(best_runs.ids_in(board, Span(1)))
        boards.append((board, await ranks.baseline(context, group, board.ladder, top)))
    return await page(window, boards)


async def page(window: Window, boards: list[tuple[BestRuns, float]]) -> Page[OverallStanding]:
    return window.over(await asyncio.to_thread(overall_order, boards), lambda row: row.key)


async def groups_named(context: Context, names: Sequence[str]) -> list[Group]:
    """A group that is named twice counts once."""
    if not 1 <= len(names) <= MOST_GROUPS:
        raise Invalid(
            f"groups: give 1 to {MOST_GROUPS} groups, not {len(names):,}", field=["groups"]
        )
    found = {}
    for name in names:
        group = await groups.named(context, name)
        if group is None:
            raise NotFound(
                f"groups: no comparison group has the id {quoted(name)}", field=["groups"]
            )
        found[group.id] = group
    return list(found.values())
