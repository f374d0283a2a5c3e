"""Creates collections and indexes with the stronger compressor, where the host allows that."""

from collections.abc import Iterable, Mapping
from typing import Any

from pymongo import IndexModel, errors

from kernelgraph.db.engine.client import Bson, Database

# Digests are hexadecimal, which zstd halves and MongoDB's usual compressor leaves as it is.
ZSTD: Bson = {"storageEngine": {"wiredTiger": {"configString": "block_compressor=zstd"}}}
_REFUSED_BY_ATLAS = 8000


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
