"""Stops the work for a client that has gone. Uvicorn would let it run to its end."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from kernelgraph.db.engine.time_limit import TimeLimit

T = TypeVar("T")
_WATCH_AFTER_SECONDS = 0.1  # Watching takes a task, which most requests are too quick to need.


class _UntilClientLeaves(TimeLimit):
    def __init__(self, receive: Receive) -> None:
        super().__init__(_WATCH_AFTER_SECONDS)
        self._receive = receive

    def _when_due(self) -> None:
        self._pending = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        super()._when_due()


async def unless_client_leaves(work: Awaitable[T], receive: Receive) -> T:
    """Raises `ClientDisconnect` if it does leave. The request's body must have been read."""
    try:
        with _UntilClientLeaves(receive) as stay:
            return await work
    except TimeoutError:
        if stay.expired:
            raise ClientDisconnect from None
        raise
