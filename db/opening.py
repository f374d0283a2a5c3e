"""Opens a database, and creates or upgrades it first."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pymongo import errors

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.db.engine.client import Connection, explained
from kernelgraph.db.engine.copies import COPIES
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.transaction import Upkeep
from kernelgraph.db.migrations import upgrade


@asynccontextmanager
async def connect(
    url: str, suffix: str, tables: Sequence[Table[Any]], upkeep: Upkeep
) -> AsyncIterator[Store]:
    """`suffix` is added to the database's name."""
    connection = Connection(url, suffix)
    try:
        try:
            await connection.check()
            found = await upgrade.prepare(connection, [*tables, EVENTS, COPIES])
        except errors.PyMongoError as error:
            raise explained(error) or Unavailable(f"Cannot open the database: {error}") from None
        yield Store(connection, found["secret"], upkeep)
    finally:
        connection.close()
