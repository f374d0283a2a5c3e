"""An open database: its reader, its writer and its log."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from pymongo import errors

from catalog.errors import Unavailable
from db import migrations
from db.changes import Changes
from db.client import Connection, explained
from db.elections import Elections
from db.log import Log
from db.reader import CurrentReader, Reader
from db.regrouping import regroup
from db.writer import Writer

T = TypeVar("T")
Work = Callable[[Changes], Awaitable[T]]


class Store:
    def __init__(self, connection: Connection, secret: bytes) -> None:
        self.connection = connection
        self.secret = secret  # shared by every server of this database
        self._elections = Elections(connection)
        self.reader: Reader = CurrentReader(connection.snapshots, self._elections)
        self.log = Log(connection, self._elections)
        self._writer = Writer(connection)

    async def write(self, work: Work[T], actor: str | None = None) -> T:
        """All or nothing. Groups follow whatever `work` does to runs."""
        return await self._writer.write(lambda changes: _regrouped(work, changes), actor)

    async def rehearse(self, work: Work[T]) -> tuple[T, Changes]:
        """What `write` would do. Stores nothing, and holds up no writer."""
        async with self.snapshot() as reader:
            changes = Changes(reader, await self.log.head() + 1)
            return await _regrouped(work, changes), changes

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Reader]:
        """A reader that sees the database as it stood at its first read."""
        await self._elections.settle()
        async with await self.connection.session(snapshot=True) as session:
            yield Reader(self.connection.snapshots, session)


async def _regrouped(work: Work[T], changes: Changes) -> T:
    result = await work(changes)
    await regroup(changes)
    return result


@asynccontextmanager
async def open_store(url: str, suffix: str = "") -> AsyncIterator[Store]:
    """`suffix` is added to the database's name."""
    connection = Connection(url, suffix)
    try:
        try:
            await connection.check()
            found = await migrations.prepare(connection.majority)
        except errors.PyMongoError as error:
            raise explained(error) or Unavailable(f"Cannot open the database: {error}") from None
        yield Store(connection, found["secret"])
    finally:
        connection.close()
