"""Records: the runs that were better than all before them in their group."""

from functools import partial
from typing import NamedTuple

from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.filters import Selection, StandingsFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.ranking import records
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.ranking import ranks
from kernelgraph.resolvers.runs.runs import RunOrder

_MOST_FILTERED = 1000
# Cursors are signed with these words, so they must never change.
_CURSOR_SCOPES = {
    RunOrder.NEWEST_OBSERVED: "records False",
    RunOrder.OLDEST_OBSERVED: "records True",
    RunOrder.NEWEST_PUBLISHED: "records by publication",
}


class Record(NamedTuple):
    run: Run
    previous: str | None  # the id of the run that it beat


async def page(
    context: Context, selection: Selection, order: RunOrder, paging: Paging
) -> Page[Record]:
    window, reader = context.window(_CURSOR_SCOPES[order], paging), context.store.reader
    found = await records.page(reader, selection, order.value, window.span_by_time())
    return window.page(
        [Record(run, run.record_span.previous if run.record_span else None) for run in found],
        lambda record: order.key(record.run),
        partial(records.count, reader, selection),
    )


async def of_group(
    context: Context, group: Group, by: StandingsFilter, paging: Paging
) -> Page[Record]:
    if by == StandingsFilter():
        selection = Selection((("group", (group.id,)),))
        return await page(context, selection, RunOrder.OLDEST_OBSERVED, paging)
    window = context.window(f"records of {group.id}", paging)
    board = await ranks.board_by(context, group, by)
    query = {"group": group.id, "board": group.id, **board.among}
    ids = await records.best_so_far(board.reader, query)
    runs = await context.cache[RUNS].require_many(ids[-_MOST_FILTERED:])
    # Among ranked runs alone, a series is as new as its newest commit, which need be no record.
    every = map(Record, runs, [None, *ids][-len(runs) - 1 :])
    found = [each for each in every if each.run.record_span or not each.run.legs]
    return window.over(found, lambda each: [format_instant(each.run.counts_from)])


async def previous(context: Context, record: Record) -> Run | None:
    return await context.cache[RUNS].require(record.previous) if record.previous else None
