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
_SPARED_SECONDS = 60.0


class AbandonedTransactions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._looked_at = -math.inf
        self._idle_since: dict[str, float] = {}
        self._ended_at: dict[object, float] = {}

    @asynccontextmanager
    async def ended_on_conflict(self) -> AsyncIterator[None]:
        """Ending a live one by mistake loses nothing, since its owner starts it again.

        That shows the owner to be slow and not dead, so its second try is left to finish.
        """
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
        self._ended_at = {
            k: at for k, at in self._ended_at.items() if moment - at < _SPARED_SECONDS
        }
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
                is_idle = moment - self._idle_since[state] > _ABANDONED_SECONDS
                if is_idle and session_id not in self._ended_at:
                    await admin.command("killSessions", [{"id": session_id}])
                    self._ended_at[session_id] = moment
