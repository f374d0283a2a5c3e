"""Retracts the runs that an import created, or reinstates them, all in one write."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.access.viewers import Scope, holder_key
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Conflict, Forbidden
from kernelgraph.catalog.publishing.imports import (
    Import,
    ImportReinstated,
    ImportRetracted,
    ImportState,
)
from kernelgraph.catalog.review.moderation import ModerationAct, ModerationAction, Retraction
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.publishing.imports import IMPORTS
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.resolvers.review import corrections, withdrawals

# MongoDB ends a transaction after a minute, and every other writer waits for this one.
MOST_RUNS = 20_000


class Change(NamedTuple):
    act: Act
    apply: Callable[[Context, Write, Import, str], Awaitable[None]]


async def check(context: Context, change: Change, id: str, reason: str) -> tuple[str, str]:
    """Refuses what it can before a job is started. It gives the whole id, and the reason."""
    context.require(change.act)
    reason, record = inputs.text(reason, "reason"), await imports.existing(context, id)
    context.require(change.act, record, "id")
    return record.id, reason


async def carry_out(change: Change, id: str, reason: str, job: Job) -> None:
    async with job.opened() as context:
        # Whoever has used up their quota must still be able to take back a mistake.
        work = partial(_apply, context, change, id, reason)
        await context.write(work, large=True, free=change.act is Act.UNDO_IMPORT)


async def _apply(context: Context, change: Change, id: str, reason: str, write: Write) -> None:
    record = (await write.get(IMPORTS, [id]))[id]
    context.require(change.act, record, "id")
    if record.created > MOST_RUNS:
        cause = f"It created {record.created:,} runs, and one write can change {MOST_RUNS:,}"
        raise Conflict(
            f"{cause}. List them with `runs(filter: {{import: ID}})`, for `runRetract`",
            field=["id"],
        )
    await change.apply(context, write, record, reason)


async def _runs_of(context: Context, act: Act, write: Write, record: Import) -> list[Run]:
    found = await db_runs.of_import(write, record.id)
    for project in {run.project for run in found}:
        context.require(act, OfProject("A run of the import", project), "id")
    return found


def _is_out_anyway(run: Run) -> bool:
    """Whether it was withdrawn on its own, which reinstating its import must not undo."""
    return bool(run.supersession or (run.retraction and not run.retraction.with_import))


async def _retract(context: Context, write: Write, record: Import, reason: str) -> None:
    viewer = context.require(Act.UNDO_IMPORT)
    by_owner = viewer.projects is not None or record.sender == holder_key(viewer.id)
    if record.retraction and not corrections.may_repeat(record.retraction, viewer):
        raise Conflict(f"It is already undone: {record.retraction.reason}", field=["id"])
    if record.retraction and by_owner:
        corrections.check_room(record.moderation)
    made, count = Retraction(write.at, reason, viewer.id, by_owner, with_import=True), 0
    async for run in time_share.over(await _runs_of(context, Act.UNDO_IMPORT, write, record)):
        if run.retraction is None or corrections.may_repeat(run.retraction, viewer):
            own = replace(made, at=run.next_act_at(write.at), with_import=not _is_out_anyway(run))
            run = run.with_acts([own.act.signed(viewer)])
            write.put(RUNS, replace(run, retraction=own))
            count += 1
    is_running = record.reached is ImportState.RUNNING
    record = replace(
        record,
        reached=ImportState.INTERRUPTED if is_running else record.reached,
        retraction=made,
        moderation=(*record.moderation, made.act.signed(viewer)),
    )
    write.put(IMPORTS, record)
    write.log(ImportRetracted(id=record.id, reason=reason, runs=count))


async def _reinstate(context: Context, write: Write, record: Import, reason: str) -> None:
    viewer, undone = context.require(Act.REINSTATE_IMPORT), record.retraction
    if undone is None:
        raise Conflict("It has not been undone", field=["id"])
    corrections.check_room(record.moderation)
    runs = [
        run
        for run in await _runs_of(context, Act.REINSTATE_IMPORT, write, record)
        if run.retraction and not _is_out_anyway(run) and run.retraction.actor == undone.actor
    ]
    if not viewer.has(Scope.MODERATE):
        for id, why in (await withdrawals.reasons_to_stay_out(write, runs)).items():
            raise Forbidden(f"Only a moderator may reinstate {short(id)}. {why}", field=["id"])
    act = ModerationAct(ModerationAction.REINSTATED, write.at, reason).signed(viewer)
    async for run in time_share.over(runs):
        run = run.with_acts([replace(act, at=run.next_act_at(write.at))])
        write.put(RUNS, replace(run, version=write.version))
    write.put(IMPORTS, replace(record, retraction=None, moderation=(*record.moderation, act)))
    write.log(ImportReinstated(id=record.id, reason=reason, runs=len(runs)))


RETRACT, REINSTATE = Change(Act.UNDO_IMPORT, _retract), Change(Act.REINSTATE_IMPORT, _reinstate)
