"""The webhooks' collection, and the lease under which one server at a time serves each.

A delivery is updated directly, and not through a write. A write would add to the very log that
deliveries follow. Times come from MongoDB's clock, so the servers' clocks need not agree.
"""

import secrets
from contextlib import suppress
from datetime import UTC, datetime

from pymongo import ReturnDocument, errors

from catalog.webhooks import Delivery, Webhook
from db.engine.client import Connection, Document
from db.engine.query import Finder
from db.engine.table import Table, index

WEBHOOKS = Table("webhooks", Webhook, [index("removed")])
DELIVERIES = Table("deliveries", Delivery)
LEASE_SECONDS = 5


async def active(finder: Finder) -> list[Webhook]:
    found = await finder.find(WEBHOOKS, {"removed": False})
    return sorted(found, key=lambda each: each.name)


def _in(seconds: float) -> Document:
    return {"$add": ["$$NOW", round(seconds * 1000)]}


class Lease:
    """Each update but `take` does nothing once another server has taken over, and says so."""

    def __init__(self, connection: Connection, webhook: Webhook) -> None:
        self._deliveries, self._webhook = connection.majority[DELIVERIES.name], webhook
        self._holder = secrets.token_hex(8)

    async def begin(self) -> None:
        long_ago = datetime.fromtimestamp(0, UTC)
        first = Delivery(id=self._webhook.id, position=self._webhook.began_at, until=long_ago)
        with suppress(errors.DuplicateKeyError):
            await self._deliveries.insert_one(DELIVERIES.dump(first))

    async def take(self) -> Delivery | None:
        found = await self._deliveries.find_one_and_update(
            {"_id": self._webhook.id, "$expr": {"$lte": ["$until", "$$NOW"]}},
            [{"$set": {"holder": {"$literal": self._holder}, "until": _in(LEASE_SECONDS)}}],
            return_document=ReturnDocument.AFTER,
        )
        return DELIVERIES.load(found) if found else None

    async def renew(self) -> bool:
        return await self._set(until=_in(LEASE_SECONDS))

    async def delivered(self, position: int) -> bool:
        return await self._set(position=position, failures=0, delivered_at="$$NOW")

    async def release(self, position: int) -> bool:
        return await self._set(position=position, failures=0, holder=None, until="$$NOW")

    async def fail(self, error: str, failures: int, wait: float) -> bool:
        told = {"last_error": {"$literal": error}, "failed_at": "$$NOW", "failures": failures}
        return await self._set(**told, holder=None, until=_in(wait))

    async def _set(self, **fields: object) -> bool:
        mine = {"_id": self._webhook.id, "holder": self._holder}
        return bool((await self._deliveries.update_one(mine, [{"$set": fields}])).matched_count)
