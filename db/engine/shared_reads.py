"""What the writes of one transaction read from the database. Nothing is read twice.

A session takes one command at a time. Whoever has the turn also fetches what the others wait for,
so writes that run side by side share their round trips.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Query
from kernelgraph.db.engine.read_cache import ReadCache
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import R, Table

T = TypeVar("T")
_IDS_AT_ONCE = 5000
_MOST_FOUND_TOGETHER = 2000


class SharedReads:
    def __init__(self, reader: Reader, cache: ReadCache) -> None:
        self.reader, self.cache = reader, cache
        # A read that fails may have ended the transaction, so it fails every write in it.
        self.failure: Exception | None = None
        # The documents that this transaction has read itself, as they are stored.
        self.bson: dict[Table[Any], dict[Any, Bson]] = defaultdict(dict)
        self._turn = asyncio.Lock()
        self._wanted_ids: dict[Table[Any], set[Any]] = defaultdict(set)
        self._wanted_queries: dict[tuple[Table[Any], str], dict[str, Query]] = defaultdict(dict)

    async def by_id(self, table: Table[R], ids: set[Any]) -> dict[Any, R]:
        documents = self.cache.documents[table]
        if unread := ids.difference(documents):
            self._wanted_ids[table] |= unread
            async with self._turn:
                if unread.difference(documents):
                    await self._read_ids(table, list(self._wanted_ids.pop(table, unread)))
        return {id: documents[id] for id in ids if documents[id]}

    async def find(self, table: Table[Any], query: Query) -> list[Bson]:
        """`by_id` then has each of these as a document."""
        answers, text = self.cache.answers[table], repr(query)
        if text not in answers:
            kind = (table, repr(query.hint))
            self._wanted_queries[kind][text] = query
            async with self._turn:
                if text not in answers:
                    await self._answer_together(table, self._wanted_queries.pop(kind, {}))
                if text not in answers:
                    self.cache.add_answer(table, text, await self._read(table, query))
        return answers[text]

    async def _read_ids(self, table: Table[Any], ids: list[Any]) -> None:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            await self._read(table, Query({"_id": {"$in": ids[start : start + _IDS_AT_ONCE]}}))
        for id in set(ids).difference(self.cache.documents[table]):
            self.cache.add_document(table, id, None)

    async def _answer_together(self, table: Table[Any], queries: dict[str, Query]) -> None:
        """Where they match too much between them, it leaves each to be sent with its own limit."""
        if len(queries) < 2:
            return
        either = {"$or": [query.filter for query in queries.values()]}
        hint = next(iter(queries.values())).hint
        found = await self._read(table, Query(either, limit=_MOST_FOUND_TOGETHER, hint=hint))
        if len(found) < _MOST_FOUND_TOGETHER:
            async for text, query in time_share.over(queries.items()):
                self.cache.add_answer(table, text, query.select(found))

    async def read(self, send: Callable[[Reader], Awaitable[T]]) -> T:
        """For what is no query of documents. Its answer is not kept."""
        async with self._turn:
            with self._failing_all():
                return await send(self.reader)

    async def _read(self, table: Table[Any], query: Query) -> list[Bson]:
        with self._failing_all():
            found = await self.reader.find_bson(
                table, query.filter, sort=query.sort, limit=query.limit, hint=query.hint
            )
            async for bson in time_share.over(found):
                self.bson[table][bson["_id"]] = bson
                if bson["_id"] not in self.cache.documents[table]:
                    self.cache.add_document(table, bson["_id"], table.load(bson))
        return found

    @contextmanager
    def _failing_all(self) -> Iterator[None]:
        if self.failure:
            raise self.failure
        try:
            yield
        except Exception as error:
            self.failure = error
            raise
