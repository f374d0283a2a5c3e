"""Each write is one transaction, and writes take turns.

A transaction's first act is to raise the events counter. That makes it the only writer until it
ends, so event numbers follow the order of commits, and a write may check and then act.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from pymongo import ReturnDocument, errors

from db.engine.changes import Changes
from db.engine.client import Connection, Document, Session
from db.engine.reader import Reader
from db.engine.table import COUNTERS, META, Table
from db.engine.tasks import detached

T = TypeVar("T")
_WRITE_CONFLICT = 112
_ABANDONED_SECONDS = 2.0
_MOST_REMEMBERED = 100


class Writer:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turn = asyncio.Lock()
        self._idle_since: dict[str, float] = {}
        self._immutable: dict[tuple[Table[Any], Any], Any] = {}

    async def write(self, work: Callable[[Changes], Awaitable[T]], actor: str | None = None) -> T:
        """`work` may be called more than once. If it raises, nothing is written."""
        await self._turn.acquire()
        # The transaction outlives a caller that gives up, or it would stay open and block others.
        task = detached(self._commit(work, actor))
        task.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(task)

    async def _commit(self, work: Callable[[Changes], Awaitable[T]], actor: str | None) -> T:
        result, changes = await self._connection.transact(
            lambda session: self._attempt(session, work, actor)
        )
        # Successive writes mostly name the same protocol, environment and workload. What this one
        # read of them is safe to keep, now that a majority of members has it.
        read = changes.immutable_records_read()
        if 0 < len(read) <= _MOST_REMEMBERED:
            self._immutable = read
        return result

    async def _attempt(
        self, session: Session, work: Callable[[Changes], Awaitable[T]], actor: str | None
    ) -> tuple[T, Changes]:
        database = self._connection.majority
        try:
            counters = await database[META].find_one_and_update(
                COUNTERS,
                {"$inc": {"events": 1}},
                return_document=ReturnDocument.AFTER,
                session=session,
            )
        except errors.OperationFailure as error:
            if error.code == _WRITE_CONFLICT:
                await self._end_abandoned_transactions()
            raise
        changes = Changes(Reader(database, session), counters["events"], actor, self._immutable)
        result = await work(changes)
        # A write that changes nothing commits too. It may answer "already stored", which is safe to
        # say only once a majority of members has what it read.
        last_event = changes.version - 1 if changes.empty else await changes.store()
        created_runs = sum(
            len(ids) for table, ids in changes.created.items() if table.name == "runs"
        )
        await database[META].update_one(
            COUNTERS,
            {"$set": {"events": last_event}, "$inc": {"runs": created_runs}},
            session=session,
        )
        return result, changes

    async def _end_abandoned_transactions(self) -> None:
        """A killed process's transaction would block all writers for a minute, until it expires.

        Ending a live one by mistake loses nothing, since its owner starts it again.
        """
        admin, moment = self._connection.admin, time.monotonic()
        idle = {
            "type": "idleSession",
            "appName": self._connection.app_name,
            "transaction": {"$exists": True},
        }
        # A MongoDB user who may not end sessions has to wait for that minute.
        with suppress(errors.OperationFailure):
            pipeline: list[Document] = [{"$currentOp": {"idleSessions": True}}, {"$match": idle}]
            seen, self._idle_since = self._idle_since, {}
            for operation in await admin.aggregate(pipeline).to_list():
                session_id, transaction = operation["lsid"]["id"], operation["transaction"]
                state = repr(
                    (session_id, transaction["parameters"], transaction["timeActiveMicros"])
                )
                self._idle_since[state] = seen.get(state, moment)
                if moment - self._idle_since[state] > _ABANDONED_SECONDS:
                    await admin.command("killSessions", [{"id": session_id}])
