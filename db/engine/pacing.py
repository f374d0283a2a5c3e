"""Long loops that let other requests run.

This is for work that belongs to no one request. A request's own goes by its `time_share`.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")
_STRETCH_SECONDS = 0.005


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """The same items, with a turn of the event loop between them every few milliseconds."""
    pause_at = time.monotonic() + _STRETCH_SECONDS
    for item in items:
        yield item
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + _STRETCH_SECONDS
