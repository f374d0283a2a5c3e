"""Commits take turns across every process of a database.

A transaction takes its turn by writing to the counters. Any other that does so before it ends meets
a conflict, so event numbers follow the order of commits, and a write may check and then act.
"""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from pymongo import errors

from db.engine.client import Connection, Document, Session
from db.engine.commit import Commit, Upkeep
from db.engine.known import Known
from db.engine.reader import Reader
from db.engine.shared_reads import SharedReads
from db.engine.table import COUNTERS, META

T = TypeVar("T")
Fill = Callable[[Commit], Awaitable[T]]
_WRITE_CONFLICT = 112
_ABANDONED_SECONDS = 2.0
_LOOK_EVERY_SECONDS = 0.25
_QUIET_SECONDS = 3.0
_MOST_KNOWN_BYTES = 4 << 20


class Crowded(Exception):
    """Others are writing, so nothing was stored."""


@dataclass(frozen=True)
class _Sent(Generic[T]):
    result: T
    last_event: int
    commit: Commit
    known: Known


class Turns:
    def __init__(self, connection: Connection, upkeep: Upkeep) -> None:
        self._connection, self._upkeep = connection, upkeep
        self._last_event: int | None = None  # where our latest commit left the log
        self._others_wrote_at = self._looked_at = -math.inf
        self._idle_since: dict[str, float] = {}
        self._known: Known | None = None

    async def commit(self, fill: Fill[T]) -> T:
        """Waits for the turn, and stores the writes that `fill` adds. It may be called again."""
        return self._keep(await self._connection.transact(partial(self._in_turn, fill)))

    async def commit_if_quiet(self, fill: Fill[T]) -> T:
        """Takes the turn only near its end, so it may be long and yet hold up nobody for long.

        Raises `Crowded` if anyone else has written lately, or does so meanwhile.
        """
        return self._keep(await self._connection.transact(partial(self._if_quiet, fill)))

    async def _in_turn(self, fill: Fill[T], session: Session) -> _Sent[T]:
        try:
            counters = await self._connection.majority[META].find_one_and_update(
                COUNTERS, {"$inc": {"events": 1}}, session=session
            )
            self._notice_others(counters)
            return await self._send(fill, session, counters)
        except errors.OperationFailure as error:
            if error.code == _WRITE_CONFLICT:
                await self._end_abandoned_transactions()
            raise

    async def _if_quiet(self, fill: Fill[T], session: Session) -> _Sent[T]:
        counters = await Reader(self._connection.majority, session).counters()
        self._notice_others(counters)
        if time.monotonic() - self._others_wrote_at < _QUIET_SECONDS:
            raise Crowded
        try:
            return await self._send(fill, session, counters)
        except errors.OperationFailure as error:
            if error.code != _WRITE_CONFLICT:
                raise
            self._others_wrote_at = time.monotonic()
            raise Crowded from None

    def _notice_others(self, counters: Document) -> None:
        if self._last_event not in (None, counters["events"]):
            self._others_wrote_at = time.monotonic()

    async def _send(self, fill: Fill[T], session: Session, counters: Document) -> _Sent[T]:
        # An attempt takes what is known for itself, and only one that succeeds gives it back.
        known, self._known = self._known, None
        if known is None or known.position != counters["events"]:
            known = Known(counters["events"])
        commit = Commit(
            SharedReads(Reader(self._connection.majority, session), known), self._upkeep
        )
        result = await fill(commit)
        await commit.finish()
        # A commit that changes nothing is sent too. Its writes may answer "already stored", which
        # is safe to say only once a majority of members has what they read.
        return _Sent(result, await commit.store(), commit, known)

    def _keep(self, sent: _Sent[T]) -> T:
        self._last_event = sent.last_event
        if sent.known.size + sent.commit.size < _MOST_KNOWN_BYTES:
            sent.known.advance(sent.last_event, sent.commit.records)
            self._known = sent.known
        return sent.result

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
