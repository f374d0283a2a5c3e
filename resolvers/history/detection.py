"""Searches stale series for changes of level, after the writes that made them stale.

Any number of processes may do so at once. The first to finish stores its result.
"""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history import changes as catalog_changes
from kernelgraph.catalog.history.changes import REACH, Change, ChangeDetected
from kernelgraph.catalog.history.series import Series, index_at
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import changes as db_changes
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.series import SERIES

ACTOR = "detection"
# An import through the API takes many writes. Waiting for its end puts its changes in one message.
QUIET = timedelta(seconds=1.5)
_LONGEST_WAIT = timedelta(seconds=60)
_SERIES_AT_ONCE = 100


@dataclass(frozen=True)
class _Searched:
    series: Series
    revised: list[Change]
    regressed_at: str | None


async def catch_up(store: Store, *, patient: bool = False) -> bool:
    """Says whether all is done. If `patient`, it leaves a project that is still being written."""
    waiting = set()
    for project in await db_series.stale_projects(store.reader):
        at = now()
        if patient and at - project["latest"] < QUIET and at - project["since"] < _LONGEST_WAIT:
            waiting.add(project["_id"])
        else:
            await _search_project(store, project["_id"])
    for slug in set(await db_changes.projects_with_due(store.reader)) - waiting:
        await store.write(partial(_announce, slug), ACTOR)
    return not waiting


async def _search_project(store: Store, project: str) -> None:
    ids = await db_series.stale_ids(store.reader, project)
    for start in range(0, len(ids), _SERIES_AT_ONCE):
        found = await store.reader.by_id(SERIES, ids[start : start + _SERIES_AT_ONCE])
        if results := [await _search(store.reader, each) for each in found.values() if each.stale]:
            await store.write(partial(_store, results), ACTOR, large=True)


async def _search(reader: Reader, series: Series) -> _Searched:
    """Reads only the commits near what is stale, so a new one costs the same in a long series."""
    assert series.stale
    position = series.stale.position
    points = await db_series.points_from(reader, series.id, position, earlier=2 * REACH)
    earlier = index_at(points, position)
    is_whole = earlier < 2 * REACH
    stored = await db_changes.from_position(
        reader, series.id, "" if is_whole else points[0].position
    )
    first = 0 if is_whole else earlier - REACH
    revised = await asyncio.to_thread(catalog_changes.revised, series, points, first, stored)
    if not revised:
        return _Searched(series, [], series.regressed_at)
    kept = await db_changes.last_regression(reader, series.id, [each.id for each in revised])
    regressions = [each.position for each in revised if each.standing and each.regression]
    return _Searched(series, revised, max(filter(None, [kept, *regressions]), default=None))


async def _store(results: list[_Searched], write: Write) -> None:
    current = await write.get(SERIES, (each.series.id for each in results))
    stored = await write.get(CHANGES, (c.id for each in results for c in each.revised))
    for result in results:
        read, series = result.series, current[result.series.id]
        if series.searched != read.searched:
            continue  # Another process was quicker.
        for change in result.revised:
            if change.id not in stored:
                write.add(CHANGES, change)
            elif stored[change.id].announced:
                write.put(CHANGES, replace(change, due=False, announced=True))
            else:
                write.put(CHANGES, change)
        # A series that was written meanwhile stays stale, and waits its turn anew.
        stale = series.stale and replace(series.stale, since=series.stale.latest)
        write.put(
            SERIES,
            replace(
                series,
                searched=read.version,
                regressed_at=result.regressed_at,
                stale=None if series.version == read.version else stale,
            ),
        )


async def _announce(project: str, write: Write) -> None:
    """The events of one commit follow each other, which lets a webhook send them as one."""
    due = await db_changes.due(write, project)
    for change in sorted(due, key=lambda each: (each.position, -each.times_worse, each.id)):
        write.put(CHANGES, replace(change, due=False, announced=True))
        write.log(ChangeDetected(change=change.id, project=project, commit=change.sha))
