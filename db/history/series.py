"""The series' collection, and the queries for a series' runs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.history.series import Point, Series, points_of
from kernelgraph.catalog.history.series_joins import Benchmark
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.measurements import is_coarse
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, WORKLOADS
from kernelgraph.db.runs.runs import BY_COMMIT, IN_SERIES, RUNS

_MOST_RUNS_READ = 100_000
_MOST_RUNS_SIDE_BY_SIDE = 1000
_NEWEST = keys("-position", "-_id")
_ALL_RUNS = Span(_MOST_RUNS_READ)
_MOST_RELATED = 1000
_COMPLEMENT = str.maketrans("0123456789abcdef", "fedcba9876543210")


def sort_keys(series: Series) -> dict[str, str]:
    """One key for each order that series are listed in."""
    by_name = f"{series.label} {series.id}"
    # `z` follows every hex digit, so a series with no regression comes last.
    newest_first = (series.regressed_at or "z").translate(_COMPLEMENT)
    return {"by_name": by_name, "by_regression": f"{newest_first} {by_name}"}


SERIES = Table(
    "series",
    Series,
    [
        index("project", "branch", "by_name"),
        index("project", "branch", "by_regression"),
        index("project", "workload"),
        index("project", "stale.since", having="stale.since"),
    ],
    computed=sort_keys,
)


def begun_by(run: Run, id: str, origin: Group | None = None) -> Series:
    first = origin or run
    assert run.project and run.series_name and first.gpu is not None
    return Series(
        id=id,
        project=run.project,
        name=run.series_name,
        branch=run.series[id],
        group=run.series_group or run.group,
        workload=first.workload,
        environment=first.environment,
        gpu=first.gpu,
        operation=first.operation,
        label=cut(str(run.heading)).casefold(),
    )


def selected(project: str, allowed: Mapping[str, Collection[str]]) -> Bson:
    """A series whose runs have all been withdrawn is in no list."""
    wanted = {name: {"$in": list(values)} for name, values in allowed.items()}
    return {"project": project, **wanted, "run_count": {"$gt": 0}}


async def page(reader: Reader, query: Bson, order: str, span: Span) -> list[Series]:
    return await reader.page(SERIES, query, keys(order), span)


async def by_name(reader: Reader, query: Bson) -> list[Series]:
    return await reader.find(SERIES, query, sort=keys("by_name"))


async def on_same_workload(reader: Reader, series: Series) -> list[Series]:
    """The project's series of that workload and branch in other groups."""
    query = selected(series.project, {"branch": [series.branch], "workload": [series.workload]})
    return await reader.find(SERIES, query | {"group": {"$ne": series.group}}, limit=_MOST_RELATED)


async def beside(write: Write, runs: Sequence[Run], operations: Collection[str]) -> list[Series]:
    """Those of these runs' projects and branches that have their workloads, or these operations."""
    query = {
        "project": {"$in": sorted({run.project or "" for run in runs})},
        "branch": {"$in": sorted({branch for run in runs for branch in run.series.values()})},
        "run_count": {"$gt": 0},
        "$or": [
            {"workload": {"$in": sorted({run.workload for run in runs})}},
            {"operation": {"$in": sorted(operations)}},
        ],
    }
    return await write.find(SERIES, query, hint=keys("project", "branch", "by_name"))


async def going_on_with(reader: Reader, series: Series) -> list[Series]:
    """Those of its project and branch that have runs of its group, though they began elsewhere."""
    query = selected(series.project, {"branch": [series.branch], "later_groups": [series.group]})
    return await reader.find(SERIES, query, limit=_MOST_RELATED)


async def benchmarks(
    by_id: Callable[[Table[Any], Iterable[str]], Awaitable[dict[str, Any]]], ids: Iterable[str]
) -> dict[str, Benchmark]:
    """A group whose workload or operation is not stored yet is left out."""
    groups = [group for group in (await by_id(GROUPS, ids)).values() if group.operation]
    operations = await by_id(OPERATIONS, (group.operation for group in groups))
    workloads = await by_id(WORKLOADS, (group.workload for group in groups))
    environments = await by_id(ENVIRONMENTS, (group.environment for group in groups))
    return {
        group.id: Benchmark(
            group, operation, workloads[group.workload], environments[group.environment]
        )
        for group in groups
        if (operation := operations.get(group.operation))
    }


async def branches(reader: Reader, project: str, limit: int) -> list[str]:
    """Those with the most runs come first."""
    pipeline: list[Bson] = [
        {"$match": selected(project, {})},
        {"$group": {"_id": "$branch", "runs": {"$sum": "$run_count"}}},
        {"$sort": {"runs": -1, "_id": 1}},
        {"$limit": limit},
    ]
    return [row["_id"] for row in await reader.aggregate(SERIES, pipeline)]


