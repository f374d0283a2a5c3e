"""The jobs of one worker."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

from kernelgraph.db.engine.tasks import detached
from kernelgraph.resolvers.jobs.lanes import Lane

T = TypeVar("T")


class Workshop:
    """Each kind of job has a lane of its own, so a long import never delays a pull request."""

    def __init__(self) -> None:
        self.storing = Lane(at_once=4, of_one_sender=16)
        self.judging = Lane(at_once=2, of_one_sender=16)
        self.anonymous = Lane(at_once=1, of_one_sender=4)
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, job: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """It gets a context of its own, since it may outlast its request's deadline."""
        task = detached(job, Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
