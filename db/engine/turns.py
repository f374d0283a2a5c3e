"""Transactions take turns across every process of a database.

A transaction takes its turn by writing to the counters. Any other that does so before it ends meets
a conflict, so event numbers follow the order of transactions, and a write may check and then act.
"""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from pymongo import errors

from kernelgraph.db.engine import copies
from kernelgraph.db.engine.abandoned import WRITE_CONFLICT, AbandonedTransactions
from kernelgraph.db.engine.client import Bson, Connection, Session
from kernelgraph.db.engine.formats import refuse_later_format
from kernelgraph.db.engine.read_cache import ReadCache
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.shared_reads import SharedReads
from kernelgraph.db.engine.table import COUNTERS, META
from kernelgraph.db.engine.transaction import Transaction, Upkeep

T = TypeVar("T")
Fill = Callable[[Transaction], Awaitable[T]]
_QUIET_SECONDS = 3.0
_MOST_CACHED_BYTES = 4 << 20


class Crowded(Exception):
    """Others are writing, so nothing was stored."""


@dataclass(frozen=True)
class _Sent(Generic[T]):
    result: T
    last_event: int
    transaction: Transaction
    cache: ReadCache


class Turns:
    def __init__(self, connection: Connection, upkeep: Upkeep) -> None:
        self._connection, self._upkeep = connection, upkeep
        self._last_event: int | None = None  # where our latest transaction left the log
        self._others_wrote_at = -math.inf
        self._abandoned = AbandonedTransactions(connection)
        self._cache: ReadCache | None = None

    async def transact(self, fill: Fill[T]) -> T:
        """Waits for the turn, and stores the writes that `fill` adds. It may be called again."""
        return self._keep(await self._connection.transact(partial(self._in_turn, fill)))

    async def transact_if_quiet(self, fill: Fill[T]) -> T:
        """Takes the turn only near its end, so it may be long and yet hold up nobody for long.

        Raises `Crowded` if anyone else has written lately, or does so meanwhile.
        """
        return self._keep(await self._connection.transact(partial(self._if_quiet, fill)))

    async def _in_turn(self, fill: Fill[T], session: Session) -> _Sent[T]:
        async with self._abandoned.ended_on_conflict():
            counters = await self._connection.majority[META].find_one_and_update(
                COUNTERS, {"$inc": {"events": 1}}, session=session
            )
            refuse_later_format(counters)
            self._notice_others(counters)
            return await self._send(fill, session, counters)

    async def _if_quiet(self, fill: Fill[T], session: Session) -> _Sent[T]:
        counters = await Reader(self._connection.majority, session).counters()
        self._notice_others(counters)
        if time.monotonic() - self._others_wrote_at < _QUIET_SECONDS:
            raise Crowded
        try:
            return await self._send(fill, session, counters)
        except errors.OperationFailure as error:
            if error.code != WRITE_CONFLICT:
                raise
            self._others_wrote_at = time.monotonic()
            raise Crowded from None

    def _notice_others(self, counters: Bson) -> None:
        if self._last_event not in (None, counters["events"]):
            self._others_wrote_at = time.monotonic()

    async def _send(self, fill: Fill[T], session: Session, counters: Bson) -> _Sent[T]:
        # An attempt takes the cache for itself, and only one that succeeds gives it back.
        cache, self._cache = self._cache, None
        if cache is None or cache.offset != counters["events"]:
            cache = ReadCache(counters["events"])
        transaction = Transaction(
            SharedReads(Reader(self._connection.majority, session), cache), self._upkeep
        )
        result = await fill(transaction)
        await transaction.finish()
        await copies.keep(transaction, counters)
        # A transaction that changes nothing is sent too. Its writes may answer "already stored",
        # which is safe to say only once a majority of members has what they read.
        return _Sent(result, await transaction.store(), transaction, cache)

    def _keep(self, sent: _Sent[T]) -> T:
        self._last_event = sent.last_event
        if sent.cache.size + sent.transaction.size < _MOST_CACHED_BYTES:
            sent.cache.advance(sent.last_event, sent.transaction.documents)
            self._cache = sent.cache
        return sent.result
