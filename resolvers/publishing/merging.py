"""What becomes of a stored document when it is offered again.

It may gain facts, and it keeps its manifest. The exception is a provisional document: anyone can
work out a digest, so a held token must gain nothing by being the first to send another's document.
"""

from typing import Any

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.access.viewers import holder_key
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.review.moderation import ModerationAction
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation, ImplementationLicensed
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run, RunReinstated, RunRetracted
from kernelgraph.catalog.runs.sources import Source
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import references
from kernelgraph.db.runs.runs import RUNS


async def reference(write: Write, stored: Any, offered: Any) -> Any:
    merged = await _merged(write, stored, offered)
    if isinstance(merged, Implementation):
        merged = _licensed(merged, stored, offered)
        if merged.license and merged.license != stored.license:
            write.log(ImplementationLicensed(implementation=merged.id, license=merged.license))
    return merged


def _licensed(merged: Implementation, *copies: Implementation) -> Implementation:
    """A held token's word on a licence counts only while its project has the implementation."""
    for each in copies:
        if not each.provisional or each.project == merged.project:
            merged = merged.with_license(each.license, each.licensed_at)
    return merged


async def _merged(write: Write, stored: Any, offered: Any) -> Any:
    if isinstance(stored, ManifestDocument):
        if offered.provisional:
            return stored
        if stored.provisional:
            return _confirmed(stored, offered)
    match stored:
        case Source() if offered.curated:
            return offered
        case Project():
            return stored.merged_with(offered)
        case Implementation() if stored.project is None:
            return replace(stored, project=offered.project)
        case Operation():
            return await _operation(write, stored, offered)
    return stored


def _confirmed(
    stored: ManifestDocument[Any], offered: ManifestDocument[Any]
) -> ManifestDocument[Any]:
    """The trusted copy of a provisional document takes its place."""
    match stored, offered:
        case Implementation(), Implementation(project=None):
            return stored  # A judge who measures a team's kernel again does not take it from them.
        case Operation(), Operation() if offered.slug == stored.slug:
            return replace(offered, arrival=stored.arrival)  # It keeps its claim to the name.
        case Environment(), Environment():
            return replace(offered, stored_at=stored.stored_at)
    return offered


async def _operation(write: Write, stored: Operation, offered: Operation) -> Operation:
    merged = stored.merged_with(offered)
    if offered.restored or merged.aliases == stored.aliases:
        return merged
    # An alias on an older operation would take the name from the one that has it now.
    new = set(merged.aliases) - set(stored.aliases)
    others = await references.operations_going_by(write, new)
    taken = new & {name for each in others for name in (each.slug, *each.aliases)}
    return replace(merged, aliases=tuple(name for name in merged.aliases if name not in taken))


def is_taken_over(stored: Run, offered: Run, implementation: Implementation | None) -> bool:
    """Whether a held token published as its own what turns out to be another's run."""
    if not stored.provisional:
        return False
    owner = implementation.project if implementation else stored.project
    if offered.provisional:
        return offered.project == owner != stored.project
    return (
        owner != stored.project
        or bool(offered.source)
        or offered.manifest_json != stored.manifest_json
    )


def taking_over(stored: Run, new: Run) -> Run:
    """What others did to the held token's copy is kept, and what the token itself did is not."""
    run = replace(new, tally=stored.tally, reruns=stored.reruns, record_span=stored.record_span)
    if new.project != stored.project:
        return run  # Its withdrawal was for the false claim.
    run = replace(run, commit=new.commit or stored.commit)
    run = replace(run, series_name=new.series_name or stored.series_name)
    # The project did publish it then, so it stays within a deadline that it had met.
    run = replace(run, published_at=min(stored.published_at, new.published_at))
    if all(holder_key(each.actor or "") == stored.publisher for each in stored.withdrawals):
        return run
    return replace(
        run,
        retraction=stored.retraction or new.retraction,
        supersession=stored.supersession,
        moderation=stored.moderation,
    ).with_acts(new.moderation)


def with_commit_of(
    write: Write, stored: Run, offered: Run, implementation: Implementation | None
) -> Run:
    """A run that is offered again may gain a branch, or its commit's time."""
    if offered.commit is None:
        return stored
    commit = stored.commit.merged_with(offered.commit) if stored.commit else offered.commit
    run = replace(stored, commit=commit)
    if implementation and not stored.commit:
        run = run.with_implementation(implementation)
    if run != stored:
        write.put(RUNS, run)
    return run


def run(write: Write, stored: Run, offered: Run, *, restored: bool) -> Run:
    """Adds the facts of an export."""
    run = stored
    if restored and not stored.publisher and not stored.published_by:
        run = replace(run, publisher=offered.publisher, published_by=offered.published_by)
    if offered.upstream_id and not stored.upstream_id:
        run = replace(
            run,
            upstream_id=offered.upstream_id,
            published_at=offered.published_at,
            source=offered.source or run.source,
        )
    if offered.moderation or offered.retraction:
        run = _with_history_of(write, run, offered)
    if run != stored:
        write.put(RUNS, run)
    return run


def _with_history_of(write: Write, stored: Run, offered: Run) -> Run:
    """The later act stands, so an older export undoes neither a retraction nor a reinstatement."""
    run = stored.with_acts(offered.moderation) if offered.moderation else stored
    if len(run.withdrawals) < len(stored.withdrawals):
        acts = [act for act in run.moderation if act.action is ModerationAction.REINSTATED]
        run = replace(run, version=write.version)
        write.log(RunReinstated(run=run.id, reason=acts[-1].reason))
    made = offered.retraction
    if made and not run.retraction and not run.reinstated_since(made.at):
        run = replace(run, retraction=made)
        write.log(RunRetracted(run=run.id, reason=made.reason))
    return run
