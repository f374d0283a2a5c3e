"""One write, gathered in memory.

Everything that it reads here includes its own changes, and those of the writes before it.
"""

import weakref
from collections import ChainMap, defaultdict
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeAlias, TypeVar

from kernelgraph.catalog.common.events import Event
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Query
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.shared_reads import SharedReads
from kernelgraph.db.engine.table import R, Sort, Table

T = TypeVar("T")
Work: TypeAlias = Callable[["Write"], Awaitable[T]]
_Documents: TypeAlias = dict[Table[Any], dict[Any, Any]]


class Write:
    def __init__(
        self,
        stored: SharedReads,
        version: int,
        at: datetime,
        actor: str | None = None,
        earlier: "Write | None" = None,
    ) -> None:
        """`earlier` has what the writes before this one changed, and is not stored yet."""
        self.version = version  # It is higher than that of any write before.
        self.at = at
        self.actor = actor
        self.documents: _Documents = defaultdict(dict)
        self.created: dict[Table[Any], set[Any]] = defaultdict(set)
        self.events: list[Event] = []
        # These are called once all is worked out, when it is MongoDB's turn to be busy.
        self.on_sending: list[Callable[[], None]] = []
        self._stored = stored
        # A transaction lists its writes, and a cycle would keep both until a rare full collection.
        self._earlier: Write | None = weakref.proxy(earlier) if earlier else None
        self._layers: list[_Documents] = (
            [self.documents, earlier.documents] if earlier else [self.documents]
        )
        self._dumped: dict[Table[Any], dict[Any, Bson]] = defaultdict(dict)

    @property
    def empty(self) -> bool:
        return not any(self.documents.values())

    async def before(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        """The documents as they were before this write."""
        return await self._through(table, ids, self._layers[1:])

    async def get(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        """The documents as they will be after this write."""
        return await self._through(table, ids, self._layers)

    async def _through(
        self, table: Table[R], ids: Iterable[Any], layers: list[_Documents]
    ) -> dict[Any, R]:
        wanted, found = set(ids), {}
        for layer in layers:
            changed = layer[table]
            for id in changed.keys() & wanted:
                found[id] = changed[id]
                wanted.remove(id)
        return found | await self._stored.by_id(table, wanted) if wanted else found

    async def one(self, table: Table[R], id: str) -> R | None:
        return (await self.get(table, [id])).get(id)

    async def find(
        self,
        table: Table[R],
        query: Bson,
        *,
        sort: Sort | None = None,
        limit: int = 0,
        hint: Sort | None = None,
    ) -> list[R]:
        """The documents that will match after this write. `query.py` has the operators."""
        asked, changed = Query(query, sort, limit, hint), await self._changed_bson(table)
        found = await self._stored.find(table, asked)
        if changed:
            if len(found) == limit and any(each["_id"] in changed for each in found):
                # A changed document may no longer match, and then the next one takes its place.
                found = await self._stored.find(table, replace(asked, limit=limit + len(changed)))
            unchanged = [each for each in found if each["_id"] not in changed]
            found = asked.select([*unchanged, *changed.values()])
        documents = await self.get(table, (each["_id"] for each in found))
        return [documents[each["_id"]] for each in found]

    async def first(
        self,
        table: Table[R],
        query: Bson,
        *,
        sort: Sort | None = None,
        hint: Sort | None = None,
    ) -> R | None:
        return next(iter(await self.find(table, query, sort=sort, limit=1, hint=hint)), None)

    async def read(self, send: Callable[[Reader], Awaitable[T]]) -> T:
        """For a pipeline. It sees only what is stored, so correct its answer with `unstored`."""
        return await self._stored.read(send)

    def unstored(self, table: Table[R]) -> Mapping[Any, R]:
        """What this write and those before it have changed in a table."""
        return ChainMap(*(layer[table] for layer in self._layers))

    def save(self, table: Table[R], document: R, stored: Container[Any]) -> None:
        """`put` if its id is among `stored`, and otherwise `add`."""
        (self.put if document.id in stored else self.add)(table, document)

    def latest(self, table: Table[R], document: R) -> R:
        """A document that was read earlier, with this write's changes to it since."""
        changed: R = self.documents[table].get(document.id, document)
        return changed

    def add(self, table: Table[R], document: R) -> None:
        """Creates a document."""
        if self._earlier and document.id in self._earlier.documents[table]:
            raise ValueError(f"The {table.name} have {document.id} already")
        self.created[table].add(document.id)
        self.put(table, document)

    def put(self, table: Table[R], document: R) -> None:
        """Replaces a document that exists, or that this write has added."""
        self.documents[table][document.id] = document
        self._dumped[table].pop(document.id, None)

    def discard(self, table: Table[R], ids: Iterable[Any]) -> list[R]:
        """Undoes `add` for these ids. Documents that existed before this write are left alone."""
        new = self.created[table].intersection(ids)
        self.created[table] -= new
        for id in new:
            self._dumped[table].pop(id, None)
        return [self.documents[table].pop(id) for id in new]

    def log(self, event: Event) -> None:
        self.events.append(event)

    async def _changed_bson(self, table: Table[Any]) -> dict[Any, Bson]:
        """What is yet to be stored in a table, as it will be stored."""
        dumped, documents = self._dumped[table], self.documents[table]
        if len(dumped) < len(documents):
            async for id in time_share.over([id for id in documents if id not in dumped]):
                dumped[id] = table.dump(documents[id])
        return await self._earlier._changed_bson(table) | dumped if self._earlier else dumped
