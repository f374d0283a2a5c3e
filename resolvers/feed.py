"""Follows the events log for one process: it keeps caches fresh and wakes subscribers."""

import asyncio
import logging
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from operator import attrgetter

from catalog.errors import Unavailable
from catalog.events import Event, EventType
from db.client import UNAVAILABLE, deadline, explained
from db.log import Log

logger = logging.getLogger("kernelgraph")
_POLL_SECONDS = 0.4  # a change stream can lag by seconds on a sharded cluster
_FRESH_SECONDS = 0.9
_PATIENCE_SECONDS = 3
_READ_AT_ONCE = 2000
_RECENT = 4000
_DELIVERED_AT_ONCE = 100


class Feed:
    def __init__(self, log: Log, position: int) -> None:
        self.position = position
        self.listeners: list[Callable[[Event], None]] = []  # of each write's opening event
        self.closed = False
        self._log = log
        self._failing = False
        self._synced_at = time.monotonic()
        self._wanted = asyncio.Event()
        self._next_read = asyncio.Event()
        self._advanced = asyncio.Event()
        self._recent: list[Event] = []
        self._recent_after = position

    @property
    def fresh(self) -> bool:
        """Whether every write older than a second has been seen."""
        return time.monotonic() - self._synced_at < _FRESH_SECONDS

    @asynccontextmanager
    async def running(self, *, live: bool) -> AsyncIterator[None]:
        """A command that has no subscribers does without the change stream."""
        tasks = [asyncio.create_task(self._pump())]
        if live:
            tasks.append(asyncio.create_task(self._log.watch(self._wanted.set)))
            tasks.append(asyncio.create_task(self._poll()))
        try:
            yield
        finally:
            self.close()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def close(self) -> None:
        """Ends every subscription."""
        self.closed = True
        self._advanced.set()

    async def catch_up(self) -> None:
        """Returns once every write acknowledged so far has been seen. Callers share one read."""
        self._wanted.set()
        if not self._failing:
            await self._next_read.wait()
        if self._failing:
            raise Unavailable(UNAVAILABLE)

    async def follow(self, type: EventType, after: int) -> AsyncIterator[list[Event]]:
        """Each event of a type past a position, once and in order.

        A subscriber holds only its position, so a slow one costs no memory and delays nobody.
        """
        while not self.closed:
            through = self.position
            if after >= through:
                await self._advanced.wait()
                continue
            if after >= self._recent_after:
                start = bisect_right(self._recent, after, key=attrgetter("id"))
                read = self._recent[start : start + _DELIVERED_AT_ONCE]
            else:
                read = await self._log.between(type, after, through, _DELIVERED_AT_ONCE)
            after = read[-1].id if len(read) == _DELIVERED_AT_ONCE else through
            if wanted := [event for event in read if event.type is type]:
                yield wanted

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._wanted.set()

    async def _pump(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            done, self._next_read = self._next_read, asyncio.Event()
            started = time.monotonic()
            try:
                await self._read()
            except Exception as error:
                self._fail(error)
                done.set()
                self._next_read.set()
                self._next_read = asyncio.Event()
                await asyncio.sleep(0.1)
                self._wanted.set()
            else:
                if self._failing:
                    logger.warning("MongoDB is back.")
                self._failing, self._synced_at = False, started
                done.set()

    def _fail(self, error: Exception) -> None:
        if not self._failing:
            logger.error("Cannot read the events log: %s", error, exc_info=not explained(error))
        self._failing = True

    async def _read(self) -> None:
        while True:
            with deadline(_PATIENCE_SECONDS):
                events = await self._log.after(self.position, _READ_AT_ONCE)
            if events:
                self._take(events)
            if len(events) < _READ_AT_ONCE:
                return

    def _take(self, events: list[Event]) -> None:
        for event in events:
            if event.type is EventType.WRITE:
                for listener in self.listeners:
                    listener(event)
            else:
                self._recent.append(event)
        if len(self._recent) > 2 * _RECENT:
            self._recent_after = self._recent[-_RECENT - 1].id
            del self._recent[:-_RECENT]
        self.position = events[-1].id
        if not self.closed:
            self._advanced.set()
            self._advanced = asyncio.Event()
