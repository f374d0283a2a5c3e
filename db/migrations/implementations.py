"""The steps to storage formats 4 and 6, which index implementations by name and by code."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError
from pymongo import UpdateOne

from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS, content_digest_field, name_field


async def add_names(connection: Connection) -> None:
    await _add(connection, "name", name_field)


async def add_content_digests(connection: Connection) -> None:
    await _add(connection, "content_digest", content_digest_field)


async def _add(
    connection: Connection, name: str, field_of: Callable[[Implementation], Bson]
) -> None:
    reader = Reader(connection.majority)
    async for stored in reader.stream_bson(IMPLEMENTATIONS, {name: {"$exists": False}}):
        updates = []
        for bson in stored:
            # A damaged document must not stop the upgrade. `verify` reports it.
            with suppress(ValidationError, ValueError, KeyError):
                if field := field_of(IMPLEMENTATIONS.load(bson)):
                    updates.append(UpdateOne({"_id": bson["_id"]}, {"$set": field}))
        if updates:
            await reader.database[IMPLEMENTATIONS.name].bulk_write(updates, ordered=False)
