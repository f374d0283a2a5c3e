"""Spreading a database's runs over the shards of a cluster."""

from bson import Int64
from pymongo import errors

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.runs.runs import RUNS


async def shard(connection: Connection) -> list[str]:
    """Gives the shards that hold runs. Doing it again changes nothing.

    The key is the hashed digest: one run is read from one shard, digests stay unique, and a huge
    group spreads out like any other.
    """
    if not connection.sharded:
        raise ExpectedError("KERNELGRAPH_MONGO_URL must name the mongos of a sharded cluster.")
    database, key = connection.majority, {"_id": "hashed"}
    runs, namespace = database[RUNS.name], f"{database.name}.{RUNS.name}"
    try:
        await runs.create_index(list(key.items()))
        await connection.admin.command("enableSharding", database.name)
        await connection.admin.command("shardCollection", namespace, key=key)
        await _spread(connection, namespace)
        rows = await runs.aggregate([{"$collStats": {"count": {}}}]).to_list()
    except errors.OperationFailure as error:
        raise ExpectedError(f"MongoDB refused to shard {namespace}: {error}") from None
    return sorted(row["shard"] for row in rows)


async def _spread(connection: Connection, namespace: str) -> None:
    """Runs stored before sharding are on one shard, and the balancer moves only large data."""
    config = connection.admin.client["config"]
    collection = await config["collections"].find_one({"_id": namespace}) or {}
    chunks = await config["chunks"].find({"uuid": collection.get("uuid")}).to_list()
    holders = {chunk["shard"] for chunk in chunks}
    shards = [each["_id"] for each in (await connection.admin.command("listShards"))["shards"]]
    if len(holders) > 1 or len(shards) < 2:
        return
    # Each shard gets an equal part of the hashes. We move the highest part first.
    others = [name for name in shards if name not in holders]
    for step, name in reversed(list(enumerate(others, 1))):
        start = {"_id": Int64(-(2**63) + step * (2**64 // len(shards)))}
        await connection.admin.command(
            "moveRange", namespace, min=start, toShard=name, waitForDelete=False
        )
