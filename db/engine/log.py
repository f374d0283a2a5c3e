"""The events log: how its entries are stored, reading it, and hearing that it has grown."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError
from pymongo import errors

from kernelgraph.catalog.common.documents import stored_as
from kernelgraph.catalog.common.events import Event, UnknownEvent, WriteBegan
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.elections import Elections
from kernelgraph.db.engine.formats import STORAGE_FORMAT, refuse_later_format
from kernelgraph.db.engine.reader import CurrentReader
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.throttle import Throttle

logger = logging.getLogger("kernelgraph")
# A transaction with too many patches to log names this as stale instead. The name is stored.
UNPATCHED = "ladders"
E = TypeVar("E", bound=Event, covariant=True)


@dataclass(frozen=True)
class CacheHints:
    """What one write made stale, so that every process can correct its caches."""

    # Each table or cache key is named with its stale values. None stands for all of them.
    stale: dict[str, list[str] | None] = field(default_factory=dict)
    # These come back from the log as BSON, which only the cache that they are for can read.
    patches: Annotated[tuple[Any, ...], stored_as("ladders")] = ()


@dataclass(frozen=True)
class LogEntry(Generic[E]):
    id: int  # This rises by one, with no gaps, in the order of transactions.
    at: datetime
    actor: str | None
    event: E
    hints: CacheHints | None = None  # The first entry of a transaction has those of all its writes.


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class _LogTable(Table[LogEntry[Event]]):
    """Stores an entry, its event and its hints as one flat document."""

    def dump(self, entry: LogEntry[Event]) -> Bson:
        bson: Bson = {"_id": entry.id, "type": entry.event.kind, "at": entry.at}
        if entry.actor is not None:
            bson["actor"] = entry.actor
        for part in filter(None, (entry.event, entry.hints)):
            bson |= _adapter(type(part)).dump_python(part, exclude_none=True, by_alias=True)
        return bson

    def load(self, bson: Bson) -> LogEntry[Event]:
        if STORAGE_FORMAT in bson:  # An upgrade began here.
            refuse_later_format(bson)
            bson = {**bson, "stale": {}}
        kind = Event.by_kind.get(bson["type"], UnknownEvent)
        try:
            event: Event = _adapter(kind).validate_python(bson)
        except ValidationError:
            logger.warning("Skipping event %s, which cannot be read.", bson["_id"])
            event = UnknownEvent()
        hints = _adapter(CacheHints).validate_python(bson) if kind is WriteBegan else None
        return LogEntry(bson["_id"], bson["at"], bson.get("actor"), event, hints)


EVENTS = _LogTable("events", LogEntry, [index("type", "_id", compressed=True)], compressed=True)


class Log:
    def __init__(self, connection: Connection, elections: Elections, throttle: Throttle) -> None:
        # A snapshot would not do: through mongos, it can miss a write made through another router.
        self._reader = CurrentReader(connection.majority, elections, throttle=None)
        # Every request waits for the log's end, so subscribers who read its past must queue.
        self._history = CurrentReader(connection.majority, elections, throttle)

    async def head(self) -> int:
        """The counters also show an upgrade, whose entry may already lie before the head."""
        offset: int = (await self._reader.counters())["events"]
        return offset

    async def after(self, offset: int, limit: int) -> list[LogEntry[Event]]:
        query = {"_id": {"$gt": offset}}
        return await self._reader.find(EVENTS, query, sort=keys("_id"), limit=limit)

    async def between(
        self, kinds: Iterable[type[Event]], after: int, through: int, limit: int
    ) -> list[LogEntry[Event]]:
        names = {"$in": [kind.kind for kind in kinds]}
        query = {"type": names, "_id": {"$gt": after, "$lte": through}}
        return await self._history.find(EVENTS, query, sort=keys("_id"), limit=limit)

    async def watch(self, wake: Callable[[], None]) -> None:
        """Calls `wake` after each write, until cancelled.

        The change stream is only a signal, so one that breaks need not be resumed. We open a new
        one, and whoever is woken reads the log from their own offset.
        """
        pipeline: list[Bson] = [
            {"$match": {"fullDocument.stale": {"$exists": True}}},
            {"$project": {"_id": 1}},
        ]
        events = self._reader.database[EVENTS.name]
        while True:
            try:
                async with events.watch(pipeline, max_await_time_ms=1000) as stream:
                    wake()
                    async for _ in stream:
                        wake()
            except errors.PyMongoError as error:
                logger.debug("The change stream broke, and will be opened again: %s", error)
            await asyncio.sleep(0.5)
