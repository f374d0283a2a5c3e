"""The chores that finish what a write left for later."""

import asyncio
from contextlib import suppress
from functools import partial

from kernelgraph.catalog.common.times import now
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.access import contests
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.jobs import folders
from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.resolvers.service import Service
from kernelgraph.server.chores.retrying import until_done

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


async def announce_contests(service: Service) -> None:
    """Tells subscribers and caches when a contest opens or closes."""
    written = service.follower.signal_writes_to(CONTESTS.name)
    while True:
        written.clear()
        due = await until_done(partial(contests.announce_due, service.store), "close a contest")
        # A sleep does not follow the clock when that is set, or when the machine is paused.
        seconds = min((due - now()).total_seconds(), _LOOK_EVERY_SECONDS) if due else None
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await written.wait()


async def sweep(service: Service) -> None:
    """Deletes the copies that were kept for an export or a `verify` that died."""
    while True:
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
        await until_done(service.store.sweep, "delete the copies of an interrupted export")


async def clear_up_imports(service: Service) -> None:
    """Marks the imports of a process that died, and removes the files that it had been sent."""
    mark = partial(imports.mark_abandoned, service.store)
    while True:
        await asyncio.to_thread(folders.remove_abandoned)
        await until_done(mark, "mark interrupted imports")
        await asyncio.sleep(imports.LONGEST_SILENCE.total_seconds() / 4)
