"""Mends what a server of storage format 1 wrote, if it was left running after an earlier upgrade.

It stored wrong scores and counts, and dropped the fields that it did not know from what it changed.
"""

from kernelgraph.catalog.common.times import now
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import COUNTERS, META
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs.runs import RUNS

# Only format 1 put `stale` on every entry of the log.
LOGGED_BY_FORMAT_1 = {"type": {"$ne": "write"}, "stale": {"$exists": True}}


async def may_need_mending(connection: Connection) -> bool:
    """Whether every step must run again, because format 1 wrote here and no fence is up yet.

    The log does not show whether it wrote before the earlier upgrade or after it.
    """
    database = connection.majority
    if await database[META].find_one(COUNTERS):
        return False
    return bool(await database[EVENTS.name].find_one(LOGGED_BY_FORMAT_1))


async def count_series_again(connection: Connection) -> None:
    """A run that lost its commit has left its series, which is then searched for changes anew."""
    reader = Reader(connection.majority)
    async for chunk in reader.stream_bson(SERIES):
        pipeline: list[Bson] = [
            {"$match": {"series": {"$in": [each["_id"] for each in chunk]}}},
            {"$unwind": "$series"},
            {"$group": {"_id": "$series", "runs": {"$sum": 1}}},
        ]
        counts = {row["_id"]: row["runs"] for row in await reader.aggregate(RUNS, pipeline)}
        for series in chunk:
            if (count := counts.get(series["_id"], 0)) != series["run_count"]:
                stale = {"stale.position": "", "stale.since": now(), "stale.latest": now()}
                await reader.database[SERIES.name].update_one(
                    {"_id": series["_id"]},
                    {"$set": {"run_count": count, **stale}, "$inc": {"version": 1}},
                )
