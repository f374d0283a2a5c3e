"""The collections of what a run names, but for its implementation and its code."""

from collections.abc import Collection

from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.sources import Source
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

ENVIRONMENTS = Table("environments", Environment)


async def gpus(reader: Reader) -> list[str]:
    return sorted(await reader.distinct(ENVIRONMENTS, "gpu", {}))


async def page_of_environments(reader: Reader, span: Span) -> list[Environment]:
    return await reader.page(ENVIRONMENTS, {}, keys("_id"), span)


OPERATIONS = Table("operations", Operation, [index("slug"), index("aliases")])


async def operations_going_by(write: Write, names: Collection[str]) -> list[Operation]:
    """Those that have one of these names as their slug or as an alias."""
    wanted = {"$in": list(names)}
    return await write.find(OPERATIONS, {"$or": [{"slug": wanted}, {"aliases": wanted}]})


PROTOCOLS = Table("protocols", Protocol)


SOURCES = Table("sources", Source)


WORKLOADS = Table("workloads", Workload, [index("operation", "suite", "_id")])


async def suites(reader: Reader, operations: Collection[str]) -> list[Workload]:
    query = {"operation": {"$in": list(operations)}, "suite": True}
    return await reader.find(WORKLOADS, query, sort=keys("_id"))
