"""A published run is never edited or deleted. It can be withdrawn, reinstated or rerun."""

from collections.abc import Sequence
from dataclasses import replace

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Conflict, Forbidden, Invalid
from kernelgraph.catalog.publishing.batch import Outcome
from kernelgraph.catalog.review.moderation import (
    ModerationAct,
    ModerationAction,
    Retraction,
    Supersession,
)
from kernelgraph.catalog.runs.runs import (
    Rerun,
    RerunRecorded,
    Run,
    RunReinstated,
    RunRetracted,
    RunSuperseded,
)
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.publishing import bundles
from kernelgraph.resolvers.review import withdrawals
from kernelgraph.resolvers.runs import runs

MOST_ACTS = 100  # A run with this many is not reinstated again, so that its document stays small.


async def retract(context: Context, id: str, reason: str) -> str:
    viewer = context.require(Act.WITHDRAW_RUN)
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> str:
        run = await runs.existing(write, id, "id")
        context.require(Act.WITHDRAW_RUN, run, "id")
        by_owner = viewer.projects is not None
        if run.retraction and not may_repeat(run.retraction, viewer):
            raise Conflict(f"It is already retracted: {run.retraction.reason}", field=["id"])
        if run.retraction and by_owner:
            check_room(run.history)  # Two held moderators could otherwise take turns without end.
        made = Retraction(run.next_act_at(write.at), reason, viewer.id, by_owner)
        run = run.with_acts([made.act.signed(viewer)])
        write.put(RUNS, replace(run, retraction=made))
        write.log(RunRetracted(run=run.id, reason=reason))
        return run.id

    return await context.write(work)


def may_repeat(retraction: Retraction, viewer: Viewer) -> bool:
    """A moderator may retract it again, or an owner could escape by retracting first."""
    return retraction.by_owner and retraction.actor != viewer.id and Scope.MODERATE in viewer.scopes


async def supersede(context: Context, id: str, by: str, reason: str) -> str:
    viewer = context.require(Act.WITHDRAW_RUN)
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> str:
        run = await runs.existing(write, id, "id")
        context.require(Act.WITHDRAW_RUN, run, "id")
        successor = await runs.existing(write, by, "by")
        context.require(Act.NAME_SUCCESSOR, successor, "by")
        made = Supersession(run.next_act_at(write.at), reason, successor.id, viewer.id)
        write.put(RUNS, run.with_acts([made.act.signed(viewer)]))
        await add_supersession(write, run.id, made)
        if successor.retraction:
            raise Conflict("A retracted run cannot supersede another", field=["by"])
        return run.id

    return await context.write(work)


async def reinstate(context: Context, id: str, reason: str) -> str:
    """A run that is both retracted and superseded is freed of both."""
    viewer = context.require(Act.REINSTATE_RUN)
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> str:
        run = await runs.existing(write, id, "id")
        context.require(Act.REINSTATE_RUN, run, "id")
        if not run.withdrawn:
            raise Conflict("It is neither retracted nor superseded", field=["id"])
        is_held = viewer.projects is not None
        if is_held and (why := (await withdrawals.reasons_to_stay_out(write, [run])).get(run.id)):
            raise Forbidden(f"Only a moderator may reinstate the run. {why}", field=["id"])
        check_room(run.history)
        at = run.next_act_at(write.at)
        act = ModerationAct(ModerationAction.REINSTATED, at, reason).signed(viewer)
        write.put(RUNS, replace(run.with_acts([act]), version=write.version))
        write.log(RunReinstated(run=run.id, reason=reason))
        return run.id

    return await context.write(work)


def check_room(history: Sequence[ModerationAct]) -> None:
    if len(history) >= MOST_ACTS:
        cause = f"It has been withdrawn and reinstated too often: it keeps {MOST_ACTS} acts"
        raise Conflict(cause, field=["id"])


async def record_rerun(context: Context, id: str, bundle: object) -> str:
    viewer = context.require(Act.RECORD_RERUN)
    large = bundles.is_large(bundle)
    items = await bundles.read_bundle(bundle, large=large)
    reruns = {item.document.id for item in items if isinstance(item.document, Run)}
    if len(reruns) != 1:
        raise Invalid(f"The bundle must hold one run, not {len(reruns)}", field=["bundle"])
    items = [replace(item, is_rerun=True) for item in items]

    async def work(write: Write) -> tuple[str, Outcome]:
        original = await runs.existing(write, id, "id")
        context.require(Act.RECORD_RERUN, original, "id")
        outcome = await bundles.add_whole(context, Act.RECORD_RERUN, items, write)
        await add_rerun(write, original.id, Rerun(next(iter(reruns)), viewer.account, write.at))
        return original.id, outcome

    original, outcome = await context.write(work, large=large)
    await bundles.finish_backfills(context, outcome)
    return original


async def add_supersession(write: Write, name: str, supersession: Supersession) -> Run:
    run = await runs.existing(write, name, "id")
    successor = later = await runs.existing(write, supersession.by, "by")
    if successor.id == run.id:
        raise Invalid("A run cannot supersede itself", field=["by"])
    if run.supersession:
        raise Conflict(f"It is already superseded by {short(run.supersession.by)}", field=["id"])
    while later.supersession:
        if later.supersession.by == run.id:
            cause = f"That would be a cycle: {short(run.id)} supersedes {short(successor.id)}"
            raise Conflict(cause, field=["by"])
        later = await runs.existing(write, later.supersession.by)
    run = replace(run, supersession=replace(supersession, by=successor.id))
    write.put(RUNS, run)
    write.log(RunSuperseded(run=run.id, by=successor.id, reason=supersession.reason))
    return run


async def add_rerun(write: Write, name: str, rerun: Rerun) -> Run:
    """A rerun counts for its first holder alone, or anyone could replicate a run by copying it."""
    run = await runs.existing(write, name, "id")
    if (await runs.existing(write, rerun.run, "bundle")).id == run.id:
        raise Invalid("A run cannot be its own rerun", field=["bundle"])
    for earlier in run.reruns:
        if earlier.run == rerun.run:
            if earlier.holder != rerun.holder:
                raise Conflict("Another holder has recorded this very rerun", field=["bundle"])
            return run
    run = replace(run, reruns=(*run.reruns, rerun))
    write.put(RUNS, run)
    write.log(RerunRecorded(run=run.id, rerun=rerun.run))
    return run
