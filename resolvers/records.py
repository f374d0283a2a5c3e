"""Records: the runs that were better than all observed before them in their group."""

from functools import partial
from typing import NamedTuple

from catalog.filters import Selection, StandingsFilter
from catalog.groups import Group
from catalog.runs import Run
from catalog.times import format_instant
from db import records
from db.runs import RUNS
from resolvers import ranks
from resolvers.common.context import Context
from resolvers.common.paging import Page, Paging, by_observation

_MOST_FILTERED = 1000


class Record(NamedTuple):
    run: Run
    previous: str | None  # the id of the record that it beat


async def page(
    context: Context, selection: Selection, paging: Paging, *, oldest_first: bool
) -> Page[Record]:
    window, reader = context.window(f"records {oldest_first}", paging), context.store.reader
    found = await records.page(reader, selection, window.span_by_time(), oldest_first=oldest_first)
    return window.page(
        [Record(run, run.record_span.previous if run.record_span else None) for run in found],
        lambda record: by_observation(record.run),
        partial(records.count, reader, selection),
    )


async def of_group(
    context: Context, group: Group, by: StandingsFilter, paging: Paging
) -> Page[Record]:
    if by == StandingsFilter():
        return await page(context, Selection((("group", (group.id,)),)), paging, oldest_first=True)
    window = context.window(f"records of {group.id}", paging)
    board = await ranks.board_by(context, group, by)
    query = {"group": group.id, "board": group.id, **board.among}
    ids = await records.best_so_far(board.reader, query)
    runs = await context.cache[RUNS].require_many(ids[-_MOST_FILTERED:])
    found = list(map(Record, runs, [None, *ids][-len(runs) - 1 :]))
    return window.over(found, lambda each: [format_instant(each.run.observed_at)])


async def previous(context: Context, record: Record) -> Run | None:
    return await context.cache[RUNS].require(record.previous) if record.previous else None
