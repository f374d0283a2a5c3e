"""Reads that rank a part of a group again, or look across groups."""

from dataclasses import dataclass
from datetime import datetime

from catalog import licenses
from catalog.filters import Selection, StandingsFilter
from catalog.manifests import RunStatus
from catalog.ranking import Ladder
from catalog.runs import Run
from db import boards, lookups
from db.client import Document
from db.reader import Reader
from db.tables import BOARD, GROUPS, NEWEST, RECORDS, RUNS, Sort, keys

_RANKED = {"$exists": True}


async def board(reader: Reader, group: str, by: StandingsFilter) -> boards.Board:
    among: Document = {}
    if by.as_of:
        among["observed_at"] = {"$lte": by.as_of}
    if by.minimum_evidence:
        among["evidence"] = {"$gte": int(by.minimum_evidence)}
    if by.source_available is not None:
        among["source_available"] = by.source_available
    if by.license is not None:
        stated = await reader.distinct(RUNS, "license", {"board": group}, hint=keys(*BOARD))
        among["license"] = {"$in": [each for each in stated if licenses.allows(each, by.license)]}
    if by.best_per_project:
        best = await _best(reader, {"board": group, **among}, "entrant", keys(*BOARD))
        among = {"_id": {"$in": [id for id, _ in best.values()]}}
    ladder = (await boards.ladders(reader, [group], among)).get(group)
    return boards.Board(reader, group, ladder or Ladder([], native=False), among)


async def best_by_group(reader: Reader, implementation: str) -> dict[str, tuple[str, float]]:
    """The id and score of an implementation's best run in each group where it ranks."""
    query = {"implementation": implementation, "board": _RANKED}
    return await _best(reader, query, "board", keys("implementation", *NEWEST))


async def _best(
    reader: Reader, query: Document, field: str, index: Sort
) -> dict[str, tuple[str, float]]:
    top = {"$top": {"sortBy": {"score": 1, "order": 1}, "output": ["$_id", "$score"]}}
    pipeline: list[Document] = [{"$match": query}, {"$group": {"_id": f"${field}", "top": top}}]
    rows = await reader.aggregate(RUNS, pipeline, hint=index)
    return {row["_id"]: (row["top"][0], row["top"][1]) for row in rows}


async def firsts(reader: Reader, group: str, scores: list[float]) -> dict[float, Run]:
    """The run that a leaderboard shows first at each of these values."""
    best = await _best(reader, {"board": group, "score": {"$in": scores}}, "score", keys(*BOARD))
    found = await reader.by_id(RUNS, (id for id, _ in best.values()))
    return {run.score: run for run in found.values()}


async def has_rival(reader: Reader, group: str, entrant: str) -> bool:
    query = {"board": group, "entrant": {"$ne": entrant}}
    return bool(await reader.find(RUNS, query, limit=1, hint=keys("board", "entrant")))


async def groups_entered(reader: Reader, field: str, value: str) -> frozenset[str]:
    """Where a project or a source has a ranked run. The index gives one key for each group."""
    query = {field: value, "board": {"$gt": ""}}
    return frozenset(await reader.distinct(RUNS, "board", query, hint=keys(field, "board")))


def _records(selection: Selection) -> tuple[Document, Sort]:
    query, index = lookups.selected(selection)
    if "group" in query:
        index = keys("group", "reign.until")
    elif not query.keys() & {"implementation", "project", "operation"}:
        index = keys(*[name for name in ("source", "gpu") if name in query][:1], *RECORDS)
    if query.get("status", RunStatus.PASSED) != RunStatus.PASSED:
        query["observed_at"] = {"$in": []}  # only a run that passed can be a record
    return {**query, "reign.until": {"$exists": True, "$gte": datetime.min}}, index  # noqa: DTZ901


async def records(
    reader: Reader,
    selection: Selection,
    after: tuple[datetime, str] | None,
    limit: int,
    *,
    oldest_first: bool,
) -> list[Run]:
    query, index = _records(selection)
    if after:
        query = lookups.past(query, *after, "$gt" if oldest_first else "$lt")
    sort = keys("observed_at", "_id") if oldest_first else keys(*NEWEST)
    return await reader.find(RUNS, query, sort=sort, limit=limit, hint=index)


async def count_records(reader: Reader, selection: Selection) -> int:
    query, index = _records(selection)
    return await reader.count(RUNS, query, hint=index)


@dataclass(frozen=True)
class Coverage:
    product: str
    runs: int
    operations: int


async def coverage(reader: Reader) -> list[Coverage]:
    """From the groups' counters, so that it reads no run."""
    known = {"$cond": [{"$ifNull": ["$_id.operation", False]}, 1, 0]}
    rows = await reader.aggregate(
        GROUPS,
        [
            {"$match": {"run_count": {"$gt": 0}}},
            {
                "$group": {
                    "_id": {"gpu": "$gpu", "operation": "$operation"},
                    "runs": {"$sum": "$run_count"},
                }
            },
            {"$group": {"_id": "$_id.gpu", "runs": {"$sum": "$runs"}, "known": {"$sum": known}}},
            {"$sort": {"runs": -1, "_id": 1}},
        ],
    )
    return [Coverage(row["_id"], row["runs"], row["known"]) for row in rows]
