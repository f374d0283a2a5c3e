"""The comparison groups' collection, and its queries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from catalog.groups import Group
from db.engine.changes import Changes
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.spans import Span
from db.engine.table import Table, index, keys

GROUPS = Table(
    "groups",
    Group,
    [index("comparison_key"), index("operation"), index("workload"), index("environment", "_id")],
)
BY_OPERATION = GROUPS.cache_key("groups_of_operation", lambda group: group.operation)


async def with_key(reader: Reader, comparison_key: str) -> Group | None:
    return await reader.first(GROUPS, {"comparison_key": comparison_key})


async def of_workloads(changes: Changes, workloads: Collection[str]) -> list[Group]:
    return await changes.find(GROUPS, {"workload": {"$in": list(workloads)}})


def selected(allowed: Mapping[str, Collection[str]]) -> Document:
    wanted = {name: {"$in": list(values)} for name, values in allowed.items()}
    return {**wanted, "ranked_count": {"$gt": 0}}


async def page(reader: Reader, query: Document, span: Span) -> list[Group]:
    return await reader.page(GROUPS, query, keys("_id"), span)


async def ranked_by_operation(reader: Reader, operations: Sequence[str]) -> dict[str, list[Group]]:
    """Each operation's groups that have a ranked run, the most contested first."""
    query = {"operation": {"$in": operations}, "ranked_count": {"$gt": 0}}
    found: dict[str, list[Group]] = {operation: [] for operation in operations}
    for group in sorted(await reader.find(GROUPS, query), key=lambda g: (-g.ranked_count, g.id)):
        found[group.operation or ""].append(group)
    return found


@dataclass(frozen=True)
class Coverage:
    product: str
    runs: int
    operations: int


async def coverage(reader: Reader) -> list[Coverage]:
    """Sums the groups' counters for each GPU, so it reads no run."""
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
