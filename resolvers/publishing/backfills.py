"""Completes the runs that were stored before their workload or their implementation.

The write that brings the late document completes a few runs itself. For more it stores a backfill,
which further writes work through. If their process dies, any other can go on from there.
A suspension reaches a project's runs and a person's attestations in the same way.
"""

import asyncio
import contextvars
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from kernelgraph.catalog.publishing.backfills import Backfill, BackfilledBy
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.review.moderation import Retraction
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run, RunRetracted
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.access import people as db_people
from kernelgraph.db.access.people import SUSPENSIONS
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.tasks import detached
from kernelgraph.db.engine.write import Write
from kernelgraph.db.publishing import backfills as db_backfills
from kernelgraph.db.publishing.backfills import BACKFILLS
from kernelgraph.db.ranking import groups as db_groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private
from kernelgraph.resolvers.review import attestations

NOUN = Noun(
    table=BACKFILLS,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("An import completes its own runs."),
)
RUNS_AT_ONCE = 200
_BACKFILLS_AT_ONCE = _ATTESTATIONS_AT_ONCE = 50
_LARGE_WORKLOAD_BYTES = 50_000


async def begin(write: Write) -> None:
    """Completes the runs of this write's workloads, implementations and suspensions."""
    workloads: dict[str, Workload] = write.documents[WORKLOADS]
    if workloads:
        groups = await db_groups.of_workloads(write, workloads)
        async for group in time_share.over(groups):
            write.put(GROUPS, await with_workload(group, workloads[group.workload]))
        await _begin(write, "group", {group.id: group.workload for group in groups})
    await _begin(write, "implementation", {id: id for id in write.documents[IMPLEMENTATIONS]})
    for id, suspension in write.documents[SUSPENSIONS].items():
        if suspension.of_person:
            await _store(write, "holder", {id: id})
        else:
            await _begin(write, "project", {id: id})


async def follow_suspensions(write: Write, runs: Sequence[Run]) -> None:
    suspended = await db_people.suspended_among(write, {run.project or "" for run in runs})
    async for run in time_share.over(runs):
        if (is_out := run.project in suspended) != bool(run.suspended):
            write.put(RUNS, replace(run, suspended=is_out or None, version=write.version))


async def with_workload(group: Group, workload: Workload) -> Group:
    """A suite of many cases is read in a thread, since it would hold up every other request."""
    if len(workload.manifest_json) > _LARGE_WORKLOAD_BYTES:
        return await asyncio.to_thread(group.with_workload, workload)
    return group.with_workload(workload)


async def _begin(write: Write, by: BackfilledBy, causes: dict[str, str]) -> None:
    if not causes:
        return
    most = RUNS_AT_ONCE + len(causes)
    runs = await db_runs.belonging_to(write, by, causes, limit=most)
    if len(runs) < most:
        await _complete(write, by, runs)
    else:
        await _store(write, by, causes)


async def _store(write: Write, by: BackfilledBy, causes: dict[str, str]) -> None:
    # An implementation that gains its project has to be backfilled again, from the start.
    earlier = await write.get(BACKFILLS, causes)
    for id, cause in causes.items():
        write.save(BACKFILLS, Backfill(id=id, by=by, cause=cause), earlier)


async def _complete(write: Write, by: BackfilledBy, runs: Sequence[Run]) -> None:
    if not runs:
        return
    if by == "project":
        await follow_suspensions(write, runs)
        return
    if by == "group":
        groups = await write.get(GROUPS, (run.group for run in runs))
        completed = (replace(run, operation=groups[run.group].operation) for run in runs)
    else:
        named = await write.get(IMPLEMENTATIONS, (run.implementation for run in runs))
        completed = (_filled(write, run, named[run.implementation]) for run in runs)
    async for run, filled in time_share.over(zip(runs, completed, strict=True)):
        if filled != run:
            write.put(RUNS, filled)


def _filled(write: Write, run: Run, implementation: Implementation) -> Run:
    """Retracts a held token's run that would have been refused, had its owner come first."""
    run = run.with_implementation(implementation)
    if run.provisional and run.project != implementation.project:
        reason = f"Its implementation belongs to the project {implementation.project}"
        made = Retraction(run.next_act_at(write.at), reason)
        write.log(RunRetracted(run=run.id, reason=reason))
        return replace(run.with_acts([made.act]), retraction=made)
    return run


async def finish(store: Store, backfills: Collection[str]) -> None:
    """Returns once these are done. The work goes on even if the caller leaves."""
    if backfills:
        await asyncio.shield(detached(_work_through(store, list(backfills)), contextvars.Context()))


async def _work_through(store: Store, backfills: list[str]) -> None:
    while backfills:
        done = await store.write(partial(_advance, backfills[:_BACKFILLS_AT_ONCE]), large=True)
        backfills = backfills[done:]


async def _advance(ids: list[str], write: Write) -> int:
    """Completes some more runs, and says how many of these backfills are then done."""
    backfills, room = await write.get(BACKFILLS, ids), RUNS_AT_ONCE
    for done, backfill in enumerate(backfills[id] for id in ids):
        if backfill.done:
            continue
        if backfill.by == "holder":
            more = await attestations.follow_suspension(write, backfill.id, _ATTESTATIONS_AT_ONCE)
            write.put(BACKFILLS, replace(backfill, done=not more))
            return done + (not more)
        runs = await db_runs.next_to_backfill(write, backfill, limit=room)
        await _complete(write, backfill.by, runs)
        room -= len(runs)
        if not room:
            write.put(BACKFILLS, replace(backfill, after=(runs[-1].counts_from, runs[-1].id)))
            return done
        write.put(BACKFILLS, replace(backfill, done=True))
    return len(ids)


async def finish_abandoned(store: Store) -> None:
    await _work_through(
        store, [backfill.id for backfill in await db_backfills.unfinished(store.reader)]
    )
