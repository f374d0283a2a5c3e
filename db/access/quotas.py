"""The collection of what each holder has stored today, and the measure of a write."""

from typing import Any

import bson

from kernelgraph.catalog.access.quotas import Usage
from kernelgraph.db.engine import log
from kernelgraph.db.engine.pacing import paced
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.write import Changes

USAGE = Table("usage", Usage)


async def bytes_added(changes: Changes) -> int:
    """The size of a write's new records and events, and of what its other records grow by."""
    added = 0
    for table, records in list(changes.records.items()):
        old = await changes.before(table, records.keys() - changes.created[table])
        async for id, record in paced(records.items()):
            added += max(0, _size(table, record) - (_size(table, old[id]) if id in old else 0))
    async for event in paced(changes.events):
        added += _size(log.EVENTS, log.LogEntry(changes.version, changes.at, changes.actor, event))
    return added


def _size(table: Table[Any], record: object) -> int:
    return len(bson.encode(table.dump(record)))
