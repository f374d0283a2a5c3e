"""Follows the events log for one process: it keeps caches fresh and wakes subscribers."""

import asyncio
import logging
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.common.events import Event
from kernelgraph.db.engine.client import UNAVAILABLE, explained, read_within
from kernelgraph.db.engine.formats import Outdated
from kernelgraph.db.engine.log import CacheHints, E, Log, LogEntry
from kernelgraph.db.engine.tasks import Waiters

logger = logging.getLogger("kernelgraph")
_POLL_SECONDS = 0.4  # We poll too, since a change stream can lag by seconds on a sharded cluster.
_FRESH_SECONDS = 0.9
_PATIENCE_SECONDS = 3
_READ_AT_ONCE = 2000
_RECENT = 4000
_DELIVERED_AT_ONCE = 100
_FIRST_FEW, _HEAD_START_SECONDS = 20, 0.008
AnyEntry = LogEntry[Any]


class Write(NamedTuple):
    at: datetime
    hints: CacheHints


class Follower:
    def __init__(self, log: Log, offset: int) -> None:
        self.offset = offset
        self.on_write: list[Callable[[Write], None]] = []
        self.closed = False
        self._log = log
        self._failure: str | None = None  # why the log cannot be read at present
        self._live = False
        self._synced_at = time.monotonic()  # when the last read that succeeded began
        # These count the writes that the change stream has told of, and those read since.
        self._signals = self._signals_read = 0
        self._wanted = asyncio.Event()
        self._next_read = Waiters()
        self._subscribers = Waiters()
        self._recent: list[AnyEntry] = []
        self._recent_after = offset
        self._latest_after: int | None = None
        self._latest: dict[type[Event], list[AnyEntry]] = {}

    @property
    def fresh(self) -> bool:
        """Whether every write older than a second has been seen, and we know of no newer one."""
        return (
            self._live
            and not self._failure
            and self._signals == self._signals_read
            and time.monotonic() - self._synced_at < _FRESH_SECONDS
        )

    @asynccontextmanager
    async def running(self, *, live: bool) -> AsyncIterator[None]:
        """Only a live follower watches the log. Any other reads it at each `catch_up`."""
        self._live = live
        tasks = [asyncio.create_task(self._read_when_wanted())]
        if live:
            tasks.append(asyncio.create_task(self._log.watch(self._signal)))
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
        self._wake_subscribers()

    async def catch_up(self) -> None:
        """Returns once every write acknowledged so far has been seen. Callers share one read."""
        self._wanted.set()
        if not self._failure:
            await self._next_read.wait()
        if self._failure:
            raise Unavailable(self._failure)

    def signal_writes_to(self, table: str) -> asyncio.Event:
        """An event that each write to the table sets. Whoever waits for it clears it."""
        written = asyncio.Event()
        self.on_write.append(lambda write: written.set() if table in write.hints.stale else None)
        return written

    async def follow(
        self, kinds: Sequence[type[E]], after: int
    ) -> AsyncIterator[list[LogEntry[E]]]:
        """Each event of these kinds past an offset, once and in order.

        A subscriber holds only its offset, so a slow one costs no memory and delays nobody.
        """
        while not self.closed:
            through = self.offset
            if after >= through:
                await self._subscribers.wait()
                continue
            if after == self._latest_after:
                # Most subscribers keep up, and need only what the latest read brought.
                after, wanted = through, self._latest_of(kinds)
            else:
                read = await self._entries_after(kinds, after, through)
                after = read[-1].id if len(read) == _DELIVERED_AT_ONCE else through
                wanted = [entry for entry in read if type(entry.event) in kinds]
                await asyncio.sleep(0)  # A long backlog must not keep others waiting.
            if wanted:
                yield wanted

    async def wait_for(self, kinds: Collection[type[Event]], after: int) -> None:
        """Returns once an event of these kinds lies past an offset, or the follower closes."""
        while not self.closed:
            through = self.offset
            if after >= through:
                await self._subscribers.wait()
                continue
            if after < self._recent_after:
                read = await self._log.between(kinds, after, through, limit=1)
            else:
                read = self._recent[bisect_right(self._recent, after, key=attrgetter("id")) :]
            if any(type(entry.event) in kinds for entry in read):
                return
            after = through

    def _latest_of(self, kinds: Sequence[type[Event]]) -> list[AnyEntry]:
        found = [self._latest[kind] for kind in kinds if kind in self._latest]
        return found[0] if len(found) == 1 else sorted(chain(*found), key=attrgetter("id"))

    async def _entries_after(
        self, kinds: Sequence[type[Event]], after: int, through: int
    ) -> list[AnyEntry]:
        if after < self._recent_after:
            return await self._log.between(kinds, after, through, _DELIVERED_AT_ONCE)
        start = bisect_right(self._recent, after, key=attrgetter("id"))
        return self._recent[start : start + _DELIVERED_AT_ONCE]

    def _signal(self) -> None:
        self._signals += 1
        self._wanted.set()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._wanted.set()

    async def _read_when_wanted(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            done, self._next_read = self._next_read, Waiters()
            started, signals = time.monotonic(), self._signals
            try:
                await self._read()
            except Exception as error:
                self._fail(error)
                done.wake_all()
                self._next_read.wake_all()
                self._next_read = Waiters()
                if isinstance(error, Outdated):
                    # This never passes, so subscribers must go on at another server.
                    self.close()
                    return
                await asyncio.sleep(0.1)
                self._wanted.set()
            else:
                if self._failure:
                    logger.warning("MongoDB is back.")
                self._failure, self._synced_at, self._signals_read = None, started, signals
                done.wake_all()

    def _fail(self, error: Exception) -> None:
        expected = explained(error)
        if not self._failure or isinstance(error, Outdated):
            logger.error("Cannot read the events log: %s", error, exc_info=not expected)
        self._failure = str(expected) if isinstance(expected, Unavailable) else UNAVAILABLE

    async def _read(self) -> None:
        while True:
            read = partial(self._log.after, self.offset, _READ_AT_ONCE)
            entries = await read_within(_PATIENCE_SECONDS, read)
            if entries:
                self._take(entries)
            if len(entries) < _READ_AT_ONCE:
                return

    def _take(self, entries: list[AnyEntry]) -> None:
        # A stalled subscriber holds on to what it was given, so it is never given very much.
        few = len(entries) <= _DELIVERED_AT_ONCE
        self._latest_after, self._latest = self.offset if few else None, {}
        for entry in entries:
            if entry.hints:
                for listener in self.on_write:
                    listener(Write(entry.at, entry.hints))
            else:
                self._recent.append(entry)
                self._latest.setdefault(type(entry.event), []).append(entry)
        if len(self._recent) > 2 * _RECENT:
            self._recent_after = self._recent[-_RECENT - 1].id
            del self._recent[:-_RECENT]
        self.offset = entries[-1].id
        self._wake_subscribers()

    def _wake_subscribers(self) -> None:
        """A few get a head start, in which they work out the answers that the rest will share.

        Otherwise each of the rest would wake, wait for that answer, and have to wake a second time.
        """
        waiting, self._subscribers = self._subscribers, Waiters()
        waiting.wake(_FIRST_FEW)
        if waiting:
            asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, waiting.wake_all)
