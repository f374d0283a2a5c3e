"""The legs' collection, and its queries."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.series import Described, name_key
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS

_BY_NAME = ("project", "branch", "names", "until")
_HAS_RUNS = {"run_count": {"$gt": 0}}
LEGS = Table(
    "legs",
    Leg,
    [index(*_BY_NAME), index("group")],
    computed=lambda leg: {"code": name_key(leg.project, leg.name)},
)
ById: TypeAlias = Callable[[Table[Any], Iterable[str]], Awaitable[dict[str, Any]]]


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


async def ends(write: Write, ids: Collection[str], *, newest: bool) -> dict[str, str]:
    """The position of each one's oldest or newest commit, as it will be after this write."""
    unstored, span = write.unstored(RUNS), Span(2, backwards=not newest)
    found: dict[str, list[str]] = {id: [] for id in ids}
    for run in unstored.values() if ids else ():
        for id in run.legs.keys() & found.keys():
            found[id].append(run.position or "")
    while ids:
        pipeline = [*span.stages({}, keys("-position", "-_id")), {"$project": {"position": 1}}]
        read = await write.read(partial(_of_each, ids, pipeline))
        ids = []
        for id, rows in read.items():
            kept = [row["position"] for row in rows if row["_id"] not in unstored]
            found[id] += kept
            ids += [id] if not kept and len(rows) == span.limit else []
        span = Span(8 * span.limit, backwards=span.backwards)
    return {id: (max if newest else min)(each) for id, each in found.items() if each}


def _of_each(
    ids: Collection[str], pipeline: list[Bson], reader: Reader
) -> Awaitable[dict[str, list[Bson]]]:
    return reader.for_each(LEGS, ids, RUNS, "series", pipeline)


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
