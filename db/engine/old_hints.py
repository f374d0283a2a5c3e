"""Cuts short the cache hints that every process has long since read.

A commit's hints name each document that it changed, and would take a fifth of its room for ever.
"""

from kernelgraph.db.engine.client import Bson, Database, Session
from kernelgraph.db.engine.log import EVENTS, UNPATCHED

# A follower that is further behind than so many events empties the caches that it would correct.
_KEPT_FOR_EVENTS = 20_000
_EVERY_EVENTS = 1000
_SHORT_BYTES = 4000
_ALL_STALE: Bson = {
    "$arrayToObject": {"$map": {"input": {"$objectToArray": "$stale"}, "in": ["$$this.k", None]}}
}


async def cut_short(database: Database, session: Session | None, before: int, after: int) -> None:
    """For a transaction that takes the log from one offset to another."""
    start, end = (each - each % _EVERY_EVENTS - _KEPT_FOR_EVENTS for each in (before, after))
    if max(start, 0) >= end:
        return
    is_long = {"$gt": [{"$bsonSize": "$$ROOT"}, _SHORT_BYTES]}
    await database[EVENTS.name].update_many(
        {"type": "write", "_id": {"$gte": start, "$lt": end}, "$expr": is_long},
        [{"$set": {"stale": {"$mergeObjects": [_ALL_STALE, {UNPATCHED: None}]}, "ladders": []}}],
        session=session,
    )
