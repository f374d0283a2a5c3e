"""A part of the step to storage format 7, in which a run counts from a time of its own.

It works everything out from the runs, so it is safe to cut off and to repeat.
"""

from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from pymongo import UpdateOne

from kernelgraph.catalog.ranking.groups import Group, LeaderChanged
from kernelgraph.catalog.ranking.ranks import LadderChange, leader_of, record_spans_of
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.backfills import BACKFILLS
from kernelgraph.db.engine.client import Bson, Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.write import Write
from kernelgraph.db.migrations.totals import add_totals
from kernelgraph.db.migrations.upgrading import ACTOR, groups_in_turn, turns_without_upkeep
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS

_NEW_FIELDS = ("counts_from", "marks", "order")
_RUNS_AT_ONCE = 1000


async def date_runs(connection: Connection) -> None:
    reader, turns = Reader(connection.majority), turns_without_upkeep(connection)
    runs = reader.database[RUNS.name]
    async for chunk in _runs(reader, {"counts_from": {"$exists": False}}):
        await runs.bulk_write([_dated(run) for run in chunk], ordered=False)
    # An unfinished backfill has its place in the old order, so it starts again.
    await reader.database[BACKFILLS.name].update_many({}, {"$unset": {"after": ""}})

    moved = {"board": {"$exists": True}, "$expr": {"$ne": ["$counts_from", "$observed_at"]}}
    if ids := set(await reader.distinct(RUNS, "group", moved)):
        async for groups in groups_in_turn(reader):
            for group in (each for each in groups if each.id in ids):
                if (leader := await _mend_records(reader, group)) != group.leader:
                    await turns.transact(partial(_store_leader, group, leader))
        await add_totals(connection)  # It also gives each group the time of its record.

    for name, index in (await runs.index_information()).items():
        if ("observed_at", -1) in index["key"]:
            await runs.drop_index(name)


async def _runs(reader: Reader, query: Bson) -> AsyncIterator[list[Run]]:
    """They come without their manifests."""
    cursor = reader.database[RUNS.name].find(query, {"document": False})
    while chunk := await cursor.to_list(_RUNS_AT_ONCE):
        yield [RUNS.load({**bson, "document": ""}) for bson in chunk]


def _dated(run: Run) -> UpdateOne:
    fields = {name: value for name, value in RUNS.computed(run).items() if name in _NEW_FIELDS}
    return UpdateOne({"_id": run.id}, {"$set": fields})


async def _mend_records(reader: Reader, group: Group) -> str | None:
    """Gives the group's leader, since its ties are in a new order too."""
    ranked = [run async for chunk in _runs(reader, {"board": group.id}) for run in chunk]
    spans, updates = record_spans_of(ranked), []
    for run in ranked:
        if (span := spans.get(run.id)) != run.record_span:
            stored = RUNS.dump(replace(run, record_span=span)).get("reign")
            change = {"$set": {"reign": stored}} if stored else {"$unset": {"reign": ""}}
            updates.append(UpdateOne({"_id": run.id}, change))
    if updates:
        await reader.database[RUNS.name].bulk_write(updates, ordered=False)
    leader = leader_of(ranked, native=group.native)
    return leader.id if leader else None


async def _store_leader(group: Group, leader: str | None, transaction: Transaction) -> None:
    """A subscriber who resumes after the upgrade hears of each new leader."""

    async def work(write: Write) -> None:
        write.put(GROUPS, replace(group, leader=leader, version=write.version))
        write.log(LeaderChanged(group=group.id, leader=leader, previous=group.leader))
        transaction.patches.append(
            LadderChange(group.id, group.version, write.version, group.native)
        )

    await transaction.write(work, ACTOR)
