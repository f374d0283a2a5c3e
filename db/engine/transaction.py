"""The writes that share one transaction, and storing them. A dry run is one that is not stored."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kernelgraph.catalog.common.events import Event, WriteBegan
from kernelgraph.catalog.common.times import now
from kernelgraph.db.engine import old_hints, time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.log import EVENTS, UNPATCHED, CacheHints, LogEntry
from kernelgraph.db.engine.read_cache import size_of
from kernelgraph.db.engine.shared_reads import SharedReads
from kernelgraph.db.engine.table import COUNTERS, META
from kernelgraph.db.engine.updates import statements
from kernelgraph.db.engine.write import T, Work, Write

_INSERTED_AT_ONCE = 2000
_MOST_STALE_KEYS = 5000
_MOST_PATCHED = 50_000


@dataclass(frozen=True)
class Upkeep:
    """Keeps what is derived from the documents in step with them."""

    after_write: Work[None]
    before_storing: Callable[["Transaction"], Awaitable[None]]


class Transaction(Write):
    """As `Write`, it is the sum of its writes."""

    def __init__(self, stored: SharedReads, upkeep: Upkeep) -> None:
        super().__init__(stored, stored.cache.offset + 1, now())
        self.reader = stored.reader  # It sees what is stored, and nothing that is gathered here.
        self.writes: list[Write] = []  # those that changed something, in order
        self.size = 0  # roughly the bytes that they changed
        self.patches: list[Any] = []
        self._patched = 0
        self._upkeep = upkeep

    def patch(self, patch: object, *, size: int) -> None:
        """Logs a dataclass with which every process can correct a cached answer."""
        self.patches.append(patch)
        self._patched += size

    async def read_ahead(self, works: Iterable[Work[Any]]) -> None:
        """Runs these side by side and drops their changes, so that they share their reads.

        Each then finds nearly all that it needs in memory when its turn comes.
        """
        await asyncio.gather(*map(self._gather, works), return_exceptions=True)
        self.check_reads()

    def check_reads(self) -> None:
        """A read that failed is the failure of the whole transaction, and not of one write."""
        if self._stored.failure:
            raise self._stored.failure

    async def write(self, work: Work[T], actor: str | None = None) -> T:
        """Takes in all that `work` changes, or nothing if it raises."""
        result, write = await self._gather(work, actor)
        if not write.empty:
            self.writes.append(write)
            for table, changed in write.documents.items():
                self.created[table] |= write.created[table]
                for document in changed.values():
                    self.put(table, document)
                    self.size += size_of(document)
                self._dumped[table] |= write._dumped[table]
        return result

    async def _gather(self, work: Work[T], actor: str | None = None) -> tuple[T, Write]:
        # Every write logs at least one event, so no later transaction can reuse this version.
        write = Write(self._stored, self.version + len(self.writes), self.at, actor, self)
        result = await work(write)
        await self._upkeep.after_write(write)
        return result, write

    async def finish(self) -> None:
        await self._upkeep.before_storing(self)

    async def store(self) -> int:
        """Sends all of it inside the reader's transaction, and gives the last event's id.

        New documents go before the counters, so a transaction that takes its turn only there
        holds up other writers for as short a time as it can.
        """
        database, session = self.reader.database, self.reader.session
        # The hints need the old documents, so they come before anything is overwritten.
        events = [
            EVENTS.dump(each) async for each in time_share.over(self._entries(await self._hints()))
        ]
        inserts, replacements, counts = {}, {}, dict[str, int]()
        for table in list(self.documents):
            dumped, created = await self._changed_bson(table), self.created[table]
            inserts[table.name] = new = [each for id, each in dumped.items() if id in created]
            counts |= {table.name: len(new)} if table.counted else {}
            replacements[table.name] = await statements(
                (each for id, each in dumped.items() if id not in created), self._stored.bson[table]
            )
        for callback in (each for write in self.writes for each in write.on_sending):
            callback()
        for name, new in inserts.items():
            await self._insert(name, new)
        last_event = self.version + len(events) - 1
        await database[META].update_one(
            COUNTERS, {"$set": {"events": last_event}, "$inc": counts}, session=session
        )
        for name, writes in replacements.items():
            if writes:
                await database[name].bulk_write(writes, ordered=False, session=session)
        await self._insert(EVENTS.name, events)
        await old_hints.cut_short(database, session, self.version - 1, last_event)
        return last_event

    async def _insert(self, name: str, dumped: list[Bson]) -> None:
        """The driver holds Python's lock while it encodes a command, so none may be huge."""
        for start in range(0, len(dumped), _INSERTED_AT_ONCE):
            await self.reader.database[name].insert_many(
                dumped[start : start + _INSERTED_AT_ONCE], session=self.reader.session
            )

    def _entries(self, hints: CacheHints) -> Iterator[LogEntry[Event]]:
        events = ((write, each) for write in self.writes for each in (WriteBegan(), *write.events))
        for id, (write, event) in enumerate(events, self.version):
            yield LogEntry(id, self.at, write.actor, event, hints if id == self.version else None)

    async def _hints(self) -> CacheHints:
        touched: dict[str, set[str]] = {}
        for table, changed in list(self.documents.items()):
            touched[table.name] = set(changed)
            if table.cache_keys:
                old = await self.before(table, changed.keys() - self.created[table])
                for key in table.cache_keys:
                    values = map(key.of, (*old.values(), *changed.values()))
                    touched[key.name] = {value for value in values if value is not None}
        stale = {
            name: sorted(values) if len(values) <= _MOST_STALE_KEYS else None
            for name, values in touched.items()
            if values
        }
        if self._patched > _MOST_PATCHED:
            return CacheHints({**stale, UNPATCHED: None})
        return CacheHints(stale, tuple(self.patches))
