"""Records: the runs that were better than all observed before them in their group."""

from functools import partial

from catalog.filters import Selection
from catalog.runs import Run
from db import records
from db.runs import RUNS
from resolvers.common.context import Context
from resolvers.common.paging import Page, Paging, by_observation


async def page(
    context: Context, selection: Selection, paging: Paging, *, oldest_first: bool
) -> Page[Run]:
    window, reader = context.window(f"records {oldest_first}", paging), context.store.reader
    found = await records.page(reader, selection, window.span_by_time(), oldest_first=oldest_first)
    return window.page(found, by_observation, partial(records.count, reader, selection))


async def previous(context: Context, record: Run) -> Run | None:
    if record.record_span is None or record.record_span.previous is None:
        return None
    return await context.cache[RUNS].require(record.record_span.previous)
