"""The step to storage format 5, in which totals are kept, and a group knows who leads it.

It works everything out from the runs, so it is safe to cut off and to repeat.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pymongo import ReplaceOne, errors

from kernelgraph.catalog.common.times import END_OF_TIME
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.totals import Kind, Shares, TotalKey, from_scratch
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, keys
from kernelgraph.db.migrations.upgrading import groups_in_turn
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.db.runs.runs import RECORD_UNTIL, RUNS


async def add_totals(connection: Connection) -> None:
    reader, shares = Reader(connection.majority), Shares()
    async for stored in groups_in_turn(reader):
        groups = await _completed(reader, stored)
        shares.add(groups)
        writes = [ReplaceOne({"_id": each.id}, GROUPS.dump(each)) for each in groups]
        await reader.database[GROUPS.name].bulk_write(writes, ordered=False)
    await _count(reader, RUNS, shares)
    await _count(reader, IMPLEMENTATIONS, shares)
    names = await _field_of_each(reader, PROJECTS, "name")
    for slug in names:
        shares[TotalKey(Kind.PROJECT, slug)]["references"] += 1
    totals = from_scratch(shares, names, await _field_of_each(reader, OPERATIONS, "family"))
    await reader.database[TOTALS.name].delete_many({})
    if totals:
        await reader.database[TOTALS.name].insert_many(map(TOTALS.dump, totals))
    with suppress(errors.OperationFailure):  # It is gone if this step was cut off after it.
        await reader.database[RUNS.name].drop_index(keys("source", "board"))


async def _completed(reader: Reader, groups: list[Group]) -> list[Group]:
    """MongoDB sums up each group's ranked runs by source, so that no run has to be fetched."""

    def where(condition: Bson, field: str | Bson) -> Bson:
        return {"$max": {"$cond": [condition, field, None]}}

    leaders = [group.leader for group in groups]
    counts_from = {"$ifNull": ["$counts_from", "$observed_at"]}  # It came with storage format 7.
    sums = {
        "runs": {"$sum": 1},
        "first": {"$min": "$entrant"},
        "last": {"$max": "$entrant"},
        "led_by": where({"$in": ["$_id", leaders]}, "$project"),
        "record_at": where({"$eq": [f"${RECORD_UNTIL}", END_OF_TIME]}, counts_from),
    }
    pipeline: list[Bson] = [
        {"$match": {"group": {"$in": [each.id for each in groups]}, "board": {"$exists": True}}},
        {"$group": {"_id": {"group": "$group", "source": "$source"}, **sums}},
    ]
    rows = defaultdict[str, list[Bson]](list)
    for row in await reader.aggregate(RUNS, pipeline):
        rows[row["_id"]["group"]].append(row)
    return [_with_sums(group, rows[group.id]) for group in groups]


def _with_sums(group: Group, rows: list[Bson]) -> Group:
    by_source = ((row["_id"].get("source"), row["runs"]) for row in rows)
    return replace(
        group,
        ranked_by_source=tuple(sorted(pair for pair in by_source if pair[0])),
        led_by=next((row["led_by"] for row in rows if row["led_by"]), None),
        contested=len({row[end] for row in rows for end in ("first", "last")}) > 1,
        record_at=next((row["record_at"] for row in rows if row["record_at"]), None),
    )


async def _count(reader: Reader, table: Table[Any], shares: Shares) -> None:
    """Adds a table's shares in the totals of projects and sources."""
    stands = {"$cond": [{"$or": ["$retraction", "$supersession"]}, 0, 1]} if table is RUNS else 0
    by = {kind.value: f"${kind}" for kind in (Kind.PROJECT, Kind.SOURCE)}
    sums = {"_id": by, "references": {"$sum": 1}, "runs": {"$sum": stands}}
    for row in await reader.aggregate(table, [{"$group": sums}]):
        for kind, key in row.pop("_id").items():
            if key:
                shares[TotalKey(Kind(kind), key)].update(row)


async def _field_of_each(reader: Reader, table: Table[Any], field: str) -> dict[str, str]:
    rows = await reader.aggregate(table, [{"$project": {field: 1}}])
    return {row["_id"]: row[field] for row in rows if field in row}
