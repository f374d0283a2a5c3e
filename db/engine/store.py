"""An open database: its reader, its writer and its log."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TypeVar

from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.db.engine import moments
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.elections import Elections
from kernelgraph.db.engine.log import Log
from kernelgraph.db.engine.read_cache import ReadCache
from kernelgraph.db.engine.reader import CurrentReader, Reader
from kernelgraph.db.engine.shared_reads import SharedReads
from kernelgraph.db.engine.throttle import Throttle
from kernelgraph.db.engine.transaction import Transaction, Upkeep
from kernelgraph.db.engine.turns import Turns
from kernelgraph.db.engine.view import View
from kernelgraph.db.engine.write import Work
from kernelgraph.db.engine.writer import Writer

T = TypeVar("T")


class Store:
    def __init__(self, connection: Connection, secret: bytes, upkeep: Upkeep) -> None:
        self.connection = connection
        self.secret = secret  # Every server of this database has the same one.
        self._elections = Elections(connection)
        self._throttle = Throttle(connection)
        self.reader: Reader = CurrentReader(connection.snapshots, self._elections, self._throttle)
        self.log = Log(connection, self._elections, self._throttle)
        self._upkeep = upkeep
        self._turns = Turns(connection, upkeep)
        self._writer = Writer(self._turns)

    async def write(self, work: Work[T], actor: str | None = None, *, large: bool = False) -> T:
        """Stores all that `work` changes, or nothing if it raises. It may be called again.

        A `large` write has its own transaction, and lets small ones in before the next large one.
        """
        return await (self._writer.write_large if large else self._writer.write)(work, actor)

    async def write_if_quiet(self, work: Work[T], actor: str | None = None) -> T:
        """For a write so long that nobody should wait for it. It raises `Crowded` instead."""
        return await self._turns.transact_if_quiet(
            lambda transaction: transaction.write(work, actor)
        )

    async def dry_run(self, work: Work[T]) -> tuple[T, Transaction]:
        """Gives what `write` would change. It stores nothing, and holds up no writer."""
        async with self.snapshot() as reader:
            transaction = Transaction(
                SharedReads(reader, ReadCache(await self.log.head())), self._upkeep
            )
            result = await transaction.write(work)
            await transaction.finish()
            return result, transaction

    def moment(self, show: ShowProgress = unshown) -> AbstractAsyncContextManager[View]:
        """The database as it stands now, for however long. Make one read of it at a time."""
        return moments.held(self.connection, self._throttle, show)

    async def sweep(self) -> None:
        """Deletes what was kept for the moments of readers that died."""
        await moments.sweep(self.connection)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Reader]:
        """The database as it stood at the first read, for short work: MongoDB lets it lapse."""
        await self._elections.settle()
        async with await self.connection.session(snapshot=True) as session:
            yield Reader(self.connection.snapshots, session, self._throttle)
