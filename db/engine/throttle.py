"""Bounds the reads that are under way, and stops in MongoDB those that nobody waits for."""

import asyncio
import itertools
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from pymongo import errors

from kernelgraph.db.engine import MOTOR_THREADS
from kernelgraph.db.engine.client import Bson, Connection, deadline
from kernelgraph.db.engine.tasks import detached

T = TypeVar("T")
READS_PER_REQUEST = 3
# These threads are left for the events log, its change stream, the writer and stopping reads.
_RESERVED_THREADS = 8
_GRACE_SECONDS = 0.05
_allowance: ContextVar[asyncio.Semaphore | None] = ContextVar("allowance", default=None)


@contextmanager
def as_one_request() -> Iterator[None]:
    """All the tasks that start inside it share one allowance of reads."""
    token = _allowance.set(asyncio.Semaphore(READS_PER_REQUEST))
    try:
        yield
    finally:
        _allowance.reset(token)


def one_read() -> AbstractAsyncContextManager[None]:
    """Waits until the current request may have one more read under way."""
    return _allowance.get() or nullcontext()


class Throttle:
    def __init__(self, connection: Connection) -> None:
        self._admin = connection.admin
        self._threads = asyncio.Semaphore(max(MOTOR_THREADS - _RESERVED_THREADS, 1))
        self._comments = map(f"{secrets.token_hex(6)}-{{}}".format, itertools.count())
        self._unwanted: dict[str, asyncio.Future[Any]] = {}
        self._stopping: asyncio.Task[None] | None = None

    async def read(self, send: Callable[[str], Awaitable[T]]) -> T:
        """`send` must put the comment that it is given on its command, so that we can find it."""
        async with one_read():
            await self._threads.acquire()
            try:
                reading = asyncio.ensure_future(send(comment := next(self._comments)))
            except BaseException:
                self._threads.release()
                raise
            # Cancelling does not end Motor's thread, so only the read's own end frees it.
            reading.add_done_callback(lambda _: self._threads.release())
            try:
                return await asyncio.shield(reading)
            except asyncio.CancelledError:
                self._stop(comment, reading)
                raise

    def _stop(self, comment: str, reading: asyncio.Future[Any]) -> None:
        def ended(_: object) -> None:
            del self._unwanted[comment]
            if not reading.cancelled():
                reading.exception()  # Otherwise asyncio would log that it was interrupted.

        self._unwanted[comment] = reading
        reading.add_done_callback(ended)
        if self._stopping is None or self._stopping.done():
            self._stopping = detached(self._kill_unwanted(), Context())

    async def _kill_unwanted(self) -> None:
        """Tries until each has ended, since a read may be on its way or between two batches."""
        await asyncio.sleep(_GRACE_SECONDS)
        while self._unwanted:
            # A MongoDB user needs no privilege to list and kill their own operations.
            pipeline: list[Bson] = [
                {"$currentOp": {"localOps": True}},
                {"$match": {"command.comment": {"$in": list(self._unwanted)}}},
                {"$project": {"opid": 1}},
            ]
            with deadline(2), suppress(errors.PyMongoError):
                for operation in await self._admin.aggregate(pipeline).to_list():
                    await self._admin.command("killOp", op=operation["opid"])
            await asyncio.sleep(_GRACE_SECONDS)
