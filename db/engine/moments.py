"""The database as it stood at one moment, for as long as a reader needs it.

MongoDB's own snapshots lapse. So a moment reads the present, and puts back from the copies
whatever has been written since. docs/internals.md says why that is exact.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import Context
from datetime import timedelta
from typing import Any

from pymongo import ReturnDocument, errors

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.catalog.common.times import now
from kernelgraph.db.engine.abandoned import AbandonedTransactions
from kernelgraph.db.engine.client import Bson, Connection, Session, deadline
from kernelgraph.db.engine.copies import BY_DOCUMENT, COPIES, HELD
from kernelgraph.db.engine.formats import refuse_later_format
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import COUNTERS, META, Table, keys
from kernelgraph.db.engine.tasks import detached
from kernelgraph.db.engine.throttle import Throttle
from kernelgraph.db.engine.view import LISTED_AT_ONCE, View

LEASE = timedelta(minutes=10)
_RELEASE_SECONDS = 10
_LAST = "newest_moment"  # In the counters, it numbers the last moment that began.


@asynccontextmanager
async def held(
    connection: Connection, throttle: Throttle, show: ShowProgress
) -> AsyncIterator["Moment"]:
    numbered = {"$add": [{"$ifNull": [f"${_LAST}", 0]}, 1]}
    mine = {"number": numbered, "until": now() + LEASE, "reader": secrets.token_hex(8)}
    begin = {_LAST: numbered, HELD: {"$concatArrays": [{"$ifNull": [f"${HELD}", []]}, [mine]]}}
    try:
        counters, began_in = await _in_turn(connection, [{"$set": begin}])
        # Each read of a session sees all that the one before it saw, on any shard or new primary.
        async with await connection.session() as session:
            session.advance_cluster_time(began_in.cluster_time)
            session.advance_operation_time(began_in.operation_time)
            reader = Reader(connection.majority, session, throttle)
            yield (moment := Moment(connection, reader, counters, show))
            await moment.is_past()
    finally:
        # It goes on even if the reader is cancelled now, as when its client leaves.
        await asyncio.shield(detached(_release(connection, mine["reader"]), Context()))


async def _release(connection: Connection, reader: object) -> None:
    """If this fails, the lease runs out, and a later sweep takes the copies."""
    with suppress(errors.PyMongoError):
        with deadline(_RELEASE_SECONDS):
            await _in_turn(connection, {"$pull": {HELD: {"reader": reader}}})
        await sweep(connection)


async def sweep(connection: Connection) -> None:
    """Deletes the copies that no reader needs."""
    counters = await Reader(connection.majority).counters()
    if any(each["until"] < now() for each in counters.get(HELD, ())):
        counters, _ = await _in_turn(connection, {"$pull": {HELD: {"until": {"$lt": now()}}}})
    needed = [counters.get(_LAST, 0) + 1, *(each["number"] for each in counters.get(HELD, ()))]
    await connection.majority[COPIES.name].delete_many({"moment": {"$lt": min(needed)}})


async def _in_turn(
    connection: Connection, update: Bson | list[Bson], **options: Any
) -> tuple[Bson, Any]:
    """Changes the counters between two transactions. Gives them, and the session that did it."""
    abandoned = AbandonedTransactions(connection)

    async def attempt(session: Session) -> tuple[Bson, Session]:
        async with abandoned.ended_on_conflict():
            counters = await connection.majority[META].find_one_and_update(
                COUNTERS, update, return_document=ReturnDocument.AFTER, session=session, **options
            )
        if counters is None:
            raise Unavailable("The database is damaged: it has lost its counters.")
        refuse_later_format(counters)
        return counters, session

    return await connection.transact(attempt)


class Moment(View):
    def __init__(
        self, connection: Connection, reader: Reader, counters: Bson, show: ShowProgress
    ) -> None:
        super().__init__(reader, show)
        self._connection, self._counters = connection, counters
        self._number: int = counters[_LAST]

    async def counters(self) -> Bson:
        return self._counters

    async def count_events(self) -> int:
        """With any that lie past the log's end, where no write has put them."""
        [newest] = await self.reader.find_bson(EVENTS, {}, sort=keys("-_id"), limit=1) or [{}]
        then, since = self._counters.get("events"), (await self.reader.counters()).get("events")
        strays = {"_id": {"$gt": since, "$lte": newest.get("_id")}}
        logged = await self.reader.count(EVENTS, {"_id": {"$not": {"$gt": then}}})
        return logged + await self.reader.count(EVENTS, strays)

    async def is_past(self) -> bool:
        """Whether anything has been written since. It renews the lease, or raises if it is lost."""
        counters = await self.reader.counters()
        mine = next((e for e in counters.get(HELD, ()) if e["number"] == self._number), None)
        if mine is None:
            raise Unavailable(
                f"The reading stood still for over {LEASE.total_seconds() / 120:g} minutes, so the "
                "database no longer keeps the moment at which it began. Start it again."
            )
        if mine["until"] < now() + LEASE / 2:
            renewal = {"$set": {f"{HELD}.$[mine].until": now() + LEASE}}
            await _in_turn(self._connection, renewal, array_filters=[{"mine.number": self._number}])
        return counters.get("events") != self._counters.get("events")

    async def _changed(self, table: Table[Any], present: list[Bson]) -> dict[Any, Bson | None]:
        if not (present and await self.is_past()):
            return {}
        query = self._copies_of(table) | {"of": {"$in": [each["_id"] for each in present]}}
        copies = await self.reader.find_bson(COPIES, query, hint=keys(*BY_DOCUMENT))
        # A later moment has copies of its own, so the earliest must win.
        return {each["of"]: each["was"] for each in sorted(copies, key=lambda e: -e["moment"])}

    async def _among_changed(
        self, table: Table[Any], stages: list[Bson]
    ) -> AsyncGenerator[list[Bson], None]:
        if not await self.is_past():
            return
        earliest: list[Bson] = [
            {"$match": self._copies_of(table)},
            {"$sort": dict(keys(*BY_DOCUMENT))},
            {"$group": {"_id": "$of", "was": {"$first": "$was"}}},
            {"$match": {"was": {"$ne": None}}},
            {"$replaceWith": "$was"},
        ]
        found = self.reader.stream_aggregate(
            COPIES, earliest + stages, hint=keys(*BY_DOCUMENT), size=LISTED_AT_ONCE
        )
        async with aclosing(found) as chunks:
            async for chunk in chunks:
                yield chunk

    def _copies_of(self, table: Table[Any]) -> Bson:
        return {"table": table.name, "moment": {"$gte": self._number}}
