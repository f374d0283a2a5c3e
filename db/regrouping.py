"""Brings evidence, groups, leaders and records into line with the runs that a write changed.

Its cost follows the change and not the size of the group, but for retracting a record, which
reads the runs observed during that record's reign.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from catalog.events import EventType
from catalog.evidence import evidence_level
from catalog.ranking import Ladder, LadderChange, Rung, leader_of, reigns_of, rungs_of
from catalog.runs import Group, Run
from db import boards
from db.changes import Changes
from db.tables import BOARD, GROUPS, RUNS, WORKLOADS, keys


@dataclass
class _Movement:
    """One group's share of a write."""

    changed: dict[str, Run] = field(default_factory=dict)
    joined: list[Run] = field(default_factory=list)
    left: list[Run] = field(default_factory=list)  # as they were before they were withdrawn


async def regroup(changes: Changes) -> None:
    created = changes.created[RUNS]
    await _derive_evidence(changes)
    before = await changes.reader.by_id(RUNS, changes.records[RUNS].keys() - created)
    movements: dict[str, _Movement] = defaultdict(_Movement)
    for run in changes.records[RUNS].values():
        movement = movements[run.group]
        movement.changed[run.id] = run
        if run.id in created:
            movement.joined.append(run)
        elif run.withdrawn and not before[run.id].withdrawn:
            movement.left.append(before[run.id])

    groups = await changes.get(GROUPS, movements)
    founders = [move.joined[0] for id, move in movements.items() if id not in groups]
    workloads = await changes.get(WORKLOADS, (run.workload for run in founders))
    for run in founders:
        group = Group.around(run)
        if run.workload in workloads:
            group = group.with_workload(workloads[run.workload])
        groups[group.id] = group
        changes.add(GROUPS, group)

    await _rewrite_records(changes, movements)
    for id, movement in movements.items():
        await _move(changes, groups[id], movement)


async def _derive_evidence(changes: Changes) -> None:
    created = changes.created[RUNS]
    written: list[Run] = list(changes.records[RUNS].values())
    altered = [run for run in written if run.id not in created or run.reruns]
    withdrawn = [run.id for run in altered if run.withdrawn]
    if withdrawn:
        confirmed = await changes.reader.find(RUNS, {"reruns.run": {"$in": withdrawn}})
        altered += [changes.latest(RUNS, run) for run in confirmed]
    reruns = await changes.get(RUNS, (each.run for run in altered for each in run.reruns))
    for run in altered:
        if (level := evidence_level(run, reruns)) != run.evidence:
            changes.put(RUNS, replace(run, evidence=level))


async def _move(changes: Changes, group: Group, movement: _Movement) -> None:
    native = group.native or any(run.native for run in movement.joined)
    added = rungs_of(movement.joined)
    unranked = [run for run in movement.left if run.eligible]
    replaced: list[Rung] = [
        await boards.rung(changes.reader, group.id, score, without=[run.id for run in unranked])
        for score in {run.score for run in unranked}
    ]
    leader = await _leader(changes, group, movement, native)
    joined = sum(not run.withdrawn for run in movement.joined)
    changes.put(
        GROUPS,
        replace(
            group,
            native=native,
            run_count=group.run_count + joined - len(movement.left),
            ranked_count=group.ranked_count + sum(rung.runs for rung in added) - len(unranked),
            leader=leader,
            version=changes.version,
        ),
    )
    changes.ladders.append(
        LadderChange(
            group.id, group.version, changes.version, native, tuple(added), tuple(replaced)
        )
    )
    if leader != group.leader:
        changes.log(EventType.LEADER_CHANGED, group.id, run=leader, previous=group.leader)


async def _leader(changes: Changes, group: Group, movement: _Movement, native: bool) -> str | None:
    """Reads down the board until it is certain where the first rank ends."""
    changed = [run for run in movement.changed.values() if run.eligible]
    limit = 2
    while True:
        stored = []
        if group.ranked_count:
            stored = await changes.reader.find(
                RUNS,
                {"board": group.id},
                sort=keys("score", "order"),
                limit=limit,
                hint=keys(*BOARD),
            )
        head = [run for run in stored if run.id not in movement.changed]
        if len(stored) < limit:
            head += changed
            break
        last = (stored[-1].score, stored[-1].order)
        head += [run for run in changed if (run.score, run.order) <= last]
        rungs = rungs_of(head)
        nothing_ties = rungs and (native or rungs[0].low == float("inf"))
        if nothing_ties or Ladder(rungs, native=native).ranks > 1:
            break
        limit *= 8
    leader = leader_of(head, native=native)
    return leader.id if leader else None


async def _rewrite_records(changes: Changes, movements: dict[str, _Movement]) -> None:
    contenders = {
        id: runs
        for id, move in movements.items()
        if (runs := [r for r in move.joined if r.eligible] + [r for r in move.left if r.reign])
    }
    if not contenders:
        return
    since = min(run.observed_at for runs in contenders.values() for run in runs)
    holders: dict[str, list[Run]] = defaultdict(list)
    if older := list(contenders.keys() - changes.created[GROUPS]):
        query = {"group": {"$in": older}, "reign.until": {"$exists": True, "$gte": since}}
        for run in await changes.reader.find(RUNS, query, hint=keys("group", "reign.until")):
            holders[run.group].append(run)

    for id, runs in contenders.items():
        left = [run.id for run in movements[id].left]
        heirs = [
            heir
            for run in runs
            if run.reign
            for heir in await boards.heirs(changes.reader, run, run.reign.until, without=left)
        ]
        candidates = {run.id: changes.latest(RUNS, run) for run in (*holders[id], *runs, *heirs)}
        reigns = reigns_of(candidates.values())
        for run in candidates.values():
            reign = reigns.get(run.id)
            if reign and run.reign and run.observed_at < since:
                reign = replace(reign, previous=run.reign.previous)  # which was not read
            if reign != run.reign:
                changes.put(RUNS, replace(run, reign=reign))
