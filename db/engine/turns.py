"""Commits take turns across every process of a database.

A transaction takes its turn by writing to the counters. Any other that does so before it ends meets
a conflict, so event numbers follow the order of commits, and a write may check and then act.
"""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from pymongo import errors

from db.engine.client import Connection, Document, Session
from db.engine.commit import Commit, Upkeep
from db.engine.reader import Reader
from db.engine.table import COUNTERS, META

T = TypeVar("T")
_WRITE_CONFLICT = 112
_ABANDONED_SECONDS = 2.0
_LOOK_EVERY_SECONDS = 0.25
_QUIET_SECONDS = 3.0


class Crowded(Exception):
    """Others are writing, so nothing was stored."""


class Turns:
    def __init__(self, connection: Connection, upkeep: Upkeep) -> None:
        self._connection, self._upkeep = connection, upkeep
        self._last_event: int | None = None  # where our latest commit left the log
        self._others_wrote_at = self._looked_at = -math.inf
        self._idle_since: dict[str, float] = {}

    async def commit(self, fill: Callable[[Commit], Awaitable[T]]) -> T:
        """Waits for the turn, and stores the writes that `fill` adds. It may be called again."""

        async def attempt(session: Session) -> tuple[T, int]:
            try:
                counters = await self._connection.majority[META].find_one_and_update(
                    COUNTERS, {"$inc": {"events": 1}}, session=session
                )
                return await self._store(self._begin(session, counters), fill)
            except errors.OperationFailure as error:
                if error.code == _WRITE_CONFLICT:
                    await self._end_abandoned_transactions()
                raise

        result, self._last_event = await self._connection.transact(attempt)
        return result

    async def commit_if_quiet(self, fill: Callable[[Commit], Awaitable[T]]) -> T:
        """Takes the turn only at its very end, so it may be long and yet hold up nobody.

        Raises `Crowded` if anyone else has written lately, or does so meanwhile.
        """

        async def attempt(session: Session) -> tuple[T, int]:
            commit = self._begin(
                session, await Reader(self._connection.majority, session).counters()
            )
            if time.monotonic() - self._others_wrote_at < _QUIET_SECONDS:
                raise Crowded
            try:
                return await self._store(commit, fill)
            except errors.OperationFailure as error:
                if error.code != _WRITE_CONFLICT:
                    raise
                self._others_wrote_at = time.monotonic()
                raise Crowded from None

        result, self._last_event = await self._connection.transact(attempt)
        return result

    def _begin(self, session: Session, counters: Document) -> Commit:
        if self._last_event not in (None, counters["events"]):
            self._others_wrote_at = time.monotonic()
        reader = Reader(self._connection.majority, session)
        return Commit(reader, counters["events"] + 1, self._upkeep)

    async def _store(self, commit: Commit, fill: Callable[[Commit], Awaitable[T]]) -> tuple[T, int]:
        result = await fill(commit)
        await commit.finish()
        # A commit that changes nothing is sent too. Its writes may answer "already stored", which
        # is safe to say only once a majority of members has what they read.
        return result, await commit.store()

    async def _end_abandoned_transactions(self) -> None:
        """A killed process's transaction would block all writers for a minute, until it expires.

        Ending a live one by mistake loses nothing, since its owner starts it again.
        """
        admin, moment = self._connection.admin, time.monotonic()
        if moment - self._looked_at < _LOOK_EVERY_SECONDS:
            return
        self._looked_at = moment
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
