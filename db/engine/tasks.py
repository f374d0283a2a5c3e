"""Work that goes on when those who wait for it leave."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


def detached(work: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """Its failure reaches whoever still waits, and asyncio does not log it if nobody does."""
    task = asyncio.create_task(work, context=context)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
