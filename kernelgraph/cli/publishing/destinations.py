"""Where an import goes: into the database itself, or through a server."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from kernelgraph.cli.common.api import LocalApi, open_api
from kernelgraph.cli.publishing.ranks import Placed, fetch_ranks
from kernelgraph.cli.publishing.remote import ServerDestination
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.schema import build_schema
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.publishing.importing import DatabaseDestination
from kernelgraph.resolvers.service import Service
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings

# The server's limits protect it from strangers, and must not cut an operator's import short.
_IMPORT_LIMITS = Limits(seconds=600)


class LocalDestination(DatabaseDestination):
    """Writes to the database directly, since an export holds more than `runsPublish` takes."""

    def __init__(self, service: Service, context: Context, *, dry_run: bool) -> None:
        super().__init__(context, dry_run=dry_run)
        # With the same context, the API sees what a dry run would have stored.
        self.api = LocalApi(build_schema(service, _IMPORT_LIMITS), context)

    async def ranks(self, ids: Sequence[str]) -> list[Placed]:
        return await fetch_ranks(self.api, ids)


@asynccontextmanager
async def open_destination(
    settings: Settings, url: str | None, *, dry_run: bool
) -> AsyncIterator[LocalDestination | ServerDestination]:
    if url is None:
        async with configured_service(settings) as service:
            yield LocalDestination(service, await service.context(Caller()), dry_run=dry_run)
            if not dry_run:
                await detection.catch_up(service.store)
    else:
        async with open_api(settings, url) as api:
            yield ServerDestination(api, dry_run=dry_run)
