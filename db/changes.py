"""One write, gathered in memory. A dry run is a write that is never stored."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pymongo import InsertOne, ReplaceOne

from catalog.events import Event, EventType
from catalog.ranking import LadderChange
from catalog.times import now
from db.reader import Reader
from db.tables import EVENTS, R, Table

_MOST_STALE_KEYS = 5000
_MOST_RUNGS = 50_000


class Changes:
    def __init__(self, reader: Reader, version: int, actor: str | None = None) -> None:
        self.reader = reader  # sees what is stored, and not what is gathered here
        self.version = version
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

    async def get(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        """The records as they will be after this write."""
        wanted, changed, read = set(ids), self.records[table], self._read[table]
        unread = wanted - changed.keys() - read.keys()
        read.update(dict.fromkeys(unread), **await self.reader.by_id(table, unread))
        return {id: found for id in wanted if (found := changed.get(id) or read.get(id))}

    async def one(self, table: Table[R], id: str) -> R | None:
        return (await self.get(table, [id])).get(id)

    def latest(self, table: Table[R], record: R) -> R:
        """A record that was read from the database, with this write's changes to it."""
        changed: R = self.records[table].get(record.id, record)
        return changed

    def add(self, table: Table[R], record: R) -> None:
        self.created[table].add(record.id)
        self.put(table, record)

    def put(self, table: Table[R], record: R) -> None:
        self.records[table][record.id] = record

    def discard(self, table: Table[R], ids: Iterable[Any]) -> list[R]:
        """Takes back those of these records that this write was to create."""
        new = self.created[table].intersection(ids)
        self.created[table] -= new
        return [self.records[table].pop(id) for id in new]

    def log(self, type: EventType, subject: str, **facts: Any) -> None:
        id = self.version + len(self._events) + 1
        self._events.append(
            Event(id=id, type=type, at=self.at, actor=self.actor, subject=subject, **facts)
        )

    async def store(self) -> int:
        """Sends all of it inside the reader's transaction, and gives the last event's number."""
        database, session = self.reader.database, self.reader.session
        for table, changed in self.records.items():
            writes = [
                InsertOne(table.dump(record))
                if id in self.created[table]
                else ReplaceOne({"_id": id}, table.dump(record))
                for id, record in changed.items()
            ]
            if writes:
                await database[table.name].bulk_write(writes, ordered=False, session=session)
        events = [self._opening_event(), *self._events]
        await database[EVENTS.name].insert_many(map(EVENTS.dump, events), session=session)
        return events[-1].id

    def _opening_event(self) -> Event:
        touched: dict[str, set[str]] = defaultdict(set)
        for table, changed in self.records.items():
            for record in changed.values():
                for cache, key in ((table.name, record.id), *table.feeds(record)):
                    if key is not None:
                        touched[cache].add(key)
        stale = {
            cache: sorted(ids) if len(ids) <= _MOST_STALE_KEYS else None
            for cache, ids in touched.items()
        }
        ladders = tuple(self.ladders)
        if sum(4 + len(change.added) for change in ladders) > _MOST_RUNGS:
            ladders, stale["ladders"] = (), None
        return Event(
            id=self.version,
            type=EventType.WRITE,
            at=self.at,
            actor=self.actor,
            stale=stale,
            ladders=ladders,
        )
