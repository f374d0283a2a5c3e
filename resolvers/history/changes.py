"""Listing changes of level, hearing of new ones, and the levels that they divide a series into."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from statistics import median

from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.changes import Change, ChangeDetected
from kernelgraph.catalog.history.series import Point, Series, index_at
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.history import changes as db_changes
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.resolvers.common import events
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import Page, Paging

NOUN = Noun(
    table=CHANGES,
    cache_share=0.005,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("Importing the runs finds their changes again."),
)


async def of_project(
    context: Context,
    project: str,
    branch: str | None,
    regression: bool | None,
    paging: Paging,
) -> Page[Change]:
    query = db_changes.selected(project=project, branch=branch, regression=regression)
    return await _newest(context, f"changes of {project}", query, paging)


async def of_series(
    context: Context, of: Series, regression: bool | None, paging: Paging
) -> Page[Change]:
    query = db_changes.selected(series=of.id, regression=regression)
    return await _newest(context, f"changes of {of.id}", query, paging)


async def _newest(context: Context, scope: str, query: Bson, paging: Paging) -> Page[Change]:
    window, reader = context.window(scope, paging), context.store.reader
    found = await db_changes.newest(reader, query, window.span)
    total = partial(reader.count, CHANGES, query)
    return window.page(found, lambda each: [each.position, each.id], total)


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
    """The commits between two changes."""

    start: int
    end: int  # the index after its last commit
    value: float
    noise: float | None
    change: Change | None  # the change that it begins with


async def stretches(context: Context, of: Series, points: Sequence[Point]) -> list[Stretch]:
    if not points:
        return []
    found = await db_changes.from_position(context.store.reader, of.id, points[0].position)
    return await asyncio.to_thread(_stretches, points, found)


def _stretches(points: Sequence[Point], changes: Sequence[Change]) -> list[Stretch]:
    starts = {index_at(points, each.position): each for each in changes if each.standing}
    scores = [point.score for point in points]
    overall, stretches = noise.noise_of(scores), []
    for start, end in pairwise(sorted({0, *starts, len(points)})):
        own = noise.noise_of(part := scores[start:end])
        spread = overall if own is None else own
        stretches.append(Stretch(start, end, abs(median(part)), spread, starts.get(start)))
    return stretches
