"""What the writes of one commit read from the database. Nothing is read twice.

A session takes one command at a time. Whoever has the turn also fetches what the others wait for,
so writes that run side by side share their round trips.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

from db.engine.client import Document
from db.engine.pacing import paced
from db.engine.query import Query
from db.engine.reader import Reader
from db.engine.table import R, Table

Remembered: TypeAlias = Mapping[tuple[Table[Any], Any], Any]  # records by table and id
_IDS_AT_ONCE = 5000
_MOST_FOUND_TOGETHER = 2000


class SharedReads:
    def __init__(self, reader: Reader, remembered: Remembered) -> None:
        """`remembered` has records that are known to be stored, and that never change."""
        # A read that fails may have ended the transaction, so the commit must hear of it.
        self.failure: Exception | None = None
        self.reader, self._remembered = reader, remembered
        self._turn = asyncio.Lock()
        self._records: dict[Table[Any], dict[Any, Any]] = defaultdict(dict)  # None if absent
        self._answers: dict[tuple[Table[Any], str], list[Document]] = {}
        self._wanted_ids: dict[Table[Any], set[Any]] = defaultdict(set)
        self._wanted_queries: dict[tuple[Table[Any], str], list[Query]] = defaultdict(list)

    async def by_id(self, table: Table[R], ids: set[Any]) -> dict[Any, R]:
        known = self._records[table]
        if table.immutable:
            remembered = self._remembered
            known.update({id: remembered[table, id] for id in ids if (table, id) in remembered})
        if unread := ids.difference(known):
            self._wanted_ids[table] |= unread
            async with self._turn:
                if unread.difference(known):
                    await self._read_ids(table, list(self._wanted_ids.pop(table, unread)))
        return {id: known[id] for id in ids if known[id]}

    async def find(self, table: Table[Any], query: Query) -> list[Document]:
        """`by_id` then has the record of each of these documents."""
        key, kind = (table, repr(query)), (table, repr(query.hint))
        if key not in self._answers:
            self._wanted_queries[kind].append(query)
            async with self._turn:
                if key not in self._answers:
                    await self._answer_together(table, self._wanted_queries.pop(kind, []))
                if key not in self._answers:
                    self._answers[key] = await self._read(table, query)
        return self._answers[key]

    def immutable_records(self) -> Remembered:
        return {
            (table, id): record
            for table, known in self._records.items()
            if table.immutable
            for id, record in known.items()
            if record
        }

    async def _read_ids(self, table: Table[Any], ids: list[Any]) -> None:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            await self._read(table, Query({"_id": {"$in": ids[start : start + _IDS_AT_ONCE]}}))
        for id in ids:
            self._records[table].setdefault(id, None)

    async def _answer_together(self, table: Table[Any], queries: list[Query]) -> None:
        """Where they match too much between them, it leaves each to be sent with its own limit."""
        distinct = {repr(query): query for query in queries}
        if len(distinct) < 2:
            return
        either = {"$or": [query.filter for query in distinct.values()]}
        found = await self._read(table, Query(either, None, _MOST_FOUND_TOGETHER, queries[0].hint))
        if len(found) < _MOST_FOUND_TOGETHER:
            async for text, query in paced(distinct.items()):
                self._answers[table, text] = query.select(found)

    async def _read(self, table: Table[Any], query: Query) -> list[Document]:
        if self.failure:
            raise self.failure
        known = self._records[table]
        try:
            found = await self.reader.find_documents(
                table, query.filter, sort=query.sort, limit=query.limit, hint=query.hint
            )
            async for document in paced(found):
                if document["_id"] not in known:
                    known[document["_id"]] = table.load(document)
        except Exception as error:
            self.failure = error
            raise
        return found
