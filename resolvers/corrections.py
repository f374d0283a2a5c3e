"""A published run is never edited or deleted. It can be retracted, superseded or rerun."""

from dataclasses import replace

from catalog.batch import Outcome
from catalog.digests import short
from catalog.errors import Conflict, Invalid
from catalog.runs import (
    Rerun,
    RerunRecorded,
    Retraction,
    Run,
    RunRetracted,
    RunSuperseded,
    Supersession,
)
from db.engine.changes import Changes
from db.runs import RUNS
from resolvers import publishing, runs
from resolvers.common import inputs
from resolvers.common.context import Context
from resolvers.common.rights import Act


async def retract(context: Context, id: str, reason: str) -> str:
    viewer = context.require(Act.CORRECT_RUN)
    reason = inputs.text(reason, "reason")

    async def work(changes: Changes) -> str:
        run = await runs.existing(changes, id, "id")
        if run.retraction:
            raise Conflict(f"It is already retracted: {run.retraction.reason}", field=["id"])
        changes.put(RUNS, replace(run, retraction=Retraction(changes.at, reason, viewer.id)))
        changes.log(RunRetracted(run=run.id, reason=reason))
        return run.id

    return await context.write(work)


async def supersede(context: Context, id: str, by: str, reason: str) -> str:
    viewer = context.require(Act.CORRECT_RUN)
    reason = inputs.text(reason, "reason")

    async def work(changes: Changes) -> str:
        run = await add_supersession(changes, id, Supersession(changes.at, reason, by, viewer.id))
        if (await runs.existing(changes, by, "by")).retraction:
            raise Conflict("A retracted run cannot supersede another", field=["by"])
        return run.id

    return await context.write(work)


async def record_rerun(context: Context, id: str, bundle: object) -> str:
    viewer = context.require(Act.RECORD_RERUN)
    large = publishing.is_large(bundle)
    items = await publishing.read_bundle(bundle, large=large)
    reruns = {item.record.id for item in items if isinstance(item.record, Run)}
    if len(reruns) != 1:
        raise Invalid(f"The bundle must hold one run, not {len(reruns)}", field=["bundle"])

    async def work(changes: Changes) -> tuple[str, Outcome]:
        original = await runs.existing(changes, id, "id")
        outcome = await publishing.add_whole(changes, items)
        await add_rerun(changes, original.id, Rerun(next(iter(reruns)), viewer.id, changes.at))
        return original.id, outcome

    original, outcome = await context.write(work, large=large)
    await publishing.finish_links(context, outcome)
    return original


async def add_supersession(changes: Changes, name: str, supersession: Supersession) -> Run:
    run = await runs.existing(changes, name, "id")
    successor = later = await runs.existing(changes, supersession.by, "by")
    if successor.id == run.id:
        raise Invalid("A run cannot supersede itself", field=["by"])
    if run.supersession:
        raise Conflict(f"It is already superseded by {short(run.supersession.by)}", field=["id"])
    while later.supersession:
        if later.supersession.by == run.id:
            cause = f"That would be a cycle: {short(run.id)} supersedes {short(successor.id)}"
            raise Conflict(cause, field=["by"])
        later = await runs.existing(changes, later.supersession.by)
    run = replace(run, supersession=replace(supersession, by=successor.id))
    changes.put(RUNS, run)
    changes.log(RunSuperseded(run=run.id, by=successor.id, reason=supersession.reason))
    return run


async def add_rerun(changes: Changes, name: str, rerun: Rerun) -> Run:
    """A rerun counts for its first holder alone, or anyone could replicate a run by copying it."""
    run = await runs.existing(changes, name, "id")
    if (await runs.existing(changes, rerun.run, "bundle")).id == run.id:
        raise Invalid("A run cannot be its own rerun", field=["bundle"])
    for earlier in run.reruns:
        if earlier.run == rerun.run:
            if earlier.holder != rerun.holder:
                raise Conflict("Another holder has recorded this very rerun", field=["bundle"])
            return run
    run = replace(run, reruns=(*run.reruns, rerun))
    changes.put(RUNS, run)
    changes.log(RerunRecorded(run=run.id, rerun=rerun.run))
    return run
