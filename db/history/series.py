"""The series' collection, and the queries for a series' runs."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from kernelgraph.catalog.history.series import Point, Series, points_of
from kernelgraph.catalog.runs.measurements import is_coarse
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.history import commits
from kernelgraph.db.runs.runs import IN_SERIES, RUNS

_MOST_RUNS_READ = 100_000
_MOST_RUNS_SIDE_BY_SIDE = 1000
# MongoDB merges the index's ranges of up to 200 legs. Past that, it reads and sorts all their runs.
_LEGS_MERGED = 150
_NEWEST = keys("-position", "-_id")
_ALL_RUNS = Span(_MOST_RUNS_READ)
_MOST_RELATED = 1000
_COMPLEMENT = str.maketrans("0123456789abcdef", "fedcba9876543210")


def sort_keys(series: Series) -> dict[str, str]:
    """One key for each order that series are listed in."""
    by_name = f"{series.label} {series.id}"
    # `z` follows every hex digit, so a series with no open regression comes last.
    newest_first = (series.regressed_at or "z").translate(_COMPLEMENT)
    worst_first = f"{1 / series.regressed_by:.6f}" if series.regressed_by else ""
    return {"by_name": by_name, "by_regression": f"{newest_first}{worst_first} {by_name}"}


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


def selected(
    project: str, allowed: Mapping[str, Collection[str]], words: Iterable[str] = ()
) -> Bson:
    """A series whose runs have all been withdrawn is in no list."""
    wanted: Bson = {name: {"$in": list(values)} for name, values in allowed.items()}
    if in_title := [{"title": {"$regex": re.escape(word)}} for word in words]:
        wanted["$and"] = in_title
    return {"project": project, **wanted, "run_count": {"$gt": 0}}


async def page(reader: Reader, query: Bson, order: str, span: Span) -> list[Series]:
    return await reader.page(SERIES, query, keys(order), span)


async def by_name(reader: Reader, query: Bson) -> list[Series]:
    return await reader.find(SERIES, query, sort=keys("by_name"))


async def on_branches(finder: Finder, project: str, branches: Collection[str]) -> list[Series]:
    return await finder.find(SERIES, selected(project, {"branch": sorted(branches)}))


async def on_workloads(
    reader: Reader, project: str, branch: str, workloads: Collection[str]
) -> list[Series]:
    query = selected(project, {"branch": [branch], "workload": workloads})
    limit = _MOST_RELATED + 10 * len(workloads)
    return await reader.find(SERIES, query, limit=limit, hint=keys("project", "workload"))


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


def _measured(rows: list[Bson], unit: str = "unit", finer: str = "finer") -> list[Point]:
    return [
        Point(row["position"], row["_id"], row[finer])
        if row.get(finer)
        else Point(row["position"], row["_id"], row["score"], is_coarse(row["score"], row[unit]))
        for row in rows
    ]


async def _measured_in(
    reader: Reader, legs: Sequence[str], condition: Bson, span: Span = _ALL_RUNS
) -> list[Point]:
    """Newest commit first."""
    pipeline = _newest_runs({"series": {"$in": list(legs)}, **condition}, span)
    return _measured(await reader.aggregate(RUNS, pipeline, hint=keys(*IN_SERIES)))


async def _measured_in_each(
    reader: Reader, series: Sequence[Series], condition: Bson, limit: int
) -> dict[str, list[Point]]:
    span, found = Span(limit), dict[str, list[Point]]()
    few = [each for each in series if len(each.legs) <= _LEGS_MERGED]
    if len(few) > 1 and limit <= _MOST_RUNS_SIDE_BY_SIDE:
        ids, pipeline = [each.id for each in few], _newest_runs(condition, span)
        read = await reader.for_each(SERIES, ids, RUNS, "series", pipeline, own="legs")
        found = {id: _measured(rows) for id, rows in read.items()}
    for each in (each for each in series if each.id not in found):
        runs = await _measured_in(reader, each.legs[-_LEGS_MERGED:], condition, span)
        if len(runs) < limit and len(each.legs) > _LEGS_MERGED:
            runs = await _measured_in(reader, each.legs, condition, span)
        found[each.id] = runs
    return found


async def page_of_runs(reader: Reader, series: Series, span: Span) -> list[Point]:
    return await _measured_in(reader, series.legs, {}, span)


async def newest_points(
    reader: Reader, series: Sequence[Series], count: int, through: str | None = None
) -> dict[str, list[Point]]:
    """The last commits of each series up to a position, oldest first."""
    points = await newest_points_together(reader, series, count, through)
    if rest := [each for each in series if each.id not in points]:
        found = await _covering(reader, rest, _between(None, through), count)
        points |= await asyncio.to_thread(lambda: {id: points_of(found[id]) for id in found})
    return points


async def newest_points_together(
    reader: Reader, series: Sequence[Series], count: int, through: str | None = None
) -> dict[str, list[Point]]:
    """The part of `newest_points` that a few queries give, however many series there are.

    Most series are measured at nearly every commit of their branch, so one range of positions
    serves them all. It leaves out the others, and all that have too many runs between them.
    """
    by_branch, found = defaultdict[tuple[str, str], list[Series]](list), dict[str, list[Point]]()
    for each in series:
        by_branch[each.project, each.branch].append(each)
    for (project, branch), own in by_branch.items():
        of_branch = commits.selected(project, branch=branch) | _between(None, through)
        for reach in (count, 2 * count) if len(own) > 1 else ():
            if short := [e for e in own if e.id not in found and e.run_count <= reach]:
                found |= await _points_between(reader, short, None, through, count)
            if long := [e for e in own if e.id not in found and e.run_count > reach]:
                since = await commits.position_of_nth(reader, of_branch, reach)
                found |= await _points_between(reader, long, since, through, count)
    return found


def _between(since: str | None, through: str | None) -> Bson:
    ends = {sign: end for sign, end in (("$gte", since), ("$lte", through)) if end}
    return {"position": ends} if ends else {}


async def _points_between(
    reader: Reader, series: Sequence[Series], since: str | None, through: str | None, count: int
) -> dict[str, list[Point]]:
    """Of those whose last commits all lie there.

    They must be of one branch, since MongoDB gives a run under only one of its legs.
    """
    query = {"series": {"$in": [leg for each in series for leg in each.legs]}}
    query |= _between(since, through)
    entries = await reader.index_entries(RUNS, query, keys(*IN_SERIES), _MOST_RUNS_READ)

    def sort_out() -> dict[str, list[Point]]:
        by_leg, found = defaultdict[str, list[Bson]](list), {}
        for entry in entries:
            by_leg[entry["series"]].append(entry)
        for each in series:
            own = [entry for leg in each.legs for entry in by_leg[leg]]
            points = points_of(_measured(own, "primary.unit", "primary.unrounded"))
            if len(points) >= count or not since:
                found[each.id] = points[-count:]
        return found

    return await asyncio.to_thread(sort_out) if len(entries) < _MOST_RUNS_READ else {}


async def points_from(reader: Reader, series: Series, position: str, earlier: int) -> list[Point]:
    """The commits from a position on, and some that come before it."""
    newer = await _measured_in(reader, series.legs, {"position": {"$gte": position}})
    before = {"position": {"$lt": position}}
    is_cut_off = len(newer) == _MOST_RUNS_READ
    older = [] if is_cut_off else (await _covering(reader, [series], before, earlier))[series.id]
    return await asyncio.to_thread(points_of, [*newer, *older])


async def _covering(
    reader: Reader, series: Sequence[Series], condition: Bson, count: int
) -> dict[str, list[Point]]:
    """All the runs of each series' newest commits. A commit may have any number of runs."""
    # To `$lookup`, an empty list of legs would match the runs that have none.
    covered, limit = {each.id: list[Point]() for each in series if not each.legs}, count + 1
    while unread := [each for each in series if each.id not in covered]:
        for id, runs in (await _measured_in_each(reader, unread, condition, limit)).items():
            shas = list(dict.fromkeys(each.sha for each in runs))
            if len(shas) > count or len(runs) < limit or limit == _MOST_RUNS_READ:
                wanted = set(shas[:count])
                covered[id] = [each for each in runs if each.sha in wanted]
        limit = min(4 * limit, _MOST_RUNS_READ)
    return covered
