"""The part of the step to storage format 7 that mends series.

They gain their results of 0, and one that a name or a driver's reserve cut in two is joined.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from pymongo import UpdateOne, errors

from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history.series import Series, Stale, series_id
from kernelgraph.catalog.history.series_joins import Origins
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.measurements import COARSE_BELOW
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import keys
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.series import SERIES, begun_by, benchmarks
from kernelgraph.db.runs.runs import RUNS

_OLD_INDEX = keys("series", "-position", "-_id", "score")


async def join_series(connection: Connection) -> None:
    reader = Reader(connection.majority)
    await _add_zeros(reader)
    # Rounding may have made a change in these, which a new search takes away.
    short = {"primary.unit": "ns", "primary.value": {"$lt": COARSE_BELOW}}
    lists = await reader.distinct(RUNS, "series", short | {"series": {"$exists": True}})
    for id in set(chain(*lists)):
        await _count_again(reader, id)
    for project in await reader.distinct(SERIES, "project", {}):
        await _join(reader, project)
    with suppress(errors.OperationFailure):  # It is gone if this step has run before.
        await reader.database[RUNS.name].drop_index(_OLD_INDEX)


async def _add_zeros(reader: Reader) -> None:
    touched: set[str] = set()
    async for stored in reader.stream_bson(RUNS, {"primary.value": 0}):
        runs = [run for run in map(RUNS.load, stored) if run.has_result]
        begun = {id: begun_by(run, id) for run in runs for id in run.series}
        for id in begun.keys() - (await reader.by_id(SERIES, begun)).keys():
            await reader.database[SERIES.name].insert_one(SERIES.dump(begun[id]))
        for run in runs:
            await reader.database[RUNS.name].update_one(
                {"_id": run.id}, {"$set": RUNS.computed(run)}
            )
        touched |= begun.keys()
    for id in touched:
        await _count_again(reader, id)


async def _join(reader: Reader, project: str) -> None:
    """Of two that are one, that which was written longest ago goes on under its own id."""
    stored = await reader.find(SERIES, {"project": project, "run_count": {"$gt": 0}})
    found, origins = await benchmarks(reader.by_id, {each.group for each in stored}), Origins()
    stored = [each for each in stored if each.group in found]
    for series in sorted(stored, key=lambda each: (each.version, each.id)):
        origin = origins.of(project, series.name, found[series.group])
        if origin != series.group:
            await _move(reader, series, found[origin].group)


async def _move(reader: Reader, later: Series, origin: Group) -> None:
    """The later series keeps its count until the end, so a step that is cut off finds it again."""
    id = series_id(later.project, later.name, later.branch, origin.id)
    joined = (await reader.by_id(SERIES, [id])).get(id) or replace(
        later,
        id=id,
        group=origin.id,
        workload=origin.workload,
        environment=origin.environment,
        operation=origin.operation,
    )
    regressed_at = max(filter(None, (joined.regressed_at, later.regressed_at)), default=None)
    groups = joined.later_groups_with(later.group)
    joined = replace(joined, later_groups=groups, regressed_at=regressed_at)
    await reader.database[SERIES.name].replace_one({"_id": id}, SERIES.dump(joined), upsert=True)
    async for stored in reader.stream_bson(RUNS, {"group": later.group, "series": later.id}):
        runs = [replace(RUNS.load(bson), series_group=origin.id) for bson in stored]
        updates = [
            UpdateOne({"_id": run.id}, {"$set": {"series_group": origin.id, **RUNS.computed(run)}})
            for run in runs
        ]
        await reader.database[RUNS.name].bulk_write(updates, ordered=False)
    # A change that was announced must not be announced again, so its document moves too.
    moved = {"$set": {"series": id}}
    await reader.database[CHANGES.name].update_many({"series": later.id}, moved)
    await _count_again(reader, id)
    await _count_again(reader, later.id)


async def _count_again(reader: Reader, id: str) -> None:
    """All of the series is then searched for changes again, none of which is news."""
    series, at = (await reader.by_id(SERIES, [id]))[id], now()
    counted = replace(
        series,
        run_count=await reader.count(RUNS, {"series": id}),
        version=series.version + 1,
        stale=Stale("", at, at, series.stale.news_from if series.stale else None),
    )
    await reader.database[SERIES.name].replace_one({"_id": id}, SERIES.dump(counted))
