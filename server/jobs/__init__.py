"""What every server does beside answering requests."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from resolvers.service import Service
from server.jobs import delivering, detecting, linking


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    jobs = (linking.link(service), detecting.detect(service), delivering.deliver(service))
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
