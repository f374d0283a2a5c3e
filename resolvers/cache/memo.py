"""One cached value that any request may need, such as the search index."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.db.engine.client import deadline
from kernelgraph.db.engine.tasks import Shared

V = TypeVar("V")
_LONGEST_SECONDS = 60


class Memo(Generic[V]):
    """It is worked out to the end even if its waiters leave, or a slow one would never be ready.

    Only one computation runs at a time, however many writes make it stale.
    """

    def __init__(self, compute: Callable[[], Awaitable[V]]) -> None:
        self.last: V | None = None  # the latest value, even if that is stale
        self._compute = compute
        # `_running` is the latest computation to have begun. `_next` is the one that sees every
        # write so far: that same one, or after a write one that waits for it, or none yet.
        self._running: Shared[V] | None = None
        self._next: Shared[V] | None = None

    async def get(self) -> V:
        if self._next is None:
            self._next = Shared(self._work_out(), None, contextvars.Context())
        return await self._next.result()

    def forget(self) -> None:
        if self._next is self._running:
            self._next = None

    async def _work_out(self) -> V:
        if self._running:
            await self._running.finished()
        self._running = self._next
        try:
            with deadline(_LONGEST_SECONDS):
                self.last = await asyncio.to_thread(untrack, await self._compute())
        except BaseException:
            self.forget()
            raise
        return self.last
