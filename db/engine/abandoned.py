"""A killed process's transaction would block all writers for a minute, until it expires."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pymongo import errors

from kernelgraph.db.engine.client import Bson, Connection

WRITE_CONFLICT = 112
_ABANDONED_SECONDS = 2.0
_LOOK_EVERY_SECONDS = 0.25


class AbandonedTransactions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._looked_at = -math.inf
        self._idle_since: dict[str, float] = {}

    @asynccontextmanager
    async def ended_on_conflict(self) -> AsyncIterator[None]:
        """Ending a live one by mistake loses nothing, since its owner starts it again."""
        try:
            yield
        except errors.OperationFailure as error:
            if error.code == WRITE_CONFLICT:
                await self._end()
            raise

    async def _end(self) -> None:
        admin, moment = self._connection.admin, time.monotonic()
        if moment - self._looked_at < _LOOK_EVERY_SECONDS:
            return
        self._looked_at = moment
        idle = {
            "type": "idleSession",
            "appName": self._connection.app_name,
            "transaction": {"$exists": True},
        }
        # A MongoDB user who may not end sessions has to wait for that minute.
        with suppress(errors.OperationFailure):
            pipeline: list[Bson] = [{"$currentOp": {"idleSessions": True}}, {"$match": idle}]
            seen, self._idle_since = self._idle_since, {}
            for operation in await admin.aggregate(pipeline).to_list():
                session_id, transaction = operation["lsid"]["id"], operation["transaction"]
                state = repr(
                    (session_id, transaction["parameters"], transaction["timeActiveMicros"])
                )
                self._idle_since[state] = seen.get(state, moment)
                if moment - self._idle_since[state] > _ABANDONED_SECONDS:
                    await admin.command("killSessions", [{"id": session_id}])
