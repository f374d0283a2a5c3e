"""Searches stale series for changes of level, after the writes that made them stale.

Any number of processes may do so at once. The first to finish stores its result.
"""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from operator import attrgetter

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
from kernelgraph.db.history.legs import LEGS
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
    newest_open: Change | None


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
    if not series.legs and any(
        leg.run_count for leg in await reader.find(LEGS, {"_id": series.id})
    ):
        return _Searched(series, [], None)  # The series that took it over takes its changes too.
    # A leg may have been a series of its own, and may have changes under that id.
    stored = await db_changes.of_series(reader, {series.id, *series.legs})
    position = series.stale.position
    while True:
        points = await db_series.points_from(reader, series, position, earlier=2 * REACH)
        earlier = index_at(points, position)
        first = 0 if earlier < 2 * REACH else earlier - REACH
        # A drift is sought again as a whole, however long it is.
        drifts = (each for each in stored if each.gradual and each.standing and first)
        starts = [d.previous_position for d in drifts if d.position >= points[first].position]
        if min(starts, default=position) >= position:
            break
        position = min(starts)
    changes = await asyncio.to_thread(catalog_changes.revised, series, points, first, stored)
    newest = max((c for c in changes if c.is_open), key=attrgetter("position"), default=None)
    return _Searched(series, list(set(changes).difference(stored)), newest)


async def _store(results: list[_Searched], write: Write) -> None:
    current = await write.get(SERIES, (each.series.id for each in results))
    stored = await write.get(CHANGES, (c.id for each in results for c in each.revised))
    for result in results:
        read, series, newest = result.series, current[result.series.id], result.newest_open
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
                regressed_at=newest.position if newest else None,
                regressed_by=newest.still_times_worse if newest else None,
                stale=None if series.version == read.version else stale,
            ),
        )


async def _announce(project: str, write: Write) -> None:
    """The events of one commit follow each other, which lets a webhook send them as one."""
    due = await db_changes.due(write, project)
    blamed = {each.id: "" if each.gradual else each.position for each in due}
    for change in sorted(due, key=lambda each: (blamed[each.id], -each.times_worse, each.id)):
        write.put(CHANGES, replace(change, due=False, announced=True))
        commit = "" if change.gradual else change.sha
        write.log(ChangeDetected(change=change.id, project=project, commit=commit))
