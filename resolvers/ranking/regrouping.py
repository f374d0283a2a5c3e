"""Keeps evidence, groups, leaders, records and totals in step with the runs.

The work grows with the write, and not with the size of the group.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.ranking.groups import Group, LeaderChanged
from kernelgraph.catalog.ranking.ranks import LadderChange, LadderEntry, entries_of
from kernelgraph.catalog.review.evidence import evidence_level
from kernelgraph.catalog.runs.runs import Run, standing_of
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking import boards
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.references import WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.history import upkeep
from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.ranking import group_events, record_upkeep, totals
from kernelgraph.resolvers.ranking.leaders import RunEdit, TopOfBoard, cause_of_change


@dataclass
class _GroupChange:
    """What a transaction does to the runs of one group."""

    by_write: dict[Write, list[RunEdit]] = field(default_factory=lambda: defaultdict(list))
    entered: list[Run] = field(default_factory=list)  # the runs that gain a rank
    left: list[Run] = field(default_factory=list)  # those that lose theirs, as they were before
    # These had a rank and have changed, whether or not they keep it. They are as they were before.
    altered: list[Run] = field(default_factory=list)


async def settle(write: Write) -> None:
    """Ends every write. It does what a later write of the same transaction may look at."""
    await backfills.follow_suspensions(write, list(write.documents[RUNS].values()))
    await _derive_evidence(write)
    await _begin_groups(write)
    await upkeep.follow(write)


async def _derive_evidence(write: Write) -> None:
    created = write.created[RUNS]
    written: list[Run] = list(write.documents[RUNS].values())
    altered = [run for run in written if run.id not in created or run.reruns]
    if not altered:
        return
    if moderated := [run.id for run in altered if run.withdrawn or run.moderation]:
        altered += await db_runs.rerun_by(write, moderated)
    reruns = await write.get(RUNS, (each.run for run in altered for each in run.reruns))
    async for run in time_share.over(altered):
        if (level := evidence_level(run, reruns)) != run.evidence:
            write.put(RUNS, replace(run, evidence=level))


async def _begin_groups(write: Write) -> None:
    created = write.created[RUNS]
    one_of = {run.group: run for run in write.documents[RUNS].values() if run.id in created}
    groups = await write.get(GROUPS, one_of)
    first_runs = [run for id, run in one_of.items() if id not in groups]
    workloads = await write.get(WORKLOADS, (run.workload for run in first_runs))
    async for run in time_share.over(first_runs):
        group = Group.empty_for(run)
        if run.workload in workloads:
            group = await backfills.with_workload(group, workloads[run.workload])
        write.add(GROUPS, group)


async def regroup(transaction: Transaction) -> None:
    """Ends every transaction. It updates each group once, for all of the writes."""
    records_read = await record_upkeep.follow(transaction)
    by_group = await _changes_by_group(transaction)
    groups = await transaction.get(GROUPS, by_group)
    # A leader is mostly its group's record too, which spares reading it.
    unread = {each.leader for each in groups.values() if each.leader} - records_read.keys()
    leaders = records_read | await transaction.before(RUNS, unread)
    left = [run for change in by_group.values() for run in change.left]
    thinned = await boards.entries_without(transaction.reader, left)
    async for id, change in time_share.over(by_group.items()):
        group = groups[id]
        board = TopOfBoard(
            transaction.reader, group, leaders[group.leader] if group.leader else None
        )
        await _update_group(transaction, group, change, board, thinned.get(id, []))
    await totals.follow(transaction)
    await group_events.log(transaction)


async def _changes_by_group(transaction: Transaction) -> dict[str, _GroupChange]:
    created = transaction.created[RUNS]
    stored = await transaction.before(RUNS, transaction.documents[RUNS].keys() - created)
    by_group: dict[str, _GroupChange] = defaultdict(_GroupChange)
    latest = dict(stored)
    for write in transaction.writes:
        async for run in time_share.over(write.documents[RUNS].values()):
            before = latest.get(run.id)
            if before is None or standing_of(run) != standing_of(before):
                by_group[run.group].by_write[write].append(RunEdit(before, run))
            latest[run.id] = run
    async for run in time_share.over(latest.values()):
        was_ranked = run.id in stored and stored[run.id].eligible
        if run.eligible and not was_ranked:
            by_group[run.group].entered.append(run)
        elif was_ranked and not run.eligible:
            by_group[run.group].left.append(stored[run.id])
        if was_ranked and standing_of(run) != standing_of(stored[run.id]):
            by_group[run.group].altered.append(stored[run.id])
    return by_group


async def _update_group(
    transaction: Transaction,
    stored: Group,
    change: _GroupChange,
    board: TopOfBoard,
    thinned: list[LadderEntry],
) -> None:
    group, changed, leader = stored, dict[str, Run](), None
    # Each write logs the change of leader that it would have caused in a transaction of its own.
    for write, edits in change.by_write.items():
        runs = [edit.after for edit in edits]
        earlier = [edit.before for edit in edits if edit.before]
        changed |= {run.id: run for run in runs}
        group = group.counting(runs, instead_of=earlier)
        previous, leader = group.leader, await board.leader_with(changed, group)
        group = replace(group.with_leader(leader), version=write.version)
        if (now := group.leader) != previous:
            cause = cause_of_change(edits, now, previous)
            write.log(LeaderChanged(group=group.id, leader=now, previous=previous, cause=cause))
    contested = bool(leader and await board.has_rival(leader.entrant, changed, change.altered))
    group = replace(group, contested=contested)

    added = entries_of(change.entered)
    transaction.put(GROUPS, group)
    patch = LadderChange(
        group.id, stored.version, group.version, group.native, tuple(added), tuple(thinned)
    )
    transaction.patch(patch, size=4 + len(added))
