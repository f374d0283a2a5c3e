"""Shares a worker's processes fairly among those who send it jobs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

from kernelgraph.catalog.common.errors import Busy


class Lane:
    """One sender runs at most half of its jobs, so the senders who wait take turns."""

    def __init__(self, at_once: int, of_one_sender: int) -> None:
        """`of_one_sender` counts all of their jobs: those that arrive, wait or run."""
        self._at_once, self._of_one_sender = at_once, of_one_sender
        self._running = asyncio.Semaphore(at_once)
        self._shares = WeakValueDictionary[str, asyncio.Semaphore]()
        self._present = Counter[str]()

    @contextmanager
    def place(self, sender: str) -> Iterator[None]:
        """Each job's files wait on the disk, so their number has a limit."""
        if self._present[sender] >= self._of_one_sender:
            raise Busy(
                f"One sender may have {self._of_one_sender} imports or checks under way. "
                "Try again shortly"
            )
        if self._present.total() >= 8 * self._of_one_sender:
            raise Busy("The server has too many imports and checks waiting. Try again shortly")
        self._present[sender] += 1
        try:
            yield
        finally:
            self._present -= Counter([sender])

    @asynccontextmanager
    async def turn(self, sender: str) -> AsyncIterator[None]:
        share = self._shares.setdefault(sender, asyncio.Semaphore(max(self._at_once // 2, 1)))
        async with share, self._running:
            yield
