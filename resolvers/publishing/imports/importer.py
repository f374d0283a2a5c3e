"""Sends what readers find to the database, a batch at a time."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from functools import partial
from itertools import islice

from pydantic import TypeAdapter

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import (
    FollowUp,
    Item,
    NotRead,
    PlainRow,
    Refusal,
)
from kernelgraph.catalog.review.taking_back import Repeats
from kernelgraph.catalog.runs.source_texts import RemovedText
from kernelgraph.db.engine.turns import Crowded
from kernelgraph.resolvers.publishing import restoring
from kernelgraph.resolvers.publishing.imports import batches
from kernelgraph.resolvers.publishing.imports.destination import Destination
from kernelgraph.resolvers.runs.source_texts import REMOVED_TABLE
from kernelgraph.sources.reading import Found

_BATCHES_AHEAD = 2
_FOLLOW_UPS_AT_ONCE = 50
_REMOVAL = TypeAdapter(RemovedText)


class Importer:
    def __init__(self, destination: Destination, on_batch: Callable[[], None]) -> None:
        self._destination, self._summary = destination, destination.summary
        self._on_batch = on_batch
        self._waiting: list[Item] = []
        self._follow_ups: list[Item] = []
        self._ahead: deque[asyncio.Future[list[Item]]] = deque()

    async def run(self, found: Iterator[Found]) -> None:
        async with aclosing(self._batches(self._storable(found))) as read:
            async for batch in read:
                self._waiting += [item for item, _ in await self._store(batch)]
        # These runs lacked a protocol or an environment, which a later file may have brought.
        waiting = iter(self._waiting)
        while batch := batches.take(waiting, self._destination.batch_bytes):
            for _, refusal in await self._store(batch):
                self._summary.take(refusal)
        follow_ups = iter(self._follow_ups)
        while batch := list(islice(follow_ups, _FOLLOW_UPS_AT_ONCE)):
            for refusal in await self._destination.restore(batch):
                self._summary.take(refusal)

    async def _store(self, batch: list[Item]) -> list[tuple[Item, Refusal]]:
        """Stores it at once, or in small parts if others are writing. Gives the runs that wait."""
        try:
            return await self._store_part(batch, if_quiet=True)
        except Crowded:
            if self._ahead:
                # While the thread reads, each step of a write waits for Python's lock, and every
                # other writer waits for that write.
                await asyncio.wait(self._ahead)
        waiting, items = [], iter(batch)
        while part := batches.take(items, batches.SMALL_BYTES):
            waiting += await self._store_part(part, if_quiet=False)
        return waiting

    async def _store_part(self, part: list[Item], *, if_quiet: bool) -> list[tuple[Item, Refusal]]:
        outcome = await self._destination.store(batches.without_repeats(part), if_quiet=if_quiet)
        self._summary.note(*map(str, outcome.texts_refused))
        self._on_batch()
        return outcome.waiting

    async def _batches(self, items: Iterator[Item]) -> AsyncGenerator[list[Item], None]:
        """One thread reads a few batches ahead, so that it keeps busy while MongoDB works."""
        thread, ahead = ThreadPoolExecutor(1), self._ahead
        take = partial(batches.take, items, self._destination.batch_bytes)
        read = partial(asyncio.get_running_loop().run_in_executor, thread, take)
        ahead.extend(read() for _ in range(_BATCHES_AHEAD))
        try:
            while batch := await ahead.popleft():
                ahead.append(read())
                yield batch
        finally:
            while ahead:
                ahead.pop().cancel()
            thread.shutdown()

    def _storable(self, found: Iterator[Found]) -> Iterator[Item]:
        """The items that go into batches. It counts or keeps all the rest."""
        repeats = Repeats()
        for each in found:
            match each:
                # A removal does not wait for the end, so an import that is cut off has it too.
                case Item(document=PlainRow(table, row)) if table == REMOVED_TABLE:
                    try:
                        yield Item(each.place, restoring.read_row(_REMOVAL, row))
                    except Invalid as error:
                        self._summary.take(Refusal(each.place, str(error)))
                case Item(document=PlainRow(table)) if table not in restoring.PLAIN_TABLES:
                    self._summary.take(NotRead(table))
                case Item(document=document) if isinstance(document, FollowUp):
                    self._follow_ups.append(each)
                case Item():
                    yield repeats.flagged(each)
                case _:
                    self._summary.take(each)
