"""The jobs that finish what a write left for later."""

import asyncio
from functools import partial

from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.service import Service
from kernelgraph.server.jobs.retrying import until_done

_PAUSE_SECONDS = 0.25


async def detect(service: Service) -> None:
    """Searches series for changes soon after any process has written to them."""
    written = service.follower.signal_writes_to(SERIES.name)
    catch_up = partial(detection.catch_up, service.store, patient=True)
    while True:
        written.clear()
        if await until_done(catch_up, "search for changes"):
            await written.wait()
        await asyncio.sleep(_PAUSE_SECONDS)


_LOOK_EVERY_SECONDS = 30


async def backfill(service: Service) -> None:
    """Finishes the backfills that a process left behind when it died."""
    finish = partial(backfills.finish_abandoned, service.store)
    while True:
        await until_done(finish, "complete runs from their workload or implementation")
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
