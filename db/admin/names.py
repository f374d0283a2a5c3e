"""The step to storage format 4, in which an implementation can be found by its name."""

from contextlib import suppress

from pydantic import ValidationError
from pymongo import UpdateOne

from db.engine.client import Connection
from db.engine.reader import Reader
from db.implementations import IMPLEMENTATIONS, name_field


async def add_names(connection: Connection) -> None:
    reader = Reader(connection.majority)
    async for documents in reader.documents(IMPLEMENTATIONS, {"name": {"$exists": False}}):
        updates = []
        for document in documents:
            # A damaged record must not stop the upgrade. `verify` reports it.
            with suppress(ValidationError, ValueError, KeyError):
                field = name_field(IMPLEMENTATIONS.load(document))
                updates.append(UpdateOne({"_id": document["_id"]}, {"$set": field}))
        if updates:
            await reader.database[IMPLEMENTATIONS.name].bulk_write(updates, ordered=False)
