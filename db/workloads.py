"""The workloads' collection, and its queries."""

from collections.abc import Collection

from catalog.workloads import Workload
from db.engine.reader import Reader
from db.engine.table import Table, index, keys

WORKLOADS = Table("workloads", Workload, [index("operation", "suite", "_id")])


async def suites(reader: Reader, operations: Collection[str]) -> list[Workload]:
    query = {"operation": {"$in": list(operations)}, "suite": True}
    return await reader.find(WORKLOADS, query, sort=keys("_id"))
