"""What becomes of a stored record when it is offered again.

It may gain facts, and it keeps its manifest. The exception is a provisional record: anyone can
work out a digest, so a held token must gain nothing by being the first to send another's record.
"""

from dataclasses import replace
from typing import Any

import db.operations
from catalog.environments import Environment
from catalog.implementations import Implementation
from catalog.moderation import ModerationAction
from catalog.operations import Operation
from catalog.projects import Project
from catalog.runs import Run, RunReinstated, RunRetracted
from catalog.sources import Source
from catalog.stored import Stored
from db.engine.changes import Changes
from db.runs import RUNS


async def reference(changes: Changes, stored: Any, offered: Any) -> Any:
    if isinstance(stored, Stored):
        if offered.provisional:
            return stored
        if stored.provisional and _contradicts(offered, stored):
            if isinstance(stored, Operation) and stored.slug == offered.slug:
                return replace(offered, arrival=stored.arrival)  # It keeps its claim to the name.
            if isinstance(stored, Environment):
                return replace(offered, stored_at=stored.stored_at)
            return offered
    match stored:
        case Source() if offered.curated:
            return offered
        case Project():
            return stored.merged_with(offered)
        case Implementation() if stored.project is None:
            return replace(stored, project=offered.project)
        case Operation():
            return await _operation(changes, stored, offered)
    return stored


def _contradicts(offered: Stored[Any], stored: Stored[Any]) -> bool:
    match offered, stored:
        case Implementation(project=None), _:
            return False
        case Implementation(), Implementation() if offered.project != stored.project:
            return True
        case Operation(restored=True), _:
            return True
    return offered.document != stored.document


async def _operation(changes: Changes, stored: Operation, offered: Operation) -> Operation:
    merged = stored.merged_with(offered)
    if offered.restored or merged.aliases == stored.aliases:
        return merged
    # An alias on an older operation would take the name from the one that has it now.
    new = set(merged.aliases) - set(stored.aliases)
    others = await db.operations.going_by(changes, new)
    taken = new & {name for each in others for name in (each.slug, *each.aliases)}
    return replace(merged, aliases=tuple(name for name in merged.aliases if name not in taken))


def is_taken_over(stored: Run, offered: Run, implementation: Implementation | None) -> bool:
    """Whether a held token published as its own what turns out to be another project's run."""
    moved = implementation is not None and implementation.project != stored.project
    return stored.provisional and not offered.provisional and moved


def taking_over(stored: Run, new: Run) -> Run:
    """All that is kept of the held token's copy is what others have added to it."""
    return replace(new, tally=stored.tally, reruns=stored.reruns, record_span=stored.record_span)


def run(changes: Changes, stored: Run, offered: Run) -> Run:
    """Adds the facts of a source or of an export."""
    run = stored
    if stored.provisional and offered.source:
        vouched = {name: getattr(offered, name) for name in ("native", "source", "external_id")}
        run = replace(run, provisional=False, **vouched)
    if offered.upstream_id and not stored.upstream_id:
        run = replace(
            run,
            upstream_id=offered.upstream_id,
            published_at=offered.published_at,
            source=offered.source or run.source,
        )
    if offered.moderation or offered.retraction:
        run = _with_history_of(changes, run, offered)
    if run != stored:
        changes.put(RUNS, run)
    return run


def _with_history_of(changes: Changes, stored: Run, offered: Run) -> Run:
    """The later act stands, so an older export undoes neither a retraction nor a reinstatement."""
    run = stored.with_acts(offered.moderation) if offered.moderation else stored
    if len(run.withdrawals) < len(stored.withdrawals):
        acts = [act for act in run.moderation if act.action is ModerationAction.REINSTATED]
        run = replace(run, version=changes.version)
        changes.log(RunReinstated(run=run.id, reason=acts[-1].reason))
    made = offered.retraction
    if made and not run.retraction and not run.reinstated_since(made.at):
        run = replace(run, retraction=made)
        changes.log(RunRetracted(run=run.id, reason=made.reason))
    return run
