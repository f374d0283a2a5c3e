"""From settings to an open database and an engine over it."""

import gc
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from db.embedded import EmbeddedMongo
from db.mongod import find_mongod
from db.store import Store, open_store
from graph.engine import Engine
from resolvers.context import open_service
from server.settings import Settings


def collect_garbage_rarely() -> None:
    """We hold many long-lived objects and make few cycles, so frequent collections only rescan."""
    gc.freeze()
    gc.set_threshold(30_000, 20, 20)


@contextmanager
def mongo_url(settings: Settings) -> Iterator[str]:
    """The user's MongoDB, or else the embedded one, which runs until the block ends."""
    if settings.mongo_url:
        yield settings.mongo_url.get_secret_value()
        return
    embedded = EmbeddedMongo(
        settings.data_dir,
        lambda: find_mongod(settings.mongod, settings.cache_dir, settings.conda_channel),
    )
    with embedded.running() as url:
        yield url


@asynccontextmanager
async def configured_store(settings: Settings) -> AsyncIterator[Store]:
    with mongo_url(settings) as url:
        async with open_store(url, "_demo" if settings.demo else "") as store:
            yield store


@asynccontextmanager
async def open_engine(settings: Settings, *, live: bool = False) -> AsyncIterator[Engine]:
    async with (
        configured_store(settings) as store,
        open_service(store, settings.options(), live=live) as service,
    ):
        yield Engine(service, settings.limits())
