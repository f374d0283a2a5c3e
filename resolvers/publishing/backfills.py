"""Completes the runs that were stored before their workload or their implementation.

A few runs are completed in the very write that brings it. For more, that write stores a link, which
further writes work through. If their process dies, any other can go on from there.
"""

import asyncio
import contextvars
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from kernelgraph.catalog.publishing.backfills import Link, LinkedBy
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.review.moderation import Retraction
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run, RunRetracted
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db import backfills as db_backfills
from kernelgraph.db.backfills import LINKS
from kernelgraph.db.engine.pacing import paced
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.tasks import detached
from kernelgraph.db.engine.write import Changes
from kernelgraph.db.ranking import groups as db_groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private

NOUN = Noun(
    table=LINKS,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("An import links its own runs."),
)
RUNS_AT_ONCE = 200
_LINKS_AT_ONCE = 50
_LARGE_WORKLOAD_BYTES = 50_000


async def begin(changes: Changes) -> None:
    """Links the workloads and implementations that this write has added or changed."""
    workloads: dict[str, Workload] = changes.records[WORKLOADS]
    if workloads:
        groups = await db_groups.of_workloads(changes, workloads)
        async for group in paced(groups):
            changes.put(GROUPS, await with_workload(group, workloads[group.workload]))
        await _begin(changes, "group", {group.id: group.workload for group in groups})
    await _begin(changes, "implementation", {id: id for id in changes.records[IMPLEMENTATIONS]})


async def with_workload(group: Group, workload: Workload) -> Group:
    """A suite of many cases is read in a thread, since it would hold up every other request."""
    if len(workload.document) > _LARGE_WORKLOAD_BYTES:
        return await asyncio.to_thread(group.with_workload, workload)
    return group.with_workload(workload)


async def _begin(changes: Changes, by: LinkedBy, causes: dict[str, str]) -> None:
    if not causes:
        return
    most = RUNS_AT_ONCE + len(causes)
    runs = await db_runs.belonging_to(changes, by, causes, limit=most)
    if len(runs) < most:
        await _complete(changes, by, runs)
        return
    # An implementation that gains its project has to be linked again, from the start.
    earlier = await changes.get(LINKS, causes)
    for id, cause in causes.items():
        store = changes.put if id in earlier else changes.add
        store(LINKS, Link(id=id, by=by, cause=cause))


async def _complete(changes: Changes, by: LinkedBy, runs: Sequence[Run]) -> None:
    if not runs:
        return
    if by == "group":
        groups = await changes.get(GROUPS, (run.group for run in runs))
        completed = (replace(run, operation=groups[run.group].operation) for run in runs)
    else:
        named = await changes.get(IMPLEMENTATIONS, (run.implementation for run in runs))
        completed = (_linked(changes, run, named[run.implementation]) for run in runs)
    async for run, linked in paced(zip(runs, completed, strict=True)):
        if linked != run:
            changes.put(RUNS, linked)


def _linked(changes: Changes, run: Run, implementation: Implementation) -> Run:
    """Retracts a held token's run that would have been refused, had its owner come first."""
    run = run.with_implementation(implementation)
    if run.provisional and run.project != implementation.project:
        reason = f"Its implementation belongs to the project {implementation.project}"
        made = Retraction(run.next_act_at(changes.at), reason)
        changes.log(RunRetracted(run=run.id, reason=reason))
        return replace(run.with_acts([made.act]), retraction=made)
    return run


async def finish(store: Store, links: Collection[str]) -> None:
    """Returns once these are done. The work goes on even if the caller leaves."""
    if links:
        await asyncio.shield(detached(_work_through(store, list(links)), contextvars.Context()))


async def _work_through(store: Store, links: list[str]) -> None:
    while links:
        done = await store.write(partial(_advance, links[:_LINKS_AT_ONCE]), large=True)
        links = links[done:]


async def _advance(ids: list[str], changes: Changes) -> int:
    """Completes some more runs, and says how many of these links are then done."""
    links, room = await changes.get(LINKS, ids), RUNS_AT_ONCE
    for done, link in enumerate(links[id] for id in ids):
        if link.done:
            continue
        runs = await db_runs.next_to_link(changes, link, limit=room)
        await _complete(changes, link.by, runs)
        room -= len(runs)
        if not room:
            changes.put(LINKS, replace(link, after=(runs[-1].counts_from, runs[-1].id)))
            return done
        changes.put(LINKS, replace(link, done=True))
    return len(ids)


async def finish_abandoned(store: Store) -> None:
    await _work_through(store, [link.id for link in await db_backfills.unfinished(store.reader)])
