"""Creates the collections and indexes that a database lacks."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pymongo import IndexModel, errors

from kernelgraph.db.engine.client import Database
from kernelgraph.db.engine.table import ZSTD, Table

_REFUSED_BY_ATLAS = 8000


async def create_missing(database: Database, tables: Sequence[Table[Any]]) -> None:
    existing = await database.list_collection_names()

    async def create(table: Table[Any]) -> None:
        exists = table.name in existing
        if not (exists or (table.compressed and await create_compressed(database, table.name))):
            await database.create_collection(table.name, check_exists=False)
        await create_indexes(database, table.name, (each.document for each in table.indexes))

    await asyncio.gather(*map(create, tables))


async def create_compressed(database: Database, name: str) -> bool:
    """Gives False, and creates nothing, where the host does not let a client choose."""
    try:
        await database.create_collection(name, check_exists=False, **ZSTD)
    except errors.OperationFailure as error:
        if error.code != _REFUSED_BY_ATLAS:
            raise
        return False
    return True


async def is_compressed(database: Database, name: str) -> bool:
    return ZSTD.keys() <= (await database[name].options()).keys()


async def create_indexes(
    database: Database, name: str, indexes: Iterable[Mapping[str, Any]]
) -> None:
    """An index is compressed only if its collection is, which shows that the host allows it."""
    left_out = {"key", "v", *(() if await is_compressed(database, name) else ZSTD)}
    models = [
        IndexModel(list(each["key"].items()), **{key: each[key] for key in each.keys() - left_out})
        for each in indexes
    ]
    if models:
        await database[name].create_indexes(models)
