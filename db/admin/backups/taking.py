"""Copies a whole database while writes go on. It takes no lock, and holds no long snapshot.

The collections are copied one after another, so the copy alone is of no one moment. A change stream
names each document that is written meanwhile, and those are copied again. The last of them are read
from one snapshot, which makes the whole backup equal to that snapshot.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any

from bson import Timestamp
from pymongo import errors

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.catalog.common.times import now
from kernelgraph.db.admin.backups.file import Changed, Copied, Dropped, End, Part, Start
from kernelgraph.db.engine.client import Bson, Connection, Database, Session
from kernelgraph.db.engine.compression import is_compressed
from kernelgraph.db.engine.copies import COPIES
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.table import FORMAT, META
from kernelgraph.db.migrations import upgrade

_DOCUMENTS_AT_ONCE = 1000
# The oplog keeps only the latest writes, so we must never fall far behind them.
_SECONDS_BETWEEN_CHANGES = 2
_HISTORY_LOST = 286
_MARK = {"_id": "backup"}
# A restore writes the format last, and holds the lock itself.
_LEFT_OUT = [FORMAT["_id"], upgrade.LOCK["_id"], _MARK["_id"]]
_UPGRADED = "The database was upgraded or dropped during the backup. Start the backup again."


async def parts(connection: Connection, show: ShowProgress = unshown) -> AsyncIterator[Part]:
    """It does not upgrade the database, so it can back up what an older release stored."""
    database = connection.majority
    format = await database[META].find_one(FORMAT)
    upgrade.refuse_half_restored(format)
    if format is None or await database[EVENTS.name].find_one() is None:
        raise ExpectedError(
            f"There is nothing to back up: the database '{database.name}' was never written to. "
            "Check KERNELGRAPH_DATA_DIR or KERNELGRAPH_MONGO_URL."
        )
    # Each read of a session sees all that came before its earlier commands, even on other shards.
    async with await connection.session() as session:
        changes = _Changes(database, session, await _mark(database, session))
        yield Start(hashlib.sha256(format["secret"]).hexdigest())
        names = await collections_of(database)
        total = sum([await database[name].estimated_document_count() for name in names])
        done = 0
        # No export survives a restore, and the copies for one may hold code that was removed.
        for name in (each for each in names if each != COPIES.name):
            query = {"_id": {"$nin": _LEFT_OUT}} if name == META else {}
            async for documents in _read(database, name, query, session):
                yield Copied(name, documents)
                done += _count(documents)
                show("Backing up", done / max(total, done))
                if changes.are_due:
                    async for part in changes.read_in(session):
                        yield part
        compressed = [name for name in names if await is_compressed(database, name)]
        indexes = {name: await _indexes(database, name) for name in names}
        # This leaves little for the snapshot, which MongoDB keeps only for a while.
        async for part in changes.read_in(session):
            yield part
        async with await connection.session(snapshot=True) as snapshot:
            at = now()
            # The first read fixes the snapshot's moment.
            if await database[META].find_one(FORMAT, session=snapshot) != format:
                raise ExpectedError(_UPGRADED)
            newest = database[EVENTS.name].find(sort=[("_id", -1)], limit=1, session=snapshot)
            [last] = await newest.to_list()
            async for part in changes.read_in(snapshot):
                yield part
    yield End(at, last["_id"], last["at"], format, indexes, compressed)


async def has_writes_of(connection: Connection, backup: End) -> bool:
    event = {"_id": backup.last_event, "at": backup.last_event_at}
    return await connection.majority[EVENTS.name].find_one(event) is not None


async def collections_of(database: Database) -> list[str]:
    names = await database.list_collection_names()
    return sorted(name for name in names if not name.startswith("system."))


class _Changes:
    def __init__(self, database: Database, session: Session, since: Timestamp) -> None:
        self._database, self._session, self._since = database, session, since
        self._read_at = time.monotonic()

    @property
    def are_due(self) -> bool:
        return time.monotonic() - self._read_at >= _SECONDS_BETWEEN_CHANGES

    async def read_in(self, session: Session) -> AsyncIterator[Part]:
        """Each document that was written since the last call, as `session` sees it."""
        async for written in self._written():
            for name, ids in written.items():
                yield Dropped(name, ids)
                async for documents in _read(self._database, name, {"_id": {"$in": ids}}, session):
                    yield Changed(name, documents)
        self._read_at = time.monotonic()

    async def _written(self) -> AsyncIterator[dict[str, list[Any]]]:
        """The ids in each collection, some at a time."""
        until = await _mark(self._database, self._session)
        pipeline = [{"$project": {"clusterTime": 1, "ns": 1, "documentKey": 1}}]
        written = defaultdict[str, list[Any]](list)
        try:
            async with self._database.watch(pipeline, start_at_operation_time=self._since) as log:
                while (change := await log.next())["clusterTime"] < until:
                    if "documentKey" not in change:
                        raise ExpectedError(_UPGRADED)
                    name, id = change["ns"]["coll"], change["documentKey"]["_id"]
                    if name != COPIES.name and (name != META or id not in _LEFT_OUT):
                        written[name].append(id)
                    if sum(map(len, written.values())) >= _DOCUMENTS_AT_ONCE:
                        yield written
                        written = defaultdict(list)
        except errors.OperationFailure as error:
            if error.code != _HISTORY_LOST:
                raise
            raise ExpectedError(
                "The backup fell so far behind the writes that MongoDB's oplog no longer has "
                "them. Start it again, to a faster disk or at a quieter time."
            ) from None
        yield written
        self._since = until


async def _mark(database: Database, session: Session) -> Timestamp:
    """Makes a small write and gives its time, so that a change stream has a place to stop."""
    await database[META].update_one(_MARK, {"$inc": {"marks": 1}}, upsert=True, session=session)
    at: Any = session.operation_time  # a property, whatever the stubs say
    assert isinstance(at, Timestamp)
    return at


async def _read(
    database: Database, name: str, query: Bson, session: Session
) -> AsyncIterator[bytes]:
    """The documents stay as BSON, so none is altered and none costs any parsing."""
    batches: Any = database[name].find_raw_batches(
        query, batch_size=_DOCUMENTS_AT_ONCE, session=session
    )
    async for documents in batches:
        if documents:
            yield documents


def _count(documents: bytes) -> int:
    count = start = 0
    while start < len(documents):  # Each begins with its length.
        start += int.from_bytes(documents[start : start + 4], "little")
        count += 1
    return count


async def _indexes(database: Database, name: str) -> list[Bson]:
    return [dict(each) async for each in database[name].list_indexes() if each["name"] != "_id_"]
