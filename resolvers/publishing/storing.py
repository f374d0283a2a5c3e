"""Adds runs and the documents that they name, for every import and every `runsPublish`.

They may come in any order. `merging` says what becomes of one that is stored already.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history.commits import MOST_BRANCHES
from kernelgraph.catalog.history.measured_commits import commit_id, commit_id_of
from kernelgraph.catalog.publishing.batch import Item, Outcome, Refusal
from kernelgraph.catalog.review import taking_back
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run, RunPublished
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.sources import source_named
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.db.publishing import backfills as db_backfills
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS, SOURCES, WORKLOADS
from kernelgraph.db.runs.runs import REFERENCES, RUNS
from kernelgraph.resolvers.access import hidden_code
from kernelgraph.resolvers.access.hidden_code import Sender
from kernelgraph.resolvers.publishing import (
    backfills,
    commit_facts,
    duplicates,
    merging,
    text_licenses,
)
from kernelgraph.resolvers.review import withdrawals

_TRUSTED = Sender()
_MayComeLate = Workload | Implementation
_CLOCK_ERROR = timedelta(days=1)  # This much covers a wrong time zone.


async def add(write: Write, items: Sequence[Item], sender: Sender = _TRUSTED) -> Outcome:
    """The caller must pass the outcome's backfills to `backfills.finish` once this is stored."""
    outcome = Outcome()
    by_type: dict[type, list[Item]] = defaultdict(list)
    for item in items:
        by_type[type(item.document)].append(item)
    for table in REFERENCES:
        if offered := [_dated(item, write.at) for item in by_type[table.document]]:
            outcome.references_created += await _add_references(write, table, offered)
    texts = (item.document for item in items if isinstance(item.document, SourceText))
    await text_licenses.follow(write, texts)
    await hidden_code.note_senders(write, items, sender)
    await backfills.begin(write)
    await _add_runs(write, by_type[Run], outcome)
    brought = {item.document.id for item in items if isinstance(item.document, _MayComeLate)}
    if late := brought | write.documents[IMPLEMENTATIONS].keys():
        outcome.backfills = [backfill.id for backfill in await db_backfills.unfinished(write, late)]
    return outcome


def _dated(item: Item, now: datetime) -> object:
    if isinstance(item.document, Environment) and not item.restored:
        return replace(item.document, stored_at=now)
    return item.document


async def _add_references(write: Write, table: Table[Any], offered: list[Any]) -> int:
    known = await write.get(table, (document.id for document in offered))
    stored, arrivals = len(known), count()
    async for document in time_share.over(offered):
        if isinstance(document, Operation):
            document = replace(document, arrival=(write.version << 20) + next(arrivals))
        if document.id not in known:
            known[document.id] = document
            write.add(table, document)
            continue
        merged = await merging.reference(write, known[document.id], document)
        if merged != known[document.id]:
            known[document.id] = merged
            write.put(table, merged)
    return len(known) - stored


