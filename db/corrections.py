"""Published evidence is never edited or deleted: it is retracted or superseded."""

from dataclasses import replace

from catalog.digests import short
from catalog.errors import Conflict, Invalid, NotFound, quoted
from catalog.events import EventType
from catalog.runs import Rerun, Retraction, Run, Supersession
from db import lookups
from db.changes import Changes
from db.tables import RUNS


async def existing_run(changes: Changes, name: str, *field: str) -> Run:
    try:
        run = await changes.one(RUNS, name) or await lookups.run_named(changes.reader, name)
    except Invalid as error:
        raise Invalid(str(error), field=field) from None
    if run is None:
        raise NotFound(f"No run has the id {quoted(name)}", field=field)
    return changes.latest(RUNS, run)


async def retract(changes: Changes, name: str, reason: str) -> Run:
    run = await existing_run(changes, name, "id")
    if run.retraction:
        raise Conflict(f"It is already retracted: {run.retraction.reason}", field=["id"])
    run = replace(run, retraction=Retraction(changes.at, reason, changes.actor))
    changes.put(RUNS, run)
    changes.log(EventType.RUN_RETRACTED, run.id, reason=reason)
    return run


async def supersede(changes: Changes, name: str, supersession: Supersession) -> Run:
    run = await existing_run(changes, name, "id")
    successor = later = await existing_run(changes, supersession.by, "by")
    if successor.id == run.id:
        raise Invalid("A run cannot supersede itself", field=["by"])
    if run.supersession:
        raise Conflict(f"It is already superseded by {short(run.supersession.by)}", field=["id"])
    while later.supersession:
        if later.supersession.by == run.id:
            cause = f"That would be a cycle: {short(run.id)} supersedes {short(successor.id)}"
            raise Conflict(cause, field=["by"])
        later = await existing_run(changes, later.supersession.by)
    run = replace(run, supersession=replace(supersession, by=successor.id))
    changes.put(RUNS, run)
    changes.log(EventType.RUN_SUPERSEDED, run.id, run=successor.id, reason=supersession.reason)
    return run


async def record_rerun(changes: Changes, name: str, rerun: Rerun) -> Run:
    """One rerun counts for one holder, so a second cannot replicate a run by sending it again."""
    run = await existing_run(changes, name, "id")
    if (await existing_run(changes, rerun.run, "bundle")).id == run.id:
        raise Invalid("A run cannot be its own rerun", field=["bundle"])
    for earlier in run.reruns:
        if earlier.run == rerun.run:
            if earlier.holder != rerun.holder:
                raise Conflict("Another holder has recorded this very rerun", field=["bundle"])
            return run
    run = replace(run, reruns=(*run.reruns, rerun))
    changes.put(RUNS, run)
    changes.log(EventType.RERUN_RECORDED, run.id, run=rerun.run)
    return run
