"""Stops the work for a client that has gone. Uvicorn would let it run to its end."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

T = TypeVar("T")
_WATCH_AFTER_SECONDS = 0.1  # Watching takes a task, which most requests are too quick to need.


async def unless_client_leaves(work: Awaitable[T], receive: Receive) -> T:
    """Raises `ClientDisconnect` if it does leave. The request's body must have been read."""
    watching: list[asyncio.TimerHandle | asyncio.Task[None]] = []

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        leaving.reschedule(0)

    def start_watching() -> None:
        watching.append(asyncio.create_task(watch()))

    try:
        async with asyncio.timeout(None) as leaving:
            loop = asyncio.get_running_loop()
            watching.append(loop.call_later(_WATCH_AFTER_SECONDS, start_watching))
            try:
                return await work
            finally:
                for each in watching:
                    each.cancel()
    except TimeoutError:
        if leaving.expired():
            raise ClientDisconnect from None
        raise
