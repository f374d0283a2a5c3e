"""Opens the database that the settings name, and the service over it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from kernelgraph.db.access import subject_secret
from kernelgraph.db.admin import served
from kernelgraph.db.admin.embedded import EmbeddedMongo
from kernelgraph.db.admin.mongod import find_mongod
from kernelgraph.db.engine.store import Store
from kernelgraph.resolvers.service import Service, open_service, open_store
from kernelgraph.server.settings import Settings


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
    suffix = settings.database_suffix
    with mongo_url(settings) as url:
        if settings.subject_secret:
            await subject_secret.give(url, suffix, settings.subject_secret.get_secret_value())
        async with open_store(url, suffix) as store:
            yield store


@asynccontextmanager
async def configured_service(settings: Settings) -> AsyncIterator[Service]:
    """For a command. It has the database itself, so it needs no token to read."""
    async with configured_store(settings) as store:
        options, is_chosen = settings.options(), "public_url" in settings.model_fields_set
        if not is_chosen and (url := await served.last_address(store.connection)):
            options = replace(options, public_url=url)
        async with open_service(store, options, live=False) as service:
            yield service
