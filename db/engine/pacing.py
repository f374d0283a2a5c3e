"""Long work that lets other requests run."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
V = TypeVar("V")
_STRETCH_SECONDS = 0.005
_MANY = 500


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """The same items, with a turn of the event loop between them every few milliseconds."""
    pause_at = time.monotonic() + _STRETCH_SECONDS
    for item in items:
        yield item
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + _STRETCH_SECONDS


async def computed(compute: Callable[[], T], *, long: bool) -> T:
    """Long work goes to a thread. For short work, that would cost more than the work itself."""
    return await asyncio.to_thread(compute) if long else compute()


async def computed_from(compute: Callable[[Sequence[V]], T], items: Sequence[V]) -> T:
    return await computed(lambda: compute(items), long=len(items) > _MANY)
