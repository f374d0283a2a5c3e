"""The step from storage format 1 to 6, in which a run knows its publisher."""

import hashlib

from pymongo import UpdateOne

from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.db.engine.client import Bson, Database

_AT_ONCE = 1000


async def step(database: Database, show: ShowProgress) -> None:
    # The log has no holder for an import on the server's own machine.
    by_holders = {"type": "run_published", "actor": {"$regex": "^(token|oidc):"}}
    cursor = database["events"].find(by_holders, ["actor", "subject"])
    while events := await cursor.to_list(_AT_ONCE):
        updates = [
            UpdateOne({"_id": each["subject"]}, {"$set": _publisher(each["actor"])})
            for each in events
        ]
        await database["runs"].bulk_write(updates, ordered=False)
    if "source_1_board_1" in await database["runs"].index_information():
        await database["runs"].drop_index("source_1_board_1")


def _publisher(holder: str) -> Bson:
    """Only one of our own tokens has a name that may be shown."""
    kind, _, name = holder.partition(":")
    key = "sha256:" + hashlib.sha256(holder.encode()).hexdigest()
    return {"publisher": key} | ({"published_by": name} if kind == "token" else {})


async def may_be_needed_again(database: Database) -> bool:
    """Whether a server of format 1 may have been left running after an upgrade without a fence.

    It stored wrong scores and counts, and dropped the fields that it did not know. The log does not
    show whether it wrote before that upgrade or after it.
    """
    if await database["meta"].find_one({"_id": "counts"}):  # The first fence made this.
        return False
    # Only format 1 put `stale` on every entry of the log.
    by_format_1 = {"type": {"$ne": "write"}, "stale": {"$exists": True}}
    return bool(await database["events"].find_one(by_format_1))
