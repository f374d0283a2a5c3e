"""The collection of what each holder has stored today, and the measure of a write."""

from typing import Any

import bson

from kernelgraph.catalog.access.quotas import Usage
from kernelgraph.db.engine import log, time_share
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.write import Write

USAGE = Table("usage", Usage)


async def bytes_added(write: Write) -> int:
    """The size of a write's new documents and events, and of what its other documents grow by."""
    added = 0
    for table, documents in list(write.documents.items()):
        old = await write.before(table, documents.keys() - write.created[table])
        async for id, document in time_share.over(documents.items()):
            added += max(0, _size(table, document) - (_size(table, old[id]) if id in old else 0))
    async for event in time_share.over(write.events):
        added += _size(log.EVENTS, log.LogEntry(write.version, write.at, write.actor, event))
    return added


def _size(table: Table[Any], document: object) -> int:
    return len(bson.encode(table.dump(document)))
