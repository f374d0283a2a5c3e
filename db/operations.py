"""The operations' collection, and its queries."""

from collections.abc import Collection

from catalog.operations import Operation
from db.engine.changes import Changes
from db.engine.table import Table, index

OPERATIONS = Table("operations", Operation, [index("slug"), index("aliases")])


async def going_by(changes: Changes, names: Collection[str]) -> list[Operation]:
    """Those that have one of these names as their slug or as an alias."""
    wanted = {"$in": list(names)}
    return await changes.find(OPERATIONS, {"$or": [{"slug": wanted}, {"aliases": wanted}]})
