"""Shuts every older process out of a database, before an upgrade changes any of its data.

A process of format 7 or later looks for the new format's number (`db/engine/formats.py`). Those of
formats 1 and 6 look only when they start, so each thing that they depend on is made unusable here.
"""

from kernelgraph.catalog.common.times import END_OF_TIME, now
from kernelgraph.db.engine.abandoned import AbandonedTransactions
from kernelgraph.db.engine.client import Bson, Connection, Database, Session
from kernelgraph.db.engine.formats import STORAGE_FORMAT
from kernelgraph.db.engine.table import COUNTERS, FORMAT, META

ACTOR = "upgrade"
_OLD_COUNTERS = {"_id": "counters"}
# An old server's log quotes this, and would cut anything longer.
_NOTICE = "A newer kernelgraph upgraded this database"


async def raise_fence(connection: Connection, format: Bson) -> None:
    """Sets these fields of the format document, in the one transaction that shuts others out.

    It takes a writer's turn, so each older write is either stored before it or not at all.
    """
    database, abandoned = connection.majority, AbandonedTransactions(connection)
    number = {STORAGE_FORMAT: format["version"]}

    async def attempt(session: Session) -> None:
        async with abandoned.ended_on_conflict():
            if not await database[META].find_one(COUNTERS, session=session):
                await _move_counters(database, session)
                await _move_leases(database, session)
            counters = await database[META].find_one_and_update(
                COUNTERS, {"$set": number, "$inc": {"events": 1}}, session=session
            )
        # Formats 1 and 6 cannot read a write whose `stale` is text, and never skip one. A server
        # that cannot read the log is not ready, and answers every request with status 503.
        entry = {"type": "write", "at": now(), "actor": ACTOR, "stale": _NOTICE, **number}
        await database["events"].insert_one(
            {"_id": counters["events"] + 1, **entry}, session=session
        )
        await database["deliveries"].update_many(
            {}, {"$set": {**number, "holder": None}}, session=session
        )
        await database[META].update_one(FORMAT, {"$set": format}, session=session)

    await connection.transact(attempt)


async def _move_counters(database: Database, session: Session) -> None:
    """An old write adds to `events`. MongoDB refuses to add to text, and that is not retried."""
    old = await database[META].find_one_and_update(
        _OLD_COUNTERS, {"$set": {"events": _NOTICE, "runs": _NOTICE}}, session=session
    )
    await database[META].insert_one({**old, **COUNTERS}, session=session)


async def _move_leases(database: Database, session: Session) -> None:
    """Format 6 takes a webhook's lease outside any turn, once `until` has passed. It never will.

    It would also create a delivery that is missing, so none may be.
    """
    deliveries = database["deliveries"]
    async for webhook in database["webhooks"].find({"removed": False}, session=session):
        first = {"position": webhook["began_at"], "until": webhook["created_at"]}
        await deliveries.update_one(
            {"_id": webhook["_id"]}, {"$setOnInsert": first}, upsert=True, session=session
        )
    moved = {"free_at": "$until", "until": END_OF_TIME}
    await deliveries.update_many({}, [{"$set": moved}], session=session)
