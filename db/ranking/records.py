"""Queries for records: the runs that were once the best of their group."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import chain

from kernelgraph.catalog.common.times import END_OF_TIME, START_OF_TIME
from kernelgraph.catalog.ranking.records import Contender
from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.catalog.runs.manifests.run import RunStatus
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Sort, keys
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.ranking.groups import GROUPS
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

_RECORDS_AT_ONCE = 100
_MOST_TIED = 32  # So many runs are read of one value, or of one commit.
_OF_CONTENDER = dict.fromkeys(
    ("group", "score", "counts_from", "project", "implementation", "series", "position"), 1
)


def _selected_records(selection: Selection, order: tuple[str, ...]) -> tuple[Bson, Sort]:
    query, index = selected_in(selection, order)
    if "group" in query:
        index = keys("group", RECORD_UNTIL)
    elif not query.keys() & {"implementation", "project", "operation", "commit.sha"}:
        leading = [name for name in ("source", "gpu") if name in query][:1]
        index = keys(*leading, *PUBLISHED_RECORDS if order == PUBLISHED else RECORDS)
    # MongoDB filters within an index only if the query names the index's first field.
    query.setdefault(order[0].lstrip("-"), {"$lte": END_OF_TIME})
    if query.get("status", RunStatus.PASSED) != RunStatus.PASSED:
        query["observed_at"] = {"$in": []}  # Only a run that passed can be a record.
    return {**query, RECORD_UNTIL: {"$exists": True, "$gte": START_OF_TIME}}, index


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
    reader: Reader, records: Sequence[Run], *, without: Mapping[str, Sequence[str]]
) -> list[Run]:
    """The runs that may become records once these are withdrawn. `without` has ids by group.

    They came while one of these stood, and each was better than the others that came before it.
    """
    ids: list[str] = []
    for start in range(0, len(records), _RECORDS_AT_ONCE):
        some = records[start : start + _RECORDS_AT_ONCE]
        during = [
            {
                "group": run.group,
                "board": run.group,
                "counts_from": {"$gte": run.counts_from, "$lte": run.record_span.until},
            }
            for run in some
            if run.record_span
        ]
        gone = [id for group in {run.group for run in some} for id in without[group]]
        ids += await best_so_far(reader, {"$or": during, "_id": {"$nin": gone}})
    return list((await reader.by_id(RUNS, ids)).values())


async def contenders_around(
    reader: Reader, groups: Collection[str], legs: Collection[str], since: datetime
) -> list[tuple[str, Contender]]:
    """What stood in these groups just before a time, and all that came later, each with its group.

    `legs` are those of the groups that are on a main branch.
    """
    earlier, shown = {"counts_from": {"$lt": since}}, {"$project": _OF_CONTENDER}
    plain = Span(_MOST_TIED).stages(earlier | {"series": None}, keys("score", "order"))
    newest = Span(_MOST_TIED).stages(earlier, keys("-position", "-_id"))
    stood = [
        *(await reader.for_each(GROUPS, groups, RUNS, "board", [*plain, shown])).values(),
        *(await reader.for_each(LEGS, legs, RUNS, "series", [*newest, shown])).values(),
    ]
    later = {"group": {"$in": list(groups)}, "counts_from": {"$gte": since}}
    came = await reader.aggregate(RUNS, [{"$match": later}, shown], hint=keys("group", *BY_TIME))
    found = []
    async for row in time_share.over(chain(came, *stood)):
        leg = next((id for id in row.get("series", ()) if id in legs), None)
        if row.get("score") and (leg or "series" not in row):
            who, at = row.get("project") or row["implementation"], row.get("position", "")
            run = Contender(row["score"], row["counts_from"], row["_id"], who, leg, at)
            found.append((row["group"], run))
    return found


async def best_so_far(reader: Reader, query: Bson) -> list[str]:
    """Of some runs, the ids of those that beat all earlier ones of their group, oldest first."""
    best_before = {"$min": "$score", "window": {"documents": ["unbounded", -1]}}
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": query},
            {"$project": {"group": 1, "counts_from": 1, "score": 1}},
            {
                "$setWindowFields": {
                    "partitionBy": "$group",
                    "sortBy": {"counts_from": 1, "score": 1, "_id": 1},
                    "output": {"best_before": best_before},
                }
            },
            {"$match": {"$expr": {"$lt": ["$score", {"$ifNull": ["$best_before", math.inf]}]}}},
        ],
        hint=keys("group", *BY_TIME),
    )
    return [row["_id"] for row in rows]
