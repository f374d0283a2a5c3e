"""What every server does beside answering requests."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kernelgraph.resolvers.service import Service
from kernelgraph.server.chores import catching_up
from kernelgraph.server.chores.webhooks import delivering


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    chores = (
        catching_up.backfill(service),
        catching_up.detect(service),
        catching_up.clear_up_imports(service),
        catching_up.announce_contests(service),
        catching_up.sweep(service),
        delivering.deliver(service),
    )
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
