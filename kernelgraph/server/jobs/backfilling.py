"""Finishes the backfills that a process left behind when it died."""

import asyncio
from functools import partial

from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.service import Service
from kernelgraph.server.jobs.retrying import until_done

_LOOK_EVERY_SECONDS = 30


async def backfill(service: Service) -> None:
    finish = partial(backfills.finish_abandoned, service.store)
    while True:
        await until_done(finish, "link runs to their workload or implementation")
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
