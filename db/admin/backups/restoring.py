"""Fills an empty database from a backup. Until that is done, nothing else can open it."""

import os
from collections.abc import Iterator
from typing import IO

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS
from pymongo import errors

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.db.admin.backups.file import Changed, Copied, Dropped, End, Part, parts_of
from kernelgraph.db.admin.backups.taking import collections_of
from kernelgraph.db.engine.client import Connection, Database
from kernelgraph.db.engine.compression import create_compressed, create_indexes
from kernelgraph.db.engine.table import FORMAT, META
from kernelgraph.db.migrations import upgrade

_DUPLICATE_KEY = 11000
_NOT_THE_LOCK = {"_id": {"$ne": upgrade.LOCK["_id"]}}


async def restore(connection: Connection, file: IO[bytes], show: ShowProgress = unshown) -> End:
    """It does not upgrade what it restores, so the release that stored it can still open it."""
    database, size = connection.majority, os.fstat(file.fileno()).st_size

    def parts(doing: str) -> Iterator[Part]:
        for part in parts_of(file):
            show(doing, file.tell() / size)
            yield part

    await _refuse_to_overwrite(database)
    [end] = (part for part in parts("Checking the backup") if isinstance(part, End))
    async with upgrade.lock(database):
        await _refuse_to_overwrite(database)  # Another process may have had the lock first.
        await _begin(database, end)
        for part in parts("Restoring"):
            if isinstance(part, Copied):
                await _insert(database, part)
        for part in parts("Adding the writes made during the backup"):
            if isinstance(part, Dropped):
                await database[part.collection].delete_many({"_id": {"$in": part.ids}})
            elif isinstance(part, Changed):
                await _insert(database, part)
        await _build_indexes(database, end, show)
        await database[META].replace_one(FORMAT, end.format)
    return end


async def _refuse_to_overwrite(database: Database) -> None:
    if await database[META].find_one(upgrade.HALF_RESTORED):
        return
    for name in await collections_of(database):
        if await database[name].find_one(_NOT_THE_LOCK):
            raise ExpectedError(
                f"The database '{database.name}' is in use or has been, and a restore overwrites "
                "nothing. Set KERNELGRAPH_DATA_DIR to a new folder, or name a new database in "
                "KERNELGRAPH_MONGO_URL."
            )


async def _begin(database: Database, end: End) -> None:
    """Shuts others out, and makes each collection anew, since a restore may have been cut off."""
    await database[META].replace_one(FORMAT, upgrade.HALF_RESTORED, upsert=True)
    await database[META].delete_many({"_id": {"$nin": [FORMAT["_id"], upgrade.LOCK["_id"]]}})
    for name in await collections_of(database):
        if name != META:
            await database.drop_collection(name)
    for name in end.indexes.keys() - {META}:
        if not (name in end.compressed and await create_compressed(database, name)):
            await database.create_collection(name)


async def _insert(database: Database, part: Copied | Changed) -> None:
    documents = bson.decode_all(part.documents, DEFAULT_RAW_BSON_OPTIONS)
    try:
        await database[part.collection].insert_many(documents, ordered=False)
    except errors.BulkWriteError as error:
        # The copy meets a document twice if that is deleted and made again. Its change follows.
        codes = {each["code"] for each in error.details["writeErrors"]}
        if codes != {_DUPLICATE_KEY} or error.details["writeConcernErrors"]:
            raise


async def _build_indexes(database: Database, end: End, show: ShowProgress) -> None:
    for done, (name, indexes) in enumerate(end.indexes.items()):
        show(f"Indexing {name}", done / len(end.indexes))
        await create_indexes(database, name, indexes)
