"""Queries that rank a part of a group again, or look across the boards of many groups."""

from catalog.filters import StandingsFilter
from catalog.ranking import Ladder
from catalog.runs import Run
from db import boards
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.table import Sort, keys
from db.runs import BOARD, NEWEST, RUNS

_RANKED = {"$exists": True}


async def licenses_on(reader: Reader, group: str) -> list[str]:
    """The distinct licence expressions of a group's ranked runs."""
    return await reader.distinct(RUNS, "license", {"board": group}, hint=keys(*BOARD))


async def board(
    reader: Reader, group: str, by: StandingsFilter, licenses: list[str] | None
) -> boards.Board:
    """`licenses` are the expressions that meet `by.license`, where that is given."""
    among: Document = {}
    if by.as_of:
        among["observed_at"] = {"$lte": by.as_of}
    if by.minimum_evidence:
        among["evidence"] = {"$gte": int(by.minimum_evidence)}
    if by.source_available is not None:
        among["source_available"] = by.source_available
    if licenses is not None:
        among["license"] = {"$in": licenses}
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


async def first_at_scores(reader: Reader, group: str, scores: list[float]) -> dict[float, Run]:
    """The run that a leaderboard shows first at each of these values."""
    best = await _best(reader, {"board": group, "score": {"$in": scores}}, "score", keys(*BOARD))
    found = await reader.by_id(RUNS, (id for id, _ in best.values()))
    return {run.score: run for run in found.values()}


async def has_rival(reader: Reader, group: str, entrant: str) -> bool:
    query = {"board": group, "entrant": {"$ne": entrant}}
    return bool(await reader.find(RUNS, query, limit=1, hint=keys("board", "entrant")))


async def groups_ranked_in(reader: Reader, field: str, value: str) -> frozenset[str]:
    """The groups in which a project or a source has a ranked run. It reads the index alone."""
    query = {field: value, "board": {"$gt": ""}}
    return frozenset(await reader.distinct(RUNS, "board", query, hint=keys(field, "board")))
