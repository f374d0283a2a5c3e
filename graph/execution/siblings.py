"""Awaits the fields of an object, or the items of a list, with as few tasks as it can."""

import asyncio
from collections.abc import Sequence
from typing import Any

from graphql.pyutils import gather_with_cancel


async def fill_in(results: Any, waiting: Sequence[Any]) -> Any:
    """Replaces the awaitable at each of these keys with its value.

    Most of them find their record in the cache and never wait, so they are awaited in turn. The
    event loop gets to run our callback only if one does wait, and then the rest start as tasks.
    Each runs from start to end in one task, so its context variables stay its own.
    """
    if len(waiting) == 1:
        results[waiting[0]] = await results[waiting[0]]
        return results
    rest = iter(waiting)
    tasks: dict[Any, asyncio.Future[Any]] = {}

    def start_the_rest() -> None:
        for key in rest:
            tasks[key] = asyncio.ensure_future(results[key])

    callback = asyncio.get_running_loop().call_soon(start_the_rest)
    try:
        for key in rest:
            results[key] = await results[key]
    except (Exception, asyncio.CancelledError):
        start_the_rest()
        await _stop(list(tasks.values()))
        raise
    finally:
        callback.cancel()
    if tasks:
        for key, value in zip(tasks, await gather_with_cancel(*tasks.values()), strict=True):
            results[key] = value
    return results


async def _stop(tasks: list[asyncio.Future[Any]]) -> None:
    try:
        # A task that is cancelled before its first step leaves the coroutines in it never awaited.
        await asyncio.sleep(0)
    finally:
        for task in tasks:
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
