"""The webhooks' collection, and the lease under which one server at a time serves each.

A delivery is updated directly, and not through a write. A write would add to the very log that
deliveries follow. Times come from MongoDB's clock, so the servers' clocks need not agree.
"""

import secrets

from pymongo import ReturnDocument

from kernelgraph.catalog.common.times import END_OF_TIME
from kernelgraph.catalog.history.webhooks import Delivery, Webhook
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.formats import CURRENT_FORMAT, STORAGE_FORMAT
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.table import Table, index

WEBHOOKS = Table("webhooks", Webhook, [index("removed")])
# A server of storage format 6 would take the lease once `until` had passed.
DELIVERIES = Table("deliveries", Delivery, computed=lambda _: {"until": END_OF_TIME})
LEASE_SECONDS = 5


async def active(finder: Finder) -> list[Webhook]:
    found = await finder.find(WEBHOOKS, {"removed": False})
    return sorted(found, key=lambda each: each.name)


def _in(seconds: float) -> Bson:
    return {"$add": ["$$NOW", round(seconds * 1000)]}


def _failure(error: str, failures: int) -> Bson:
    told = {"last_error": {"$literal": error}, "failed_at": "$$NOW", "failures": failures}
    return {**told, "holder": None}


class Lease:
    """Each update but `take` does nothing once another server has taken over, and says so."""

    def __init__(self, connection: Connection, webhook: Webhook) -> None:
        self._deliveries, self._webhook = connection.majority[DELIVERIES.name], webhook
        self._holder = secrets.token_hex(8)

    async def take(self) -> Delivery | None:
        free = {
            "_id": self._webhook.id,
            "$expr": {"$lte": ["$free_at", "$$NOW"]},
            "stops": {"$not": {"$gte": self._webhook.starts}},
            STORAGE_FORMAT: {"$not": {"$gt": CURRENT_FORMAT}},
        }
        found = await self._deliveries.find_one_and_update(
            free,
            [{"$set": {"holder": {"$literal": self._holder}, "free_at": _in(LEASE_SECONDS)}}],
            return_document=ReturnDocument.AFTER,
        )
        return DELIVERIES.load(found) if found else None

    async def renew(self) -> bool:
        return await self._set(free_at=_in(LEASE_SECONDS))

    async def delivered(self, offset: int) -> bool:
        return await self._set(position=offset, failures=0, delivered_at="$$NOW")

    async def release(self, offset: int) -> bool:
        return await self._set(position=offset, failures=0, holder=None, free_at="$$NOW")

    async def fail(self, error: str, failures: int, wait: float) -> bool:
        return await self._set(**_failure(error, failures), free_at=_in(wait))

    async def stop(self, error: str, failures: int) -> bool:
        """No server can take the lease again until the webhook is resumed."""
        failure = _failure(error, failures)
        return await self._set(**failure, free_at="$$NOW", stops=self._webhook.starts)

    async def _set(self, **fields: object) -> bool:
        mine = {"_id": self._webhook.id, "holder": self._holder}
        return bool((await self._deliveries.update_one(mine, [{"$set": fields}])).matched_count)
