"""The part of the step to storage format 7 that reads the licences which stored code declares."""

from kernelgraph.catalog.runs import source_licenses
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS, TEXT_LICENSES


async def read_licenses(connection: Connection) -> None:
    reader = Reader(connection.majority)
    tagged = {"text": {"$regex": "SPDX-License-Identifier", "$options": "i"}}
    async for stored in reader.stream_bson(SOURCE_TEXTS, tagged):
        for each in stored:
            if found := source_licenses.license_of(SourceText(id=each["_id"], text=each["text"])):
                await _hand_on(reader, found)


async def _hand_on(reader: Reader, found: source_licenses.TextLicense) -> None:
    database, licensed = reader.database, {"$set": {"license": found.license}}
    await database[TEXT_LICENSES.name].update_one({"_id": found.id}, licensed, upsert=True)
    lacking = {"content_digest": found.id, "license": None}
    async for stored in reader.stream_bson(IMPLEMENTATIONS, lacking):
        ids = {"$in": [each["_id"] for each in stored]}
        # The runs come first, so a step that is cut off finds their implementations again.
        await database[RUNS.name].update_many({"implementation": ids}, licensed)
        await database[IMPLEMENTATIONS.name].update_many({"_id": ids}, licensed)
