"""A chore must outlive any fault, since nothing would start it again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kernelgraph.db.engine.client import explained

T = TypeVar("T")
_OUTAGE_SECONDS, _FAULT_SECONDS = 1, 30
logger = logging.getLogger("kernelgraph")


async def until_done(attempt: Callable[[], Awaitable[T]], what: str) -> T:
    while True:
        try:
            return await attempt()
        except Exception as error:
            is_outage = explained(error)  # The follower reports that MongoDB is away.
            if not is_outage:
                logger.exception("Cannot %s.", what)
            await asyncio.sleep(_OUTAGE_SECONDS if is_outage else _FAULT_SECONDS)
