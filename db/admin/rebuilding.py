"""Stores all that is derived, as today's code works it out. An upgrade ends with this.

It needs the database to itself. It starts from the facts alone, so it is safe to repeat.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from pymongo import UpdateOne

from kernelgraph.catalog.common.events import Event, WriteBegan
from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.ranking.groups import LeaderChanged
from kernelgraph.catalog.runs.source_licenses import license_of
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.admin.derivation import Derivation
from kernelgraph.db.admin.findings import Difference, Finding
from kernelgraph.db.engine.abandoned import AbandonedTransactions
from kernelgraph.db.engine.client import Bson, Connection, Session
from kernelgraph.db.engine.compression import create_indexes
from kernelgraph.db.engine.copies import COPIES
from kernelgraph.db.engine.log import EVENTS, CacheHints, LogEntry
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import COUNTERS, META, Table, keys
from kernelgraph.db.engine.view import View
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.migrations.fence import ACTOR
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import BY_COMMIT, IN_SERIES, REFERENCES, RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS, TEXT_LICENSES

# `Derivation.the_rest` covers the first two. The others are large, and hold nothing derived.
_APART = (RUNS, GROUPS, EVENTS, SOURCE_TEXTS, COPIES)
_READ_BY = (keys(*IN_SERIES), keys(*BY_COMMIT))


async def rebuild(
    connection: Connection, tables: Sequence[Table[Any]], show: ShowProgress = unshown
) -> None:
    reader = Reader(connection.majority)
    # The other indexes are quicker to build once the runs have changed.
    indexes = (each.document for each in RUNS.indexes)
    needed = (each for each in indexes if list(each["key"].items()) in _READ_BY)
    await create_indexes(reader.database, RUNS.name, needed)

    def show_pass(doing: str, share: float) -> None:
        show(f"Pass {number} of 3, {doing.lower()}", share)

    number, derivation = 1, Derivation(view := View(reader, show_pass))
    for table in dict.fromkeys([*REFERENCES, *tables]):
        if table not in _APART:
            await _store(connection, derivation.documents(table))
    await _read_licenses(reader)
    number = 2
    await _store(connection, Derivation(view).history())
    number = 3
    await _store(connection, derivation.the_rest())


async def _store(connection: Connection, found: AsyncIterator[list[Finding]]) -> None:
    """Damage must not stop an upgrade, so it is left for `verify` to report."""
    async for findings in found:
        updates, led_anew = defaultdict(list), []
        for each in findings:
            if isinstance(each, Difference) and each.table is GROUPS and "leader" in each.expected:
                led_anew.append(each)
            elif isinstance(each, Difference):
                updates[each.table.name].append(_update(each))
        for name, batch in updates.items():
            await connection.majority[name].bulk_write(batch, ordered=False)
        if led_anew:
            abandoned = AbandonedTransactions(connection)
            await connection.transact(partial(_store_leaders, connection, abandoned, led_anew))


def _update(difference: Difference, **more: object) -> UpdateOne:
    fields = difference.expected | more
    update: Bson = {
        "$set": {key: value for key, value in fields.items() if value is not None},
        "$unset": {key: "" for key, value in fields.items() if value is None},
    }
    if difference.table is SERIES and fields.keys() & {"legs", "run_count"}:
        # All of the series is then searched for changes again, none of which is news.
        update["$set"] |= {"stale.position": "", "stale.since": now(), "stale.latest": now()}
        update["$set"].pop("version", None)
        update["$inc"] = {"version": 1}
    return UpdateOne({"_id": difference.id}, update, upsert=difference.found is None)


async def _store_leaders(
    connection: Connection,
    abandoned: AbandonedTransactions,
    groups: list[Difference],
    session: Session,
) -> None:
    """A subscriber who resumes after the upgrade hears of each new leader, and only once."""
    database, at = connection.majority, now()
    events: list[Event] = [WriteBegan()]
    for each in groups:
        previous = each.found["leader"] if each.found else None
        events.append(
            LeaderChanged(group=each.id, leader=each.expected["leader"], previous=previous)
        )
    async with abandoned.ended_on_conflict():
        counters = await database[META].find_one_and_update(
            COUNTERS, {"$inc": {"events": len(events)}}, session=session
        )
    first = counters["events"] + 1
    # No process has a cache of this database yet, so the hints are empty.
    entries = [
        EVENTS.dump(LogEntry(id, at, ACTOR, event, CacheHints() if id == first else None))
        for id, event in enumerate(events, first)
    ]
    await database[EVENTS.name].insert_many(entries, session=session)
    updates = [_update(each, version=first) for each in groups]
    await database[GROUPS.name].bulk_write(updates, session=session)


async def _read_licenses(reader: Reader) -> None:
    """Gives an implementation that has no licence the one that its code declares."""
    database = reader.database
    tagged = {"text": {"$regex": "SPDX-License-Identifier", "$options": "i"}}
    async for chunk in reader.stream_bson(SOURCE_TEXTS, tagged):
        texts = (SourceText(id=each["_id"], text=each["text"]) for each in chunk)
        for found in filter(None, map(license_of, texts)):
            licensed = {"$set": {"license": found.license}}
            await database[TEXT_LICENSES.name].update_one({"_id": found.id}, licensed, upsert=True)
            lacking = {"content_digest": found.id, "license": None}
            await database[IMPLEMENTATIONS.name].update_many(lacking, licensed)
