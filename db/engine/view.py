"""Reads a database of any size in bounded memory, and in any order without an index for it."""

from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable
from contextlib import aclosing
from typing import Any, Generic

from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.scratch import Sorted, in_chunks
from kernelgraph.db.engine.table import R, Sort, Table, keys

LISTED_AT_ONCE = 2000
_FETCHED_AT_ONCE = 5000


class Listing(Sorted[None], Generic[R]):
    """Some documents of a table, sorted. A key has the fields of `order`, which end with the id."""

    def __init__(self, table: Table[R], *order: str) -> None:
        self.table, self.order = table, dict(keys(*order))
        self.order.setdefault("_id", 1)
        super().__init__(*self.order.values())

    def add_each(self, rows: Iterable[Bson]) -> None:
        for row in rows:
            self.add([row.get(field) for field in self.order], None)


class View:
    """The database as it is, for when nobody else writes. Otherwise use a `Moment`."""

    def __init__(self, reader: Reader, show: ShowProgress = unshown) -> None:
        self.reader = reader  # It always sees the present.
        self._show = show

    async def counters(self) -> Bson:
        return await self.reader.counters()

    async def count_events(self) -> int:
        return await self.reader.count(EVENTS, {})

    async def stored(self, table: Table[Any], ids: Iterable[Any]) -> dict[Any, Bson]:
        found: list[Bson] = []
        for some in in_chunks(set(ids), _FETCHED_AT_ONCE):
            present = await self.reader.find_bson(table, {"_id": {"$in": some}})
            found += await self._as_they_were(table, present)
        return {bson["_id"]: bson for bson in found}

    async def by_id(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        stored = await self.stored(table, ids)
        return {id: table.load(bson) async for id, bson in time_share.over(stored.items())}

    async def stream(
        self, table: Table[Any], query: Bson | None = None, order: Collection[str] = ()
    ) -> AsyncIterator[list[Bson]]:
        """The documents as they are stored, by their ids unless there is an `order`."""
        if query or order:
            await self.fill(listing := Listing(table, *order), query or {})
        async for chunk in self.read(listing) if query or order else self._whole(table):
            yield chunk

    async def fill(self, listing: Listing[Any], query: Bson, hint: Sort | None = None) -> None:
        """Adds the documents that match. They may then change without moving in the listing."""
        table, done = listing.table, 0
        total = await self._roughly_all(table)
        stages: list[Bson] = [{"$match": query}, {"$project": dict.fromkeys(listing.order, 1)}]
        found = self.reader.stream_aggregate(table, stages, hint=hint, size=LISTED_AT_ONCE)
        async with aclosing(found) as chunks:
            async for rows in chunks:
                changed = await self._changed(table, rows)
                listing.add_each(row for row in rows if row["_id"] not in changed)
                self._report(f"Listing {table.name}", done := done + len(rows), total)
        async with aclosing(self._among_changed(table, stages)) as chunks:
            async for rows in chunks:
                listing.add_each(rows)

    async def read(self, listing: Listing[Any], size: int = 0) -> AsyncIterator[list[Bson]]:
        table, done = listing.table, 0
        for ids in in_chunks((key[-1] for key in listing), size or table.streamed_at_once):
            found = await self.stored(table, ids)
            yield [found[id] for id in ids if id in found]
            self._report(f"Reading {table.name}", done := done + len(ids), len(listing))

    async def _whole(self, table: Table[Any]) -> AsyncIterator[list[Bson]]:
        """No write deletes a document or changes its id, so this cursor meets each one once."""
        done, total = 0, await self._roughly_all(table)
        async for chunk in self.reader.stream_bson(table, sort=keys("_id")):
            yield await self._as_they_were(table, chunk)
            self._report(f"Reading {table.name}", done := done + len(chunk), total)

    async def _roughly_all(self, table: Table[Any]) -> int:
        return await self.reader.database[table.name].estimated_document_count()

    def _report(self, doing: str, done: int, total: int) -> None:
        self._show(doing, done / max(total, done))

    async def _as_they_were(self, table: Table[Any], present: list[Bson]) -> list[Bson]:
        changed = await self._changed(table, present)
        return [was for each in present if (was := changed.get(each["_id"], each))]

    async def _changed(self, table: Table[Any], present: list[Bson]) -> dict[Any, Bson | None]:
        """Of these documents, those that have been written since, as they were if they existed."""
        return {}

    async def _among_changed(
        self, table: Table[Any], stages: list[Bson]
    ) -> AsyncGenerator[list[Bson], None]:
        """Runs a pipeline on all the documents that have been replaced since, as they were."""
        return
        yield
