"""Reading the events log, and hearing that it has grown."""

import asyncio
import logging
from collections.abc import Callable

from pymongo import errors

from catalog.events import Event, EventType
from db.client import Connection, Document
from db.elections import Elections
from db.reader import CurrentReader
from db.tables import EVENTS, keys

logger = logging.getLogger("kernelgraph")


class Log:
    def __init__(self, connection: Connection, elections: Elections) -> None:
        # Not a snapshot, which mongos takes at its own clock, behind writes through other routers.
        self._reader = CurrentReader(connection.majority, elections)

    async def head(self) -> int:
        last = await self._reader.first(EVENTS, {}, sort=keys("-_id"))
        return last.id if last else 0

    async def after(self, position: int, limit: int) -> list[Event]:
        query = {"_id": {"$gt": position}}
        return await self._reader.find(EVENTS, query, sort=keys("_id"), limit=limit)

    async def between(self, type: EventType, after: int, through: int, limit: int) -> list[Event]:
        query = {"type": type, "_id": {"$gt": after, "$lte": through}}
        return await self._reader.find(EVENTS, query, sort=keys("_id"), limit=limit)

    async def watch(self, wake: Callable[[], None]) -> None:
        """Calls `wake` after each write, until cancelled.

        The stream carries no data, so it never needs to resume: one that breaks is opened afresh,
        and the reader that it wakes goes on from its own position.
        """
        pipeline: list[Document] = [
            {"$match": {"fullDocument.type": EventType.WRITE}},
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
