"""Sends what readers find to the database, a batch at a time."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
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

_FOLLOW_UPS_AT_ONCE = 50
_REMOVAL = TypeAdapter(RemovedText)


class _Reader:
    """Reads the next batch in a thread, while MongoDB stores the last one.

    It begins no sooner, since it would take Python's lock from the write, and MongoDB would idle.
    """

    def __init__(self, items: Iterator[Item], most_bytes: float) -> None:
        self._items, self._most_bytes = items, most_bytes
        self._thread = ThreadPoolExecutor(1)
        self._reading: asyncio.Future[list[Item]] | None = None

    def begin(self) -> None:
        self._reading = self._reading or asyncio.wrap_future(
            self._thread.submit(batches.take_large, self._items, self._most_bytes)
        )

    async def rest(self) -> None:
        """Returns once the thread is idle."""
        if self._reading:
            await asyncio.wait([self._reading])

    async def next_batch(self) -> list[Item]:
        self.begin()
        assert self._reading
        batch, self._reading = await self._reading, None
        return batch

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._thread.shutdown()


class Importer:
    def __init__(self, destination: Destination, on_batch: Callable[[], None]) -> None:
        self._destination, self._summary = destination, destination.summary
        self._on_batch = on_batch
        self._waiting: list[Item] = []
        self._follow_ups: list[Item] = []

    async def run(self, found: Iterator[Found]) -> None:
        with closing(_Reader(self._storable(found), self._destination.batch_bytes)) as reader:
            while batch := await reader.next_batch():
                self._waiting += [item for item, _ in await self._store(batch, reader)]
        # These runs lacked a protocol or an environment, which a later file may have brought.
        with closing(_Reader(iter(self._waiting), self._destination.batch_bytes)) as reader:
            while batch := await reader.next_batch():
                for _, refusal in await self._store(batch, reader):
                    self._summary.take(refusal)
        follow_ups = iter(self._follow_ups)
        while batch := list(islice(follow_ups, _FOLLOW_UPS_AT_ONCE)):
            for refusal in await self._destination.restore(batch):
                self._summary.take(refusal)

    async def _store(self, batch: list[Item], reader: _Reader) -> list[tuple[Item, Refusal]]:
        """Stores it at once, or in small parts if others are writing. Gives the runs that wait."""
        try:
            return await self._store_part(batch, if_quiet=True, on_sending=[reader.begin])
        except Crowded:
            # While the thread reads, each step of a write waits for Python's lock, and every
            # other writer waits for that write.
            await reader.rest()
        waiting, items = [], iter(batch)
        while part := batches.take(items, batches.SMALL_BYTES):
            waiting += await self._store_part(part, if_quiet=False)
        return waiting

    async def _store_part(
        self, part: list[Item], *, if_quiet: bool, on_sending: Sequence[Callable[[], None]] = ()
    ) -> list[tuple[Item, Refusal]]:
        items = batches.without_repeats(part)
        outcome = await self._destination.store(items, if_quiet=if_quiet, on_sending=on_sending)
        self._summary.note(*map(str, outcome.texts_refused))
        self._on_batch()
        return outcome.waiting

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
