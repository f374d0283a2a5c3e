"""For the commands that work on the database itself, and not through the API."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kernelgraph.db.engine.store import Store
from kernelgraph.server.runtime import configured_store
from kernelgraph.server.settings import Settings

T = TypeVar("T")


def with_store(work: Callable[[Store], Awaitable[T]], settings: Settings | None = None) -> T:
    async def run() -> T:
        async with configured_store(settings or Settings.load()) as store:
            return await work(store)

    return asyncio.run(run())
