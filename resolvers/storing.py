"""Adds runs and the records that they name, for every import and every `runsPublish`.

They may come in any order. A record that is stored already may gain facts, but keeps its manifest.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import db.links
from catalog.batch import Item, Outcome, Refusal
from catalog.implementations import Implementation
from catalog.operations import Operation
from catalog.projects import Project
from catalog.runs import Run, RunPublished, RunRetracted
from catalog.sources import Source, source_named
from catalog.workloads import Workload
from db.engine.changes import Changes
from db.engine.pacing import paced
from db.engine.table import Table
from db.environments import ENVIRONMENTS
from db.implementations import IMPLEMENTATIONS
from db.projects import PROJECTS
from db.protocols import PROTOCOLS
from db.runs import REFERENCES, RUNS
from db.sources import SOURCES
from db.workloads import WORKLOADS
from resolvers import duplicates, links

_Linked = Workload | Implementation


async def add(changes: Changes, items: Sequence[Item]) -> Outcome:
    """The caller must pass the outcome's links to `links.finish` once this is stored."""
    outcome = Outcome()
    by_type: dict[type, list[Item]] = defaultdict(list)
    for item in items:
        by_type[type(item.record)].append(item)
    for table in REFERENCES:
        if offered := [item.record for item in by_type[table.record]]:
            outcome.references_created += await _add_references(changes, table, offered)
    await links.begin(changes)
    await _add_runs(changes, by_type[Run], outcome)
    if linked := {item.record.id for item in items if isinstance(item.record, _Linked)}:
        outcome.links = [link.id for link in await db.links.unfinished(changes, linked)]
    return outcome


async def _add_references(changes: Changes, table: Table[Any], offered: list[Any]) -> int:
    known = await changes.get(table, (record.id for record in offered))
    stored = len(known)
    async for record in paced(offered):
        if record.id not in known:
            if isinstance(record, Operation):
                record = replace(record, arrival=(changes.version << 20) + len(known))
            known[record.id] = record
            changes.add(table, record)
        elif (merged := _merged(known[record.id], record)) != known[record.id]:
            known[record.id] = merged
            changes.put(table, merged)
    return len(known) - stored


def _merged(stored: Any, offered: Any) -> Any:
    match stored:
        case Source() | Project() if offered.curated:
            return offered
        case Implementation() if stored.project is None:
            return replace(stored, project=offered.project)
        case Operation():
            return stored.merged_with(offered)
    return stored


async def _add_runs(changes: Changes, items: list[Item], outcome: Outcome) -> None:
    runs = [item.record for item in items if isinstance(item.record, Run)]
    known = await changes.get(RUNS, (run.id for run in runs))
    fresh = [run for run in runs if run.id not in known]
    protocols = await changes.get(PROTOCOLS, (run.protocol for run in fresh))
    environments = await changes.get(ENVIRONMENTS, (run.environment for run in fresh))
    workloads = await changes.get(WORKLOADS, (run.workload for run in fresh))
    implementations = await changes.get(IMPLEMENTATIONS, (run.implementation for run in fresh))

    from_files = [run for item, run in zip(items, runs, strict=True) if item.count_once]
    seen = await duplicates.stored_like(changes, [run for run in from_files if run.id not in known])
    seen.implementations |= implementations

    async for item, run in paced(zip(items, runs, strict=True)):
        if run.id in known:
            outcome.unchanged.append(_complete(changes, changes.latest(RUNS, known[run.id]), run))
            outcome.in_order.append(run.id)
            continue
        alike = seen.alike(run) if item.count_once else []
        if same := next((other for other in alike if duplicates.agree(other, run)), None):
            outcome.unchanged.append(same)
            outcome.in_order.append(same.id)
            continue
        missing = [
            f"{kind} {digest}"
            for kind, digest, found in (
                ("protocol", run.protocol, protocols),
                ("environment", run.environment, environments),
            )
            if digest not in found
        ]
        if missing:
            cause = f"the run names {' and '.join(missing)}, neither given with it nor stored"
            outcome.waiting.append((item, Refusal(item.place, cause, is_run=True)))
            continue
        known[run.id] = run = run.joined_with(
            environments[run.environment],
            workloads.get(run.workload),
            implementations.get(run.implementation),
            changes.version,
        )
        changes.add(RUNS, run)
        changes.log(RunPublished(run=run.id))
        outcome.created.append(run)
        outcome.in_order.append(run.id)
        if from_files:
            seen.add(run)
        # A file from two identical GPUs has two values for a case. Neither corrects the other.
        earlier = [other for other in alike if other.version < run.version or not run.undated]
        if standing := [other for other in earlier if not other.withdrawn]:
            outcome.may_supersede[run.id] = standing[0].id

    if from_files:
        outcome.references_created -= _drop_unused(changes, from_files, outcome)
    if named := {run.source for run in outcome.created if run.source}:
        await _add_references(changes, SOURCES, [source_named(slug) for slug in sorted(named)])


def _drop_unused(changes: Changes, from_files: list[Run], outcome: Outcome) -> int:
    """Takes back the implementations and projects that came only with duplicate runs."""
    kept = [*changes.records[RUNS].values(), *outcome.unchanged]
    unused = {run.implementation for run in from_files} - {run.implementation for run in kept}
    dropped = changes.discard(IMPLEMENTATIONS, unused)
    owners = {each.project for each in changes.records[IMPLEMENTATIONS].values()}
    ownerless = {each.project for each in dropped} - owners - {run.project for run in kept}
    return len(dropped) + len(changes.discard(PROJECTS, ownerless))


def _complete(changes: Changes, stored: Run, offered: Run) -> Run:
    """Adds an export's facts to a run that is stored already. It never undoes a retraction."""
    run = stored
    if offered.upstream_id and not stored.upstream_id:
        run = replace(
            run,
            upstream_id=offered.upstream_id,
            published_at=offered.published_at,
            source=offered.source or stored.source,
        )
    if offered.retraction and not stored.retraction:
        run = replace(run, retraction=offered.retraction)
        changes.log(RunRetracted(run=run.id, reason=offered.retraction.reason))
    if run is not stored:
        changes.put(RUNS, run)
    return run