async def stale_projects(reader: Reader) -> list[Bson]:
    """Each project that has stale series, with the time of its first such write and its latest."""
    times = {"since": {"$min": "$stale.since"}, "latest": {"$max": "$stale.latest"}}
    pipeline: list[Bson] = [
        {"$match": {"stale.since": {"$exists": True}}},
        {"$group": {"_id": "$project", **times}},
    ]
    return await reader.aggregate(SERIES, pipeline, hint=keys("project", "stale.since"))


async def stale_ids(reader: Reader, project: str) -> list[str]:
    query = {"project": project, "stale.since": {"$exists": True}}
    return await reader.distinct(SERIES, "_id", query, hint=keys("project", "stale.since"))


def _newest_runs(condition: Bson, span: Span) -> list[Bson]:
    """The index holds all that this gives, so no run is read."""
    fields = {"position": 1, "score": 1, "unit": "$primary.unit", "finer": "$primary.unrounded"}
    return [*span.stages(condition, _NEWEST), {"$project": fields}]


def _measured(rows: list[Bson]) -> list[Point]:
    return [
        Point(row["position"], row["_id"], row["finer"])
        if row.get("finer")
        else Point(row["position"], row["_id"], row["score"], is_coarse(row["score"], row["unit"]))
        for row in rows
    ]


async def _measured_in(
    reader: Reader, series: str, condition: Bson, span: Span = _ALL_RUNS
) -> list[Point]:
    """Newest commit first."""
    pipeline = _newest_runs({"series": series, **condition}, span)
    return _measured(await reader.aggregate(RUNS, pipeline, hint=keys(*IN_SERIES)))


async def _measured_in_each(
    reader: Reader, ids: Collection[str], condition: Bson, limit: int
) -> dict[str, list[Point]]:
    span = Span(limit)
    if len(ids) == 1 or limit > _MOST_RUNS_SIDE_BY_SIDE:
        return {id: await _measured_in(reader, id, condition, span) for id in ids}
    found = await reader.for_each(SERIES, ids, RUNS, "series", _newest_runs(condition, span))
    return {id: _measured(rows) for id, rows in found.items()}


async def page_of_runs(reader: Reader, series: str, span: Span) -> list[Point]:
    return await _measured_in(reader, series, {}, span)


async def newest_points(
    reader: Reader, ids: Collection[str], count: int, through: str | None = None
) -> dict[str, list[Point]]:
    """The last commits of each series up to a position, oldest first."""
    condition = {"position": {"$lte": through}} if through else {}
    found = await _covering(reader, ids, condition, count)
    return await asyncio.to_thread(lambda: {id: points_of(runs) for id, runs in found.items()})


async def points_from(reader: Reader, series: str, position: str, earlier: int) -> list[Point]:
    """The commits from a position on, and some that come before it."""
    newer = await _measured_in(reader, series, {"position": {"$gte": position}})
    before = {"position": {"$lt": position}}
    is_cut_off = len(newer) == _MOST_RUNS_READ
    older = [] if is_cut_off else (await _covering(reader, [series], before, earlier))[series]
    return await asyncio.to_thread(points_of, [*newer, *older])


async def _covering(
    reader: Reader, ids: Collection[str], condition: Bson, count: int
) -> dict[str, list[Point]]:
    """All the runs of each series' newest commits. A commit may have any number of runs."""
    covered, limit = dict[str, list[Point]](), count + 1
    while unread := [id for id in ids if id not in covered]:
        for id, runs in (await _measured_in_each(reader, unread, condition, limit)).items():
            shas = list(dict.fromkeys(each.sha for each in runs))
            if len(shas) > count or len(runs) < limit or limit == _MOST_RUNS_READ:
                wanted = set(shas[:count])
                covered[id] = [each for each in runs if each.sha in wanted]
        limit = min(4 * limit, _MOST_RUNS_READ)
    return covered


async def positions_of(reader: Reader, project: str, digits: str) -> list[str]:
    """The positions of up to two of a project's commits whose hashes begin with these digits."""
    first, last = (digits.ljust(40, digit) for digit in "0f")
    pipeline: list[Bson] = [
        {"$match": {"commit.sha": {"$gte": first, "$lte": last}, "project": project}},
        {"$group": {"_id": "$commit.sha", "position": {"$max": "$position"}}},
        {"$match": {"position": {"$ne": None}}},
        {"$limit": 2},
    ]
    return [
        row["position"] for row in await reader.aggregate(RUNS, pipeline, hint=keys(*BY_COMMIT))
    ]
