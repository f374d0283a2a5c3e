"""Makes a read see every acknowledged write, even just after MongoDB elects a new primary.

A new primary holds every acknowledged write, but until it commits one of its own, its majority and
snapshot reads can miss the last of them (SERVER-53813). A cache filled then would stay wrong.
Behind mongos we cannot see elections. There, a read is at least never older than an earlier one.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pymongo import errors

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.db.engine.client import Connection, deadline
from kernelgraph.db.engine.table import META

T = TypeVar("T")
_PATIENCE_SECONDS = 10


class Elections:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settled: object = None

    async def read(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Calls `attempt` again after an election, since it may have missed some writes."""
        while True:
            election = await self.settle()
            result = await attempt()
            if self._connection.election == election:
                return result

    async def settle(self) -> object:
        """Waits until the current primary has committed a write, and gives its election's id."""
        election = self._connection.election
        if election != self._settled:
            try:
                with deadline(_PATIENCE_SECONDS):
                    # For a linearizable read, MongoDB makes an empty write and awaits a majority.
                    await self._connection.linearizable[META].find_one({"_id": None})
            except errors.ExecutionTimeout:
                raise Unavailable(
                    "MongoDB's primary cannot reach a majority of its members. Try again shortly."
                ) from None
            self._settled = election
        return election
