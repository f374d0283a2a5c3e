"""Listing changes of level, hearing of new ones, and the levels that they divide a series into."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import pairwise
from operator import attrgetter
from statistics import median

from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.changes import Change, ChangeDetected
from kernelgraph.catalog.history.series import Point, Series, index_at
from kernelgraph.db.history import changes as db_changes
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.common import events
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import Key, Page, Paging
from kernelgraph.resolvers.history import series

NOUN = Noun(
    table=CHANGES,
    cache_share=0.005,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("Importing the runs finds their changes again."),
)


class ChangeOrder(Enum):
    NEWEST = db_changes.NEWEST
    WORST = db_changes.WORST

    def key(self, change: Change) -> Key:
        is_newest = self is ChangeOrder.NEWEST
        return [change.position if is_newest else change.still_times_worse, change.id]


async def page(
    context: Context,
    order: ChangeOrder,
    paging: Paging,
    *,
    project: str | None = None,
    series: str | None = None,
    **wanted: str | bool | None,
) -> Page[Change]:
    """Of a project, or of a series."""
    by = "" if order is ChangeOrder.NEWEST else f" by {order.name}"
    window = context.window(f"changes of {project or series}{by}", paging)
    reader = context.store.reader
    query = db_changes.selected(project=project, series=series, **wanted)
    found = await db_changes.page(reader, query, order.value, window.span)
    return window.page(found, order.key, partial(reader.count, CHANGES, query))


async def series_of(context: Context, change: Change) -> Series:
    """Its series may have been joined to another since it was last searched."""
    found = await series.named(context, change.series)
    return found or await context.cache[SERIES].require(change.series)


async def detected(
    context: Context, project: str | None, after: str | None
) -> AsyncIterator[tuple[int, Change]]:
    """Each new change that still stands, with its offset in the log."""
    async for entries in events.follow(context, ChangeDetected, after):
        wanted = [entry for entry in entries if project in (None, entry.event.project)]
        found = await context.cache[CHANGES].require_many([e.event.change for e in wanted])
        for entry, change in zip(wanted, found, strict=True):
            if change.standing:
                yield entry.id, change


@dataclass(frozen=True)
class Stretch:
    """The commits between two changes, or those of a drift."""

    start: int
    end: int  # the index after its last commit
    value: float
    noise: float | None
    change: Change | None  # the step that it begins with, or the drift that it is


async def stretches(context: Context, of: Series, points: Sequence[Point]) -> list[Stretch]:
    if not points:
        return []
    found = await db_changes.of_series(context.store.reader, [of.id], points[0].position)
    return await asyncio.to_thread(_stretches, points, found)


def _stretches(points: Sequence[Point], changes: Sequence[Change]) -> list[Stretch]:
    starts: dict[int, Change | None] = {}
    for change in sorted((each for each in changes if each.standing), key=attrgetter("position")):
        at = index_at(points, change.position)
        if change.gradual:
            starts |= {index_at(points, change.previous_position) + 1: change, at + 1: None}
        else:
            starts[at] = change
    scores = [point.score for point in points]
    overall, stretches = noise.noise_of(scores), []
    for start, end in pairwise(
        sorted({0, *(at for at in starts if at < len(points)), len(points)})
    ):
        own = noise.noise_of(part := scores[start:end])
        spread = overall if own is None else own
        stretches.append(Stretch(start, end, abs(median(part)), spread, starts.get(start)))
    return stretches
