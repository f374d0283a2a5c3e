"""Queries for records: the runs that were once the best of their group."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime

from kernelgraph.catalog.common.times import END_OF_TIME
from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.catalog.runs.manifests.run import RunStatus
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Sort, keys
from kernelgraph.db.runs.runs import (
    BY_TIME,
    NEWEST,
    PUBLISHED,
    PUBLISHED_RECORDS,
    RECORD_UNTIL,
    RECORDS,
    RUNS,
    selected_in,
)


def _selected_records(selection: Selection, order: tuple[str, ...]) -> tuple[Bson, Sort]:
    query, index = selected_in(selection, order)
    if "group" in query:
        index = keys("group", RECORD_UNTIL)
    elif not query.keys() & {"implementation", "project", "operation"}:
        leading = [name for name in ("source", "gpu") if name in query][:1]
        index = keys(*leading, *PUBLISHED_RECORDS if order == PUBLISHED else RECORDS)
    # MongoDB filters within an index only if the query names the index's first field.
    query.setdefault(order[0].lstrip("-"), {"$lte": END_OF_TIME})
    if query.get("status", RunStatus.PASSED) != RunStatus.PASSED:
        query["observed_at"] = {"$in": []}  # Only a run that passed can be a record.
    return {**query, RECORD_UNTIL: {"$exists": True, "$gte": datetime.min}}, index  # noqa: DTZ901


async def page(
    reader: Reader, selection: Selection, order: tuple[str, ...], span: Span
) -> list[Run]:
    query, index = _selected_records(selection, order)
    return await reader.page(RUNS, query, keys(*order), span, hint=index)


async def count(reader: Reader, selection: Selection) -> int:
    query, index = _selected_records(selection, NEWEST)
    return await reader.count(RUNS, query, hint=index)


async def standing_since(reader: Reader, groups: Collection[str], since: datetime) -> list[Run]:
    """The records of these groups that still stood at `since`, or were set after it."""
    query = {"group": {"$in": list(groups)}, RECORD_UNTIL: {"$exists": True, "$gte": since}}
    return await reader.find(RUNS, query, hint=keys("group", RECORD_UNTIL))


async def candidates_to_replace(
    reader: Reader, record: Run, until: datetime, *, without: Sequence[str]
) -> list[Run]:
    """The runs that may become records once `record` is withdrawn.

    They came while it stood, and each was better than the others that came before it.
    """
    during = {
        "group": record.group,
        "board": record.group,
        "counts_from": {"$gte": record.counts_from, "$lte": until},
        "_id": {"$nin": without},
    }
    return list((await reader.by_id(RUNS, await best_so_far(reader, during))).values())


async def best_so_far(reader: Reader, query: Bson) -> list[str]:
    """Of some runs of one group, the ids of those that beat all the earlier ones, oldest first."""
    best_before = {"$min": "$score", "window": {"documents": ["unbounded", -1]}}
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": query},
            {"$project": {"counts_from": 1, "score": 1}},
            {
                "$setWindowFields": {
                    "sortBy": {"counts_from": 1, "score": 1, "_id": 1},
                    "output": {"best_before": best_before},
                }
            },
            {"$match": {"$expr": {"$lt": ["$score", {"$ifNull": ["$best_before", math.inf]}]}}},
        ],
        hint=keys("group", *BY_TIME),
    )
    return [row["_id"] for row in rows]
