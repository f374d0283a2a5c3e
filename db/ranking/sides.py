"""The ranked runs of one side of a comparison: a project, a named kernel or one revision."""

from collections.abc import Collection
from typing import NamedTuple

from kernelgraph.catalog.ranking.speedups import Best
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import keys
from kernelgraph.db.history import baselines
from kernelgraph.db.runs.runs import BY_TIME, RUNS

_OUTPUT = ["$_id", "$finest", "$primary.metric", "$primary.unit", "$gpu", "$operation"]


class Side(NamedTuple):
    """With only a project, it is all of that project's kernels."""

    project: str | None = None
    kernel: str | None = None  # Its name is casefolded.
    implementation: str | None = None


class Within(NamedTuple):
    """None stands for any."""

    gpus: tuple[str, ...] | None = None
    operations: tuple[str, ...] | None = None


async def best_by_group(reader: Reader, side: Side, within: Within, limit: int) -> dict[str, Best]:
    field = "implementation" if side.implementation else "project"
    index = keys(field, *BY_TIME) if side.implementation else keys(field, "board")
    query: Bson = {field: side.implementation or side.project, "board": {"$gt": ""}}
    for name, values in (("gpu", within.gpus), ("operation", within.operations)):
        if values is not None:
            query[name] = {"$in": list(values)}
    named = baselines.Named(side.kernel, (side.project,), only_name=True) if side.kernel else None
    # Short times that differ may have one rounded score.
    order = {"score": 1, "finest": 1, "order": 1}
    pipeline: list[Bson] = [
        {"$match": query},
        *baselines.stages(named),
        {"$set": {"finest": {"$ifNull": ["$primary.unrounded", "$primary.value"]}}},
        {"$group": {"_id": "$board", "top": {"$top": {"sortBy": order, "output": _OUTPUT}}}},
        {"$limit": limit},
    ]
    rows = await reader.aggregate(RUNS, pipeline, hint=index)
    return {row["_id"]: Best._make(row["top"]) async for row in time_share.over(rows)}


async def entrants_in(reader: Reader, groups: Collection[str]) -> list[str]:
    """Who ranks in these groups, those in the most of them first. It reads the index alone."""
    pipeline: list[Bson] = [
        {"$match": {"board": {"$in": list(groups)}}},
        {"$group": {"_id": {"board": "$board", "entrant": "$entrant"}}},
        {"$group": {"_id": "$_id.entrant", "n": {"$sum": 1}}},
        {"$sort": {"n": -1, "_id": 1}},
        {"$limit": 100},
    ]
    rows = await reader.aggregate(RUNS, pipeline, hint=keys("board", "entrant"))
    return [row["_id"] for row in rows]
