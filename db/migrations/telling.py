"""An upgrade tells of its progress in the log, since any command or server may be doing it."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

logger = logging.getLogger("kernelgraph")
_EVERY_SECONDS = 5


@dataclass
class Stage:
    """Its `show` is a `ShowProgress`."""

    doing: str

    def show(self, doing: str, share: float) -> None:
        self.doing = f"{doing[0].lower()}{doing[1:]}, {share:.0%} done"


@contextmanager
def telling(database: str, stage: Stage) -> Iterator[None]:
    """Logs the stage every few seconds, so a quick upgrade says nothing."""
    has_told = False

    async def tell() -> None:
        nonlocal has_told
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            has_told = True
            logger.warning("Upgrading the database '%s': %s.", database, stage.doing)

    task = asyncio.create_task(tell())
    try:
        yield
    finally:
        task.cancel()
    if has_told:
        logger.warning("The database '%s' is upgraded.", database)
