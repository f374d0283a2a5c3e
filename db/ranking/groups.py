"""The comparison groups' collection, and its queries."""

from collections.abc import Collection, Iterable, Sequence

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

MOST_RANKED, NEWEST_RECORD = ("-ranked_count", "_id"), ("-record_at", "_id")

GROUPS = Table(
    "groups",
    Group,
    [
        index("comparison_key"),
        index("operation"),
        index("workload"),
        index("environment", "_id"),
        index(*NEWEST_RECORD),
        *(index(*by, *MOST_RANKED) for by in ([], ["gpu"], ["led_by"], ["sources"])),
    ],
    computed=lambda group: {"sources": [slug for slug, _ in group.ranked_by_source]},
)
BY_OPERATION = GROUPS.cache_key("groups_of_operation", lambda group: group.operation)


async def with_key(reader: Reader, comparison_key: str) -> Group | None:
    return await reader.first(GROUPS, {"comparison_key": comparison_key})


async def gpus_of(reader: Reader, ids: Collection[str]) -> list[str]:
    return sorted(await reader.distinct(GROUPS, "gpu", {"_id": {"$in": list(ids)}}))


async def of_workloads(write: Write, workloads: Collection[str]) -> list[Group]:
    return await write.find(GROUPS, {"workload": {"$in": list(workloads)}})


async def of_operations(write: Write, operations: Collection[str]) -> list[Group]:
    return await write.find(GROUPS, {"operation": {"$in": list(operations)}})


def selected(
    allowed: Iterable[tuple[str, Collection[str]]], fewest_ranked: int, not_led_by: str | None
) -> Bson:
    wanted: Bson = {name: {"$in": list(values)} for name, values in allowed}
    if not_led_by is not None:
        wanted.setdefault("led_by", {})["$ne"] = not_led_by
    return {**wanted, "ranked_count": {"$gte": fewest_ranked}}


async def page_ids(reader: Reader, query: Bson, order: Sequence[str], span: Span) -> list[str]:
    pipeline = [*span.stages(query, keys(*order)), {"$project": {"_id": 1}}]
    return [row["_id"] for row in await reader.aggregate(GROUPS, pipeline)]


async def ranked_by_operation(reader: Reader, operations: Sequence[str]) -> dict[str, list[Group]]:
    """Each operation's groups that have a ranked run, the largest first."""
    query = {"operation": {"$in": operations}, "ranked_count": {"$gt": 0}}
    found: dict[str, list[Group]] = {operation: [] for operation in operations}
    for group in sorted(await reader.find(GROUPS, query), key=lambda g: (-g.ranked_count, g.id)):
        found[group.operation or ""].append(group)
    return found
