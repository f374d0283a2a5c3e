"""The writes of one process wait in line, and those that wait together share a transaction.

Each is all or nothing, sees those before it, and fails alone. None hears its answer until a
majority has the transaction, since even a refusal may rest on what a neighbour wrote.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import Any

from pymongo import errors

from kernelgraph.db.engine.client import deadline_at, ends_at, explained
from kernelgraph.db.engine.tasks import detached
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.turns import Turns
from kernelgraph.db.engine.write import T, Work

MOST_WRITES = 64
MOST_BYTES = 500_000  # A transaction takes no further write once it has changed this much.
_SHORTEST_REST_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class _Waiting:
    work: Work[Any]
    actor: str | None
    large: bool
    ends_at: float
    answer: asyncio.Future[Any]  # It is cancelled once its caller has left.


_Replies = dict[_Waiting, Callable[[], object]]


class Writer:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._line: deque[_Waiting] = deque()
        self._serving: asyncio.Task[None] | None = None
        self._large_turn = asyncio.Lock()
        self._rested_at = 0.0

    async def write(self, work: Work[T], actor: str | None) -> T:
        return await self._wait_in_line(work, actor, large=False)

    async def write_large(self, work: Work[T], actor: str | None) -> T:
        """Large writes join the line one at a time, so that small ones get in between them."""
        async with self._large_turn:
            await asyncio.sleep(self._rested_at - time.monotonic())
            started = time.monotonic()
            try:
                return await self._wait_in_line(work, actor, large=True)
            finally:
                # The rest outlasts the backoff of another process that has waited all this time.
                ended = time.monotonic()
                self._rested_at = ended + min(_SHORTEST_REST_SECONDS + (ended - started) / 8, 0.2)

    async def _wait_in_line(self, work: Work[T], actor: str | None, *, large: bool) -> T:
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._line.append(_Waiting(work, actor, large, ends_at(), answer))
        if self._serving is None or self._serving.done():
            # It gets its own context, since one caller's deadline must not end it for the others.
            self._serving = detached(self._serve(), Context())
        limit = asyncio.timeout(ends_at() - time.monotonic() if ends_at() < float("inf") else None)
        try:
            async with limit:
                return await answer
        except TimeoutError:
            if limit.expired():
                raise errors.ExecutionTimeout("The write was not acknowledged in time") from None
            raise

    async def _serve(self) -> None:
        while self._line:
            writes = [self._line.popleft()]
            while self._line and len(writes) < MOST_WRITES:
                if writes[0].large or self._line[0].large:
                    break
                writes.append(self._line.popleft())
            await self._transact(writes)

    async def _transact(self, writes: list[_Waiting]) -> None:
        """Answers every one of these, in as few transactions as it can."""
        while writes := _still_wanted(writes):
            try:
                with deadline_at(max(write.ends_at for write in writes)):
                    replies = await self._turns.transact(partial(_fill, writes))
            except Exception as error:
                if len(writes) > 1 and not _is_outage(error):
                    # Nothing was stored, and one of them is to blame. Halving finds which.
                    await self._transact(writes[: len(writes) // 2])
                    continue
                replies = {write: partial(write.answer.set_exception, error) for write in writes}
            for write in _still_wanted(list(replies)):
                replies[write]()


async def _fill(writes: list[_Waiting], transaction: Transaction) -> _Replies:
    if len(writes) > 1:
        await transaction.read_ahead(write.work for write in _still_wanted(writes))
    replies: _Replies = {}
    for write in writes:
        if write.answer.done() or transaction.size >= MOST_BYTES:
            continue
        try:
            result = await transaction.write(write.work, write.actor)
            replies[write] = partial(write.answer.set_result, result)
        except Exception as error:
            replies[write] = partial(write.answer.set_exception, error)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            replies[write] = write.answer.cancel  # Only something that it awaited was cancelled.
        transaction.check_reads()
    return replies


def _still_wanted(writes: list[_Waiting]) -> list[_Waiting]:
    return [write for write in writes if not write.answer.done()]


def _is_outage(error: Exception) -> bool:
    """After one of these the transaction may yet have been stored, so it must not be made again."""
    return isinstance(error, errors.PyMongoError) and explained(error) is not None
