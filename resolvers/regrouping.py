"""The last step of every write: updates evidence, groups, leaders and records to match its runs.

The work grows with the write, and not with the size of the group. The exception is withdrawing a
record, which reads the runs that were observed while that record stood.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import db.runs
from catalog.evidence import evidence_level
from catalog.groups import Group, LeaderChanged
from catalog.ranking import (
    Ladder,
    LadderChange,
    LadderEntry,
    entries_of,
    leader_of,
    record_spans_of,
)
from catalog.runs import Run
from db import boards, records
from db.engine.changes import Changes
from db.groups import GROUPS
from db.runs import RUNS
from db.workloads import WORKLOADS


@dataclass
class _GroupChange:
    """What a write does to the runs of one group."""

    changed: dict[str, Run] = field(default_factory=dict)
    joined: list[Run] = field(default_factory=list)
    left: list[Run] = field(default_factory=list)  # the withdrawn runs, as they were before


async def regroup(changes: Changes) -> None:
    created = changes.created[RUNS]
    await _derive_evidence(changes)
    before = await changes.before(RUNS, changes.records[RUNS].keys() - created)
    by_group: dict[str, _GroupChange] = defaultdict(_GroupChange)
    for run in changes.records[RUNS].values():
        change = by_group[run.group]
        change.changed[run.id] = run
        if run.id in created:
            change.joined.append(run)
        elif run.withdrawn and not before[run.id].withdrawn:
            change.left.append(before[run.id])

    groups = await changes.get(GROUPS, by_group)
    first_runs = [each.joined[0] for id, each in by_group.items() if id not in groups]
    workloads = await changes.get(WORKLOADS, (run.workload for run in first_runs))
    for run in first_runs:
        group = Group.empty_for(run)
        if run.workload in workloads:
            group = group.with_workload(workloads[run.workload])
        groups[group.id] = group
        changes.add(GROUPS, group)

    await _rewrite_records(changes, by_group)
    for id, change in by_group.items():
        await _update_group(changes, groups[id], change)


async def _derive_evidence(changes: Changes) -> None:
    created = changes.created[RUNS]
    written: list[Run] = list(changes.records[RUNS].values())
    altered = [run for run in written if run.id not in created or run.reruns]
    withdrawn = [run.id for run in altered if run.withdrawn]
    if withdrawn:
        confirmed = await db.runs.rerun_by(changes.reader, withdrawn)
        altered += [changes.latest(RUNS, run) for run in confirmed]
    reruns = await changes.get(RUNS, (each.run for run in altered for each in run.reruns))
    for run in altered:
        if (level := evidence_level(run, reruns)) != run.evidence:
            changes.put(RUNS, replace(run, evidence=level))


async def _update_group(changes: Changes, group: Group, change: _GroupChange) -> None:
    native = group.native or any(run.native for run in change.joined)
    added = entries_of(change.joined)
    unranked = [run for run in change.left if run.eligible]
    replaced: list[LadderEntry] = [
        await boards.entry_at(changes.reader, group.id, score, without=[run.id for run in unranked])
        for score in {run.score for run in unranked}
    ]
    leader = await _leader(changes, group, change, native)
    joined = sum(not run.withdrawn for run in change.joined)
    changes.put(
        GROUPS,
        replace(
            group,
            native=native,
            run_count=group.run_count + joined - len(change.left),
            ranked_count=group.ranked_count + sum(entry.runs for entry in added) - len(unranked),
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
        changes.log(LeaderChanged(group=group.id, leader=leader, previous=group.leader))


async def _leader(changes: Changes, group: Group, change: _GroupChange, native: bool) -> str | None:
    """Reads down the board until it is certain where the first rank ends."""
    changed = [run for run in change.changed.values() if run.eligible]
    limit = 2
    while True:
        stored = (
            await boards.best_runs(changes.reader, group.id, limit) if group.ranked_count else []
        )
        head = [run for run in stored if run.id not in change.changed]
        if len(stored) < limit:
            head += changed
            break
        last = (stored[-1].score, stored[-1].order)
        head += [run for run in changed if (run.score, run.order) <= last]
        entries = entries_of(head)
        nothing_ties = entries and (native or entries[0].low == float("inf"))
        if nothing_ties or Ladder(entries, native=native).ranks > 1:
            break
        limit *= 8
    leader = leader_of(head, native=native)
    return leader.id if leader else None


async def _rewrite_records(changes: Changes, by_group: dict[str, _GroupChange]) -> None:
    contenders = {
        id: runs
        for id, each in by_group.items()
        if (
            runs := [r for r in each.joined if r.eligible] + [r for r in each.left if r.record_span]
        )
    }
    if not contenders:
        return
    since = min(run.observed_at for runs in contenders.values() for run in runs)
    standing: dict[str, list[Run]] = defaultdict(list)
    if older := list(contenders.keys() - changes.created[GROUPS]):
        for run in await records.standing_since(changes.reader, older, since):
            standing[run.group].append(run)

    for id, runs in contenders.items():
        left = [run.id for run in by_group[id].left]
        replacements = [
            candidate
            for run in runs
            if run.record_span
            for candidate in await records.candidates_to_replace(
                changes.reader, run, run.record_span.until, without=left
            )
        ]
        candidates = {
            run.id: changes.latest(RUNS, run) for run in (*standing[id], *runs, *replacements)
        }
        spans = record_spans_of(candidates.values())
        for run in candidates.values():
            span = spans.get(run.id)
            if span and run.record_span and run.observed_at < since:
                # The record that this one beat ended before `since`, so it is no candidate here.
                span = replace(span, previous=run.record_span.previous)
            if span != run.record_span:
                changes.put(RUNS, replace(run, record_span=span))
