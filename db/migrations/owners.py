"""The step to storage format 3, in which a run knows its publisher and a profile is derived.

It works everything out from the runs and the events log, so it is safe to cut off and to repeat.
"""

from dataclasses import replace
from functools import partial

from pymongo import UpdateOne

from kernelgraph.catalog.access.viewers import holder_key, token_name
from kernelgraph.catalog.ranking.groups import Group, LeaderChanged
from kernelgraph.catalog.ranking.ranks import LadderChange, leader_of
from kernelgraph.catalog.runs.runs import RunPublished
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.write import Write
from kernelgraph.db.migrations.upgrading import ACTOR, groups_in_turn, turns_without_upkeep
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS


async def add_owners(connection: Connection) -> None:
    reader, turns = Reader(connection.majority), turns_without_upkeep(connection)
    await _name_publishers(reader)
    async for stored in groups_in_turn(reader):
        counted = await _counted_again(reader, stored)
        for group, now in zip(stored, counted, strict=True):
            if group.native != now.native:
                await turns.transact(partial(_store_profile, now, await _leader_of(reader, now)))
        # A subscriber has nothing to hear of counts, so they are stored without an event.
        updates = [UpdateOne({"_id": each.id}, {"$set": _new_counts(each)}) for each in counted]
        await reader.database[GROUPS.name].bulk_write(updates, ordered=False)


async def _name_publishers(reader: Reader) -> None:
    """The log has no holder for an import on the server's own machine."""
    by_holders = {"type": RunPublished.kind, "actor": {"$regex": "^(token|oidc):"}}
    async for events in reader.stream_bson(EVENTS, by_holders):
        updates = []
        for event in events:
            facts = {"publisher": holder_key(event["actor"])}
            if name := token_name(event["actor"]):
                facts["published_by"] = name
            updates.append(UpdateOne({"_id": event["subject"]}, {"$set": facts}))
        await reader.database[RUNS.name].bulk_write(updates, ordered=False)


async def _counted_again(reader: Reader, groups: list[Group]) -> list[Group]:
    """MongoDB does the counting, so that no run has to be fetched."""
    ranked, has_source = {"$gt": ["$board", None]}, {"$gt": ["$source", None]}
    conditions = {
        "native_count": ["$native"],
        "ranked_native_count": [ranked, "$native"],
        "ranked_source_count": [ranked, has_source],
    }
    sums = {name: {"$sum": {"$toInt": {"$and": each}}} for name, each in conditions.items()}
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": {"group": {"$in": [group.id for group in groups]}}},
            {"$group": {"_id": "$group", **sums}},
        ],
    )
    counts = {row.pop("_id"): row for row in rows}
    return [replace(group, **counts.get(group.id, {})).counting([]) for group in groups]


def _new_counts(group: Group) -> dict[str, int]:
    names = ("native_count", "ranked_native_count", "ranked_source_count")
    return {name: getattr(group, name) for name in names}


async def _leader_of(reader: Reader, group: Group) -> str | None:
    """Its runs tie again, so another of them may come first."""
    ranked = [
        RUNS.load({**bson, "document": ""})
        async for chunk in reader.stream_bson(RUNS, {"board": group.id})
        for bson in chunk
    ]
    leader = leader_of(ranked, native=group.native)
    return leader.id if leader else None


async def _store_profile(group: Group, leader: str | None, transaction: Transaction) -> None:
    async def work(write: Write) -> None:
        write.put(GROUPS, replace(group, leader=leader, version=write.version))
        if leader != group.leader:
            write.log(LeaderChanged(group=group.id, leader=leader, previous=group.leader))
        transaction.patches.append(
            LadderChange(group.id, group.version, write.version, group.native)
        )

    await transaction.write(work, ACTOR)