async def _add_runs(write: Write, items: list[Item], outcome: Outcome) -> None:
    runs = [item.document for item in items if isinstance(item.document, Run)]
    known = await write.get(RUNS, (run.id for run in runs))
    fresh = [run for run in runs if run.id not in known or known[run.id].provisional]
    protocols = await write.get(PROTOCOLS, (run.protocol for run in fresh))
    environments = await write.get(ENVIRONMENTS, (run.environment for run in fresh))
    workloads = await write.get(WORKLOADS, (run.workload for run in fresh))
    needing_code = (*fresh, *(run for run in runs if run.commit))
    implementations = await write.get(IMPLEMENTATIONS, (r.implementation for r in needing_code))
    owners = {id: each.project or "" for id, each in implementations.items()}
    named = (commit_id(owners.get(r.implementation, ""), r.sha) for r in runs if r.sha)
    commits = await write.get(COMMITS, named)

    from_files = [run for item, run in zip(items, runs, strict=True) if item.count_once]
    seen = await duplicates.stored_like(write, [run for run in from_files if run.id not in known])
    seen.implementations |= implementations
    related = await withdrawals.related_to(write, runs)
    offers: list[withdrawals.Offer] = []

    async for item, run in time_share.over(zip(items, runs, strict=True)):
        stored = write.latest(RUNS, known[run.id]) if run.id in known else None
        implementation = implementations.get(run.implementation)
        alike = seen.alike(run) if item.count_once and not stored else []
        copies = (write.latest(RUNS, r) for r in alike if duplicates.agree(r, run))
        same = next((r for r in copies if not taking_back.is_given_again(r, run)), None)
        if not same and (middle := duplicates.with_repeats_of(alike, run)):
            same = write.latest(RUNS, middle)
        if cause := _fault_of_commit(item, run, implementation, stored or same, write.at):
            outcome.waiting.append((item, Refusal(item.place, cause, is_run=True)))
            continue
        if stored and not merging.is_taken_over(stored, run, implementation):
            same = merging.run(write, stored, run, restored=item.restored)
        if same:
            outcome.unchanged.append(merging.with_commit_of(write, same, run, implementation))
            outcome.in_order.append(same.id)
            offers.append(withdrawals.Offer(item, outcome.unchanged[-1], is_new=False))
            continue
        if fault := _fault(item, run, protocols, environments, write.at):
            outcome.waiting.append((item, fault))
            continue
        if run.provisional and not item.restored:
            # It counts from this time, so the order within a bundle must not make it a record.
            run = replace(run, published_at=write.at)
        run = run.joined_with(
            environments[run.environment],
            workloads.get(run.workload),
            implementation,
            write.version,
        )
        commit = commits.get(commit_id_of(run) or "")
        if commit and commit.run_count and run.commit and not item.restored:
            run = replace(run, commit=commit.completing(run.commit))
        known[run.id] = run
        if stored:
            write.put(RUNS, merging.taking_over(stored, run))
        else:
            write.add(RUNS, run)
        write.log(RunPublished(run=run.id))
        outcome.created.append(run)
        outcome.in_order.append(run.id)
        offers.append(withdrawals.Offer(item, run, is_new=True))
        if from_files:
            seen.add(run)
        # A file from two identical GPUs has two values for a case. Neither corrects the other.
        earlier = [other for other in alike if other.version < run.version or not run.undated]
        # Nor does one measurement of a commit correct another.
        standing = [other for other in earlier if not (other.withdrawn or other.commit)]
        if corrected := await duplicates.with_code_of(write, run, standing):
            outcome.may_supersede[run.id] = corrected[0].id

    outcome.withdrawn = await withdrawals.follow(write, offers, related)
    await commit_facts.spread(write, offers, commits)
    outcome.may_supersede = {
        new: stored
        for new, stored in outcome.may_supersede.items()
        if outcome.withdrawn.keys().isdisjoint((new, stored))
    }
    if from_files:
        outcome.references_created -= _drop_unused(write, from_files, outcome)
    if slugs := {run.source for run in write.documents[RUNS].values() if run.source}:
        await _add_references(write, SOURCES, [source_named(slug) for slug in sorted(slugs)])


def _fault(
    item: Item, run: Run, protocols: Container[str], environments: Container[str], now: datetime
) -> Refusal | None:
    """Why a new run cannot be stored, if it cannot."""
    if cause := _fault_of_date(item, "the run", run.observed_at, now):
        return Refusal(item.place, cause, is_run=True)
    named = (("protocol", run.protocol, protocols), ("environment", run.environment, environments))
    if missing := [f"{kind} {digest}" for kind, digest, stored in named if digest not in stored]:
        cause = f"the run names {' and '.join(missing)}, neither given with it nor stored"
        return Refusal(item.place, cause, is_run=True)
    return None


def _fault_of_date(item: Item, what: str, at: datetime | None, now: datetime) -> str | None:
    if at and at > now + _CLOCK_ERROR and not item.restored:
        return f"{what} is dated {format_instant(at)}, over a day in the future"
    return None


def _fault_of_commit(
    item: Item, run: Run, implementation: Implementation | None, same: Run | None, now: datetime
) -> str | None:
    if (commit := run.commit) is None:
        return None
    first = commit.first_measured_at
    if cause := _fault_of_date(item, "its commit", commit.committed_at or first, now):
        return cause
    if implementation is None or implementation.commit != commit.sha:
        return (
            f"the run is given the commit {commit.sha}, so it needs an implementation that has "
            "that as its projectRevision.commit"
        )
    if same and same.commit and len({*same.commit.branches, *commit.branches}) > MOST_BRANCHES:
        return f"the run would be on more than {MOST_BRANCHES} branches"
    return None


def _drop_unused(write: Write, from_files: list[Run], outcome: Outcome) -> int:
    """Takes back the implementations and projects that came only with duplicate runs."""
    kept = [*write.documents[RUNS].values(), *outcome.unchanged]
    unused = {run.implementation for run in from_files} - {run.implementation for run in kept}
    dropped = write.discard(IMPLEMENTATIONS, unused)
    owners = {each.project for each in write.documents[IMPLEMENTATIONS].values()}
    ownerless = {each.project for each in dropped} - owners - {run.project for run in kept}
    return len(dropped) + len(write.discard(PROJECTS, ownerless))
