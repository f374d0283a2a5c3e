"""The legs' collection, and its queries."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Protocol, TypeAlias, TypeVar

from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.commits import sha_at
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.joining import Joining
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.series import Described, name_key
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import R, Table, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, WORKLOADS
from kernelgraph.db.runs.runs import BY_COMMIT, RUNS

_BY_NAME = ("project", "branch", "names", "until")
_HAS_RUNS = {"run_count": {"$gt": 0}}
LEGS = Table(
    "legs",
    Leg,
    [index(*_BY_NAME), index("group")],
    computed=lambda leg: {"code": name_key(leg.project, leg.name)},
)
ById: TypeAlias = Callable[[Table[Any], Iterable[str]], Awaitable[dict[str, Any]]]
_SAMPLED, _MOST_READ = 8, 100_000
T = TypeVar("T")


class Source(Protocol):
    """A `Write`, or `Stored`."""

    async def get(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]: ...
    async def read(self, send: Callable[[Reader], Awaitable[T]]) -> T: ...
    def unstored(self, table: Table[R]) -> Mapping[Any, R]: ...


@dataclass(frozen=True)
class Stored:
    """The database as it is, for a caller that has no write."""

    reader: Reader

    async def get(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        return await self.reader.by_id(table, ids)

    async def read(self, send: Callable[[Reader], Awaitable[T]]) -> T:
        return await send(self.reader)

    def unstored(self, table: Table[R]) -> Mapping[Any, R]:
        return {}


async def named(
    write: Write, project: str, branch: str, names: Collection[str], since: str
) -> list[Leg]:
    """Those with one of these names of an operation, which no other had followed before `since`."""
    query = {"project": project, "branch": branch, "names": {"$in": sorted(names)}}
    return await write.find(
        LEGS, query | _HAS_RUNS | {"until": {"$gte": since}}, hint=keys(*_BY_NAME)
    )


async def going_by(finder: Finder, project: str, names: Collection[str]) -> list[Leg]:
    """Those whose operation or implementation has one of these names."""
    codes = sorted(name_key(project, name) for name in names)
    either = [{"names": {"$in": sorted(names)}}, {"code": {"$in": codes}}]
    return await finder.find(LEGS, {"project": project, "$or": either, **_HAS_RUNS})


async def of_project(finder: Finder, project: str, branches: Iterable[str]) -> list[Leg]:
    query = {"project": project, "branch": {"$in": sorted(branches)}}
    return await finder.find(LEGS, query | _HAS_RUNS)


async def in_groups(reader: Reader, groups: Collection[str]) -> list[Leg]:
    return await reader.find(LEGS, {"group": {"$in": list(groups)}, **_HAS_RUNS})


async def outermost(
    source: Source, ids: Collection[str], count: int, *, newest: bool
) -> dict[str, list[str]]:
    """The positions of each one's oldest or newest runs, from the outside in."""
    unstored, span = source.unstored(RUNS), Span(2 * count, backwards=not newest)
    found: dict[str, set[str]] = {id: set() for id in ids}
    for run in unstored.values() if ids else ():
        for id in run.legs.keys() & found.keys():
            found[id].add(run.position or "")
    while ids:
        pipeline = [*span.stages({}, keys("-position", "-_id")), {"$project": {"position": 1}}]
        read = await source.read(partial(_of_each, ids, pipeline))
        ids = []
        for id, rows in read.items():
            kept = [row["position"] for row in rows if row["_id"] not in unstored]
            found[id].update(kept)
            ids += [id] if len(kept) < count and len(rows) == span.limit else []
        span = Span(8 * span.limit, backwards=span.backwards)
    return {id: sorted(each, reverse=newest)[:count] for id, each in found.items() if each}


def _of_each(
    ids: Collection[str], pipeline: list[Bson], reader: Reader
) -> Awaitable[dict[str, list[Bson]]]:
    return reader.for_each(LEGS, ids, RUNS, "series", pipeline)


async def by_position(reader: Reader, ids: Collection[str], since: str) -> dict[str, list[str]]:
    """The legs that have a run at each position."""
    pipeline = Span(_MOST_READ).stages({"position": {"$gte": since}}, keys("-position", "-_id"))
    read = await _of_each(ids, [*pipeline, {"$project": {"position": 1, "_id": 0}}], reader)
    found = defaultdict[str, list[str]](list)
    async for id, row in time_share.over((id, row) for id, rows in read.items() for row in rows):
        found[row["position"]].append(id)
    return found


async def joined(
    source: Source, legs: Collection[Leg], renames: Renames, since: str = ""
) -> list[Leg]:
    """See `Joining`."""
    joining = Joining(legs, await benchmarks(source.get, legs), renames)
    commits = await _sampled_commits(source, joining.overlapping)
    return [leg async for leg in time_share.over(joining.joined(commits, since))]


async def _sampled_commits(source: Source, legs: Collection[Leg]) -> dict[str, set[str]]:
    """Which each has of the commits at the two ends of all of them."""
    found: dict[str, set[str]] = {leg.id: set() for leg in legs}
    if not legs:
        return found
    shas = {
        sha_at(position)
        for newest in (False, True)
        for positions in (await outermost(source, found, _SAMPLED, newest=newest)).values()
        for position in positions
    }
    query = {"commit.sha": {"$in": sorted(shas)}, "group": {"$in": sorted({e.group for e in legs})}}
    pipeline: list[Bson] = [{"$match": query}, {"$project": {"series": 1, "commit.sha": 1}}]
    rows = await source.read(lambda reader: reader.aggregate(RUNS, pipeline, hint=keys(*BY_COMMIT)))
    unstored = source.unstored(RUNS)
    stored = ((r.get("series", ()), r["commit"]["sha"]) for r in rows if r["_id"] not in unstored)
    written = ((run.legs, run.sha) for run in unstored.values() if run.sha in shas)
    async for ids, sha in time_share.over(chain(stored, written)):
        for id in found.keys() & ids:
            found[id].add(sha)
    return found


async def standing(by_id: ById, runs: Collection[Run]) -> dict[str, str | None]:
    """For each leg of these runs, the commit whose runs in it have a rank, if any have."""
    legs = await by_id(LEGS, (id for run in runs for id in run.legs))
    series = await by_id(SERIES, (leg.series for leg in legs.values()))
    mains = await by_id(MAIN_BRANCHES, (leg.project for leg in legs.values()))
    places = (place for each in series.values() for place in each.standing(mains.get(each.project)))
    return {id: None for id, leg in legs.items() if leg.series in series} | dict(places)


async def benchmarks(by_id: ById, legs: Collection[Described]) -> Mapping[str, Benchmark]:
    """By the id of each leg or series. One whose operation is not stored yet is left out."""
    workloads = await by_id(WORKLOADS, (leg.workload for leg in legs))
    operations = await by_id(OPERATIONS, (each.operation for each in workloads.values()))
    environments = await by_id(ENVIRONMENTS, (leg.environment for leg in legs))
    return {
        leg.id: Benchmark(
            project=leg.project,
            implementation=leg.name,
            operation=operation,
            workload=workload,
            environment=environment,
            protocol=leg.protocol,
            metric_key=leg.metric_key,
        )
        for leg in legs
        if (workload := workloads.get(leg.workload))
        and (operation := operations.get(workload.operation))
        and (environment := environments.get(leg.environment))
    }
