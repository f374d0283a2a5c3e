"""Reads that give documents, inside a session or outside one."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable
from functools import cache, partial
from typing import Any, TypeVar

from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson, Database, Session
from kernelgraph.db.engine.elections import Elections
from kernelgraph.db.engine.formats import refuse_later_format
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import COUNTERS, META, R, Sort, Table
from kernelgraph.db.engine.throttle import Throttle

T = TypeVar("T")
_BATCH = 5000


class Reader:
    def __init__(
        self, database: Database, session: Session | None = None, throttle: Throttle | None = None
    ) -> None:
        """Only the events log and the writer read without a throttle, so they never queue."""
        self.database = database
        self.session = session
        self._throttle = throttle
        # Motor builds a new object each time that it is asked for a collection, which is slow.
        self._collection = cache(database.get_collection)

    async def _read(self, send: Callable[[str | None], Awaitable[T]]) -> T:
        """`send` takes a comment for its command."""
        return await (self._throttle.read(send) if self._throttle else send(None))

    async def find(
        self,
        table: Table[R],
        query: Bson,
        *,
        sort: Sort | None = None,
        limit: int = 0,
        skip: int = 0,
        hint: Sort | None = None,
    ) -> list[R]:
        stored = await self.find_bson(table, query, sort=sort, limit=limit, skip=skip, hint=hint)
        return [table.load(bson) async for bson in time_share.over(stored)]

    async def find_bson(
        self,
        table: Table[R],
        query: Bson,
        *,
        sort: Sort | None = None,
        limit: int = 0,
        skip: int = 0,
        hint: Sort | None = None,
    ) -> list[Bson]:
        cursor = partial(
            self._collection(table.name).find,
            query,
            sort=sort,
            limit=limit,
            skip=skip,
            hint=hint,
            batch_size=_BATCH,
            session=self.session,
        )
        return await self._read(lambda comment: cursor(comment=comment).to_list())

    async def index_entries(
        self, table: Table[R], query: Bson, index: Sort, limit: int
    ) -> list[Bson]:
        """It reads no document, which a projection must do for an element of a list."""
        options: Bson = {"hint": index, "limit": limit, "batch_size": _BATCH, "return_key": True}
        cursor = partial(self._collection(table.name).find, query, session=self.session, **options)
        return await self._read(lambda comment: cursor(comment=comment).to_list())

    async def page(
        self, table: Table[R], query: Bson, sort: Sort, span: Span, *, hint: Sort | None = None
    ) -> list[R]:
        query, sort = span.narrow(query, sort), span.order(sort)
        return await self.find(table, query, sort=sort, limit=span.limit, hint=hint)

    async def first(self, table: Table[R], query: Bson, *, sort: Sort | None = None) -> R | None:
        return next(iter(await self.find(table, query, sort=sort, limit=1)), None)

    async def by_id(self, table: Table[R], ids: Iterable[Any]) -> dict[Any, R]:
        wanted, found = list(set(ids)), {}
        for start in range(0, len(wanted), _BATCH):
            for document in await self.find(
                table, {"_id": {"$in": wanted[start : start + _BATCH]}}
            ):
                found[document.id] = document
        return found

    async def count(self, table: Table[R], query: Bson, *, hint: Sort | None = None) -> int:
        rows = await self.aggregate(table, [{"$match": query}, {"$count": "n"}], hint=hint)
        return rows[0]["n"] if rows else 0

    async def distinct(
        self, table: Table[R], name: str, query: Bson, *, hint: Sort | None = None
    ) -> list[Any]:
        """Uses `$group`, since a snapshot cannot run `distinct` on a sharded collection."""
        pipeline: list[Bson] = [{"$match": query}, {"$group": {"_id": f"${name}"}}]
        rows = await self.aggregate(table, pipeline, hint=hint)
        return [row["_id"] for row in rows if row["_id"] is not None]

    async def aggregate(
        self, table: Table[R], pipeline: list[Bson], *, hint: Sort | None = None
    ) -> list[Bson]:
        options: Bson = {"hint": dict(hint)} if hint else {}
        options |= {"session": self.session, "batchSize": 20 * _BATCH, "allowDiskUse": True}
        cursor = partial(self._collection(table.name).aggregate, pipeline, **options)
        return await self._read(lambda comment: cursor(comment=comment).to_list())

    async def for_each(
        self,
        table: Table[Any],
        ids: Collection[Any],
        other: Table[Any],
        field: str,
        pipeline: list[Bson],
        own: str = "_id",
    ) -> dict[Any, list[Bson]]:
        """For each document, runs a pipeline on those of `other` whose `field` has its `own`.

        It takes one command, which is several times quicker than a command for each.
        """
        joined = {"from": other.name, "localField": own, "foreignField": field}
        stages: list[Bson] = [
            {"$match": {"_id": {"$in": list(ids)}}},
            {"$lookup": {**joined, "pipeline": pipeline, "as": "rows"}},
            {"$project": {"rows": 1}},
        ]
        found = {row["_id"]: row["rows"] for row in await self.aggregate(table, stages)}
        return {id: found.get(id, []) for id in ids}

    async def counters(self) -> Bson:
        """How many `events` have been written, and how many documents of each counted table."""
        find = partial(self._collection(META).find_one, COUNTERS, session=self.session)
        found = await self._read(lambda comment: find(comment=comment))
        refuse_later_format(counters := found or {})
        return counters

    async def stream_bson(
        self,
        table: Table[R],
        query: Bson | None = None,
        *,
        sort: Sort | None = None,
        size: int | None = None,
    ) -> AsyncIterator[list[Bson]]:
        """A whole collection in bounded memory, as it is stored."""
        size = size or table.streamed_at_once
        cursor = self._collection(table.name).find(
            query or {}, sort=sort, batch_size=size, session=self.session
        )
        while chunk := await cursor.to_list(size):
            yield chunk

    async def stream_aggregate(
        self, table: Table[R], pipeline: list[Bson], *, hint: Sort | None, size: int
    ) -> AsyncGenerator[list[Bson], None]:
        """MongoDB sorts and groups before the first chunk, so that read is one that we can stop."""
        options: Bson = {"hint": dict(hint)} if hint else {}
        options |= {"batchSize": size, "allowDiskUse": True}

        async def begin(comment: str | None) -> tuple[Any, list[Bson]]:
            cursor = self._collection(table.name).aggregate(
                pipeline, session=self.session, comment=comment, **options
            )
            return cursor, await cursor.to_list(size)

        cursor, chunk = await self._read(begin)
        try:
            while chunk:
                yield chunk
                chunk = await cursor.to_list(size)
        finally:
            await cursor.close()


class CurrentReader(Reader):
    """Reads outside any session, and still sees every acknowledged write after a failover.

    That does not hold for the methods that stream. Use those through a moment.
    """

    def __init__(self, database: Database, elections: Elections, throttle: Throttle | None) -> None:
        super().__init__(database, throttle=throttle)
        self._elections = elections

    async def _read(self, send: Callable[[str | None], Awaitable[T]]) -> T:
        return await self._elections.read(partial(super()._read, send))
