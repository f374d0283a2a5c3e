"""An open database: its reader, its writer and its log."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pymongo import errors

from catalog.errors import Unavailable
from db.engine import migrations
from db.engine.changes import Changes
from db.engine.client import Connection, explained
from db.engine.elections import Elections
from db.engine.log import EVENTS, Log
from db.engine.reader import CurrentReader, Reader
from db.engine.table import Table
from db.engine.throttle import Throttle
from db.engine.writer import Writer

T = TypeVar("T")
Work = Callable[[Changes], Awaitable[T]]


class Store:
    def __init__(self, connection: Connection, secret: bytes, finish: Work[None]) -> None:
        self.connection = connection
        self.secret = secret  # Every server of this database has the same one.
        self._elections = Elections(connection)
        self._throttle = Throttle(connection)
        self.reader: Reader = CurrentReader(connection.snapshots, self._elections, self._throttle)
        self.log = Log(connection, self._elections, self._throttle)
        self._writer = Writer(connection)
        self._finish = finish

    async def write(self, work: Work[T], actor: str | None = None) -> T:
        """Stores all that `work` changes, or nothing if it raises. It may be called again."""
        return await self._writer.write(lambda changes: self._gather(work, changes), actor)

    async def dry_run(self, work: Work[T]) -> tuple[T, Changes]:
        """Gives what `write` would change. It stores nothing, and holds up no writer."""
        async with self.snapshot() as reader:
            changes = Changes(reader, await self.log.head() + 1)
            return await self._gather(work, changes), changes

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Reader]:
        """A reader that sees the database as it stood at its first read."""
        await self._elections.settle()
        async with await self.connection.session(snapshot=True) as session:
            yield Reader(self.connection.snapshots, session, self._throttle)

    async def _gather(self, work: Work[T], changes: Changes) -> T:
        result = await work(changes)
        await self._finish(changes)
        return result


@asynccontextmanager
async def connect(
    url: str, suffix: str, tables: Sequence[Table[Any]], finish: Work[None]
) -> AsyncIterator[Store]:
    """`suffix` is added to the database's name. `finish` is the last step of every write."""
    connection = Connection(url, suffix)
    try:
        try:
            await connection.check()
            found = await migrations.prepare(connection.majority, [*tables, EVENTS])
        except errors.PyMongoError as error:
            raise explained(error) or Unavailable(f"Cannot open the database: {error}") from None
        yield Store(connection, found["secret"], finish)
    finally:
        connection.close()
