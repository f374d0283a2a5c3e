"""Queries that rank a part of a group again, or look across the boards of many groups."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

from kernelgraph.catalog.ranking.best_runs import BestRun, BestRuns
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.catalog.runs import licenses
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Sort, keys
from kernelgraph.db.ranking import boards
from kernelgraph.db.runs.runs import BOARD, RUNS

_BY_ENTRANT = keys("board", "entrant")
_BY_LICENSE = keys("license", "board")


async def licenses_in(reader: Reader, group: str) -> list[str]:
    return await reader.distinct(RUNS, "license", {"board": group}, hint=keys(*BOARD))


async def _admitted(reader: Reader, group: str, by: StandingsFilter) -> Bson:
    """The query for the ranked runs that `by.admits`."""
    among = dict(by.exact)
    if by.as_of:
        among["observed_at"] = {"$lte": by.as_of}
    if by.published_before:
        among["published_at"] = {"$lt": by.published_before}
    if by.minimum_evidence:
        among["evidence"] = {"$gte": int(by.minimum_evidence)}
    if by.license is not None:
        stated = await licenses_in(reader, group)
        among["license"] = {"$in": [each for each in stated if licenses.allows(each, by.license)]}
    return among


async def board(reader: Reader, group: str, by: StandingsFilter) -> boards.Board:
    """All the runs that a filter admits. `best_runs` has only the best of each project."""
    among = await _admitted(reader, group, by)
    ladder = (await boards.ladders(reader, [group], among)).get(group)
    return boards.Board(reader, group, ladder or Ladder([], native=False), among)


async def best_runs(reader: Reader, group: str, by: StandingsFilter, *, native: bool) -> BestRuns:
    rows = await _best_rows(reader, {"board": group, **await _admitted(reader, group, by)})
    return await asyncio.to_thread(BestRuns.of, map(BestRun._make, rows), native=native)


async def best_of_entrants(
    reader: Reader, group: str, by: StandingsFilter, entrants: list[str]
) -> list[BestRun]:
    query = {"board": group, "entrant": {"$in": entrants}, **await _admitted(reader, group, by)}
    return list(map(BestRun._make, await _best_rows(reader, query)))


async def _best_rows(reader: Reader, query: Bson) -> Collection[list[Any]]:
    fields = ("score", "order", "_id", "entrant", "low", "high")
    return (await _best(reader, query, "entrant", _BY_ENTRANT, fields)).values()


async def _best(
    reader: Reader, query: Bson, field: str, index: Sort, wanted: Sequence[str]
) -> dict[Any, list[Any]]:
    """For each value of `field`, the `wanted` fields of the best run that has it."""
    top = {"$top": {"sortBy": {"score": 1, "order": 1}, "output": [f"${each}" for each in wanted]}}
    pipeline: list[Bson] = [{"$match": query}, {"$group": {"_id": f"${field}", "top": top}}]
    return {row["_id"]: row["top"] for row in await reader.aggregate(RUNS, pipeline, hint=index)}


async def first_at_scores(board: boards.Board, scores: list[float]) -> dict[float, Run]:
    """The run that a leaderboard shows first at each of these values."""
    reader, query = board.reader, {"board": board.group, "score": {"$in": scores}, **board.among}
    best = await _best(reader, query, "score", keys(*BOARD), ("_id",))
    found = await reader.by_id(RUNS, (id for [id] in best.values()))
    return {run.score: run for run in found.values()}


async def has_rival(reader: Reader, group: str, entrant: str, *, without: Sequence[str]) -> bool:
    query = {"board": group, "entrant": {"$ne": entrant}, "_id": {"$nin": without}}
    return bool(await reader.find(RUNS, query, limit=1, hint=_BY_ENTRANT))


async def groups_ranked_in(reader: Reader, project: str) -> frozenset[str]:
    """The groups in which a project has a ranked run. It reads the index alone."""
    query = {"project": project, "board": {"$gt": ""}}
    return frozenset(await reader.distinct(RUNS, "board", query, hint=keys("project", "board")))


async def licenses_stated(reader: Reader) -> list[str]:
    query = {"license": {"$gt": ""}}
    return await reader.distinct(RUNS, "license", query, hint=_BY_LICENSE)


async def groups_with_license(reader: Reader, stated: str) -> frozenset[str]:
    query = {"license": stated, "board": {"$gt": ""}}
    return frozenset(await reader.distinct(RUNS, "board", query, hint=_BY_LICENSE))
