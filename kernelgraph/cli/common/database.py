"""For the commands that work on the database itself, and not through the API."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeVar

from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.store import Store
from kernelgraph.server.runtime import configured_store, mongo_url
from kernelgraph.server.settings import Settings

T = TypeVar("T")


def with_store(work: Callable[[Store], Awaitable[T]], settings: Settings | None = None) -> T:
    async def run() -> T:
        async with configured_store(settings or Settings.load()) as store:
            return await work(store)

    return asyncio.run(run())


def with_connection(work: Callable[[Connection], Awaitable[T]]) -> T:
    """Unlike `with_store`, this neither creates nor upgrades the database."""
    settings = Settings.load()

    async def run(url: str) -> T:
        with closing(Connection(url, settings.database_suffix)) as connection:
            await connection.check()
            return await work(connection)

    with mongo_url(settings) as url:
        return asyncio.run(run(url))
