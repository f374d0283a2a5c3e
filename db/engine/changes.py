"""One write, gathered in memory. A dry run is a write that is never stored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pymongo import InsertOne, ReplaceOne

from catalog.events import Event, WriteBegan
from catalog.ranking import LadderChange
from catalog.times import now
from db.engine.log import EVENTS, CacheHints, LogEntry
from db.engine.reader import Reader
from db.engine.table import R, Table

# A write that changes too many ladders to list its patches names this as stale instead.
ALL_LADDERS = "ladders"
_MOST_STALE_KEYS = 5000
_MOST_LADDER_ENTRIES = 50_000


class Changes:
    def __init__(
        self,
        reader: Reader,
        version: int,
        actor: str | None = None,
        immutable: Mapping[tuple[Table[Any], Any], Any] | None = None,
    ) -> None:
        """`immutable` has records, by table and id, that are known to be stored as they are."""
        self._immutable = immutable or {}
        self.reader = reader  # It sees what is stored, and nothing that is gathered here.
        self.version = version  # the id of this write's first event
        self.actor = actor
        self.at = now()
        self.records: dict[Table[Any], dict[Any, Any]] = defaultdict(dict)
        self.created: dict[Table[Any], set[Any]] = defaultdict(set)
        self.ladders: list[LadderChange] = []
        self._read: dict[Table[Any], dict[Any, Any]] = defaultdict(dict)
        self._events: list[Event] = []

    @property
    def empty(self) -> bool:
        return not any(self.records.values())

    async def before(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        """The records as they were before this write."""
        wanted, read = set(ids), self._read[table]
        if table.immutable:
            known = self._immutable
            read.update({id: known[table, id] for id in wanted if (table, id) in known})
        unread = wanted - read.keys()
        read.update(dict.fromkeys(unread) | await self.reader.by_id(table, unread))
        return {id: read[id] for id in wanted if read[id]}

    async def get(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        """The records as they will be after this write."""
        wanted, changed = set(ids), self.records[table]
        unchanged = await self.before(table, wanted - changed.keys())
        return unchanged | {id: changed[id] for id in wanted & changed.keys()}

    async def one(self, table: Table[R], id: str) -> R | None:
        return (await self.get(table, [id])).get(id)

    def latest(self, table: Table[R], record: R) -> R:
        """A record that was read from the database, with this write's changes to it."""
        changed: R = self.records[table].get(record.id, record)
        return changed

    def add(self, table: Table[R], record: R) -> None:
        """Creates a record."""
        self.created[table].add(record.id)
        self.put(table, record)

    def put(self, table: Table[R], record: R) -> None:
        """Replaces a record that is stored, or that this write has added."""
        if table.immutable and record.id not in self.created[table]:
            raise TypeError(f"Stored {table.name} never change")
        self.records[table][record.id] = record

    def discard(self, table: Table[R], ids: Iterable[Any]) -> list[R]:
        """Undoes `add` for these ids. Records that are stored already are left alone."""
        new = self.created[table].intersection(ids)
        self.created[table] -= new
        return [self.records[table].pop(id) for id in new]

    def immutable_records_read(self) -> dict[tuple[Table[Any], Any], Any]:
        return {
            (table, id): record
            for table, read in self._read.items()
            if table.immutable
            for id, record in read.items()
            if record
        }

    def log(self, event: Event) -> None:
        self._events.append(event)

    async def store(self) -> int:
        """Sends all of it inside the reader's transaction, and gives the last event's id."""
        database, session = self.reader.database, self.reader.session
        # The hints need the old records, so they come before anything is overwritten.
        first = LogEntry(self.version, self.at, self.actor, WriteBegan(), await self._hints())
        for table, changed in self.records.items():
            writes = [
                InsertOne(table.dump(record))
                if id in self.created[table]
                else ReplaceOne({"_id": id}, table.dump(record))
                for id, record in changed.items()
            ]
            if writes:
                await database[table.name].bulk_write(writes, ordered=False, session=session)
        numbered = enumerate(self._events, self.version + 1)
        entries = [first, *(LogEntry(id, self.at, self.actor, event) for id, event in numbered)]
        await database[EVENTS.name].insert_many(map(EVENTS.dump, entries), session=session)
        return entries[-1].id

    async def _hints(self) -> CacheHints:
        touched: dict[str, set[str]] = {}
        for table, changed in self.records.items():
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
        if sum(4 + len(change.added) for change in self.ladders) > _MOST_LADDER_ENTRIES:
            return CacheHints({**stale, ALL_LADDERS: None})
        return CacheHints(stale, tuple(self.ladders))
