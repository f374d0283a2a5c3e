"""Searches stale series for changes of level, after the writes that made them stale.

Any number of processes may do so at once. The first to finish stores its result.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from operator import attrgetter

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history import changes as catalog_changes
from kernelgraph.catalog.history.changes import REACH, Change, ChangeDetected, Window
from kernelgraph.catalog.history.commits import just_before
from kernelgraph.catalog.history.series import Point, Series, index_at
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import changes as db_changes
from kernelgraph.db.history import commits as db_commits
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES

ACTOR = "detection"
# An import through the API takes many writes. Waiting for its end puts its changes in one message.
QUIET = timedelta(seconds=1.5)
_LONGEST_WAIT = timedelta(seconds=60)
_SERIES_AT_ONCE = 200
_EARLIER = 2 * REACH  # So many commits before the stale one are read.
_MOST_STALE_TOGETHER = 100  # With more stale commits, one series is work enough for a query.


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
        if results := await _search(store.reader, [each for each in found.values() if each.stale]):
            await store.write(partial(_store, results), ACTOR, large=True)


async def _search(reader: Reader, stale: Sequence[Series]) -> list[_Searched]:
    """Reads only the commits near what is stale, so a new one costs the same in a long series."""
    legs = await reader.by_id(LEGS, (each.id for each in stale if not each.legs))
    # The series that took one over takes its changes too.
    taken_over = {id for id, leg in legs.items() if leg.run_count}
    results = [_Searched(each, [], None) for each in stale if each.id in taken_over]
    stale = [each for each in stale if each.id not in taken_over]
    stored, read = await db_changes.by_series(reader, stale), await _newest_points(reader, stale)
    together = []
    for series in stale:
        assert series.stale
        position, points = series.stale.position, read.get(series.id)
        window = None if points is None else _window(series, points, position, stored[series.id])
        if window and _needed_from(window, position) == position:
            together.append(window)
        else:
            results += await _searched([await _read_alone(reader, series, stored[series.id])])
    return results + await _searched(together)


async def _newest_points(reader: Reader, stale: Sequence[Series]) -> Mapping[str, list[Point]]:
    """What `points_from` would give, for those of the series that can be read together."""
    alike, found = defaultdict[tuple[str, str, str], list[Series]](list), {}
    for each in stale:
        assert each.stale
        alike[each.project, each.branch, each.stale.position].append(each)
    for (project, branch, position), series in alike.items():
        if len(series) == 1:
            continue
        query, most = db_commits.selected(project, branch=branch), _MOST_STALE_TOGETHER
        newer = await db_commits.count_after(reader, query, just_before(position), most)
        if newer == most:
            continue
        read = await db_series.newest_points_together(reader, series, _EARLIER + newer)
        for id, points in read.items():
            spare = index_at(points, position) - _EARLIER
            if spare >= 0 or len(points) < _EARLIER + newer:
                found[id] = points[max(spare, 0) :]
    return found


async def _read_alone(reader: Reader, series: Series, stored: Sequence[Change]) -> Window:
    assert series.stale
    position = series.stale.position
    while True:
        points = await db_series.points_from(reader, series, position, _EARLIER)
        window = _window(series, points, position, stored)
        if (needed := _needed_from(window, position)) == position:
            return window
        position = needed


def _window(series: Series, points: list[Point], position: str, stored: Sequence[Change]) -> Window:
    earlier = index_at(points, position)
    return Window(series, points, 0 if earlier < _EARLIER else earlier - REACH, stored)


def _needed_from(window: Window, position: str) -> str:
    """A drift is sought again as a whole, however long it is."""
    _, points, first, stored = window
    drifts = (each for each in stored if each.gradual and each.standing and first)
    starts = (d.previous_position for d in drifts if d.position >= points[first].position)
    return min([position, *starts])


async def _searched(windows: Sequence[Window]) -> list[_Searched]:
    results, found = [], await asyncio.to_thread(catalog_changes.revised, windows)
    for window, changes in zip(windows, found, strict=True):
        newest = max((c for c in changes if c.is_open), key=attrgetter("position"), default=None)
        revised = list(set(changes).difference(window.stored))
        results.append(_Searched(window.series, revised, newest))
    return results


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
