"""What a token that is held to projects may publish, and what becomes of it."""

from collections.abc import Mapping
from dataclasses import replace

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.catalog.publishing.batch import Item, Refusal, Refused
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.pacing import paced
from kernelgraph.db.engine.write import Changes
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.access.rights import Act, OfProject
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.runs import text_removal


async def admit(context: Context, act: Act, items: list[Item], changes: Changes) -> list[Item]:
    """Gives the items as provisional records. It refuses them all if one is another's."""
    owners = await _owners(changes, items)
    # Each of these implementations is checked too, so it is the token's own or all is refused.
    offered = [item.record for item in items if isinstance(item.record, Implementation)]
    stated = {each.content_digest for each in offered}
    refusals = []
    async for item in paced(items):
        try:
            if isinstance(item.record, SourceText) and item.record.id not in stated:
                await _check_text(context, act, item.record, changes)
            await _check(context, act, item.record, owners, changes)
        except Forbidden as error:
            refusals.append(Refusal(item.place, str(error)))
    if refusals:
        raise Refused(refusals, Forbidden)
    await text_removal.note_borrowed(changes, offered)
    return [_provisional(item, owners) async for item in paced(items)]


async def _owners(changes: Changes, items: list[Item]) -> dict[str, str | None]:
    """The project that each implementation has, or would have once the bundle is stored."""
    owners: dict[str, str | None] = {}
    for item in items:
        if isinstance(offered := item.record, Implementation):
            owners[offered.id] = owners.get(offered.id) or offered.project
    named = (item.record.implementation for item in items if isinstance(item.record, Run))
    stored = await changes.get(IMPLEMENTATIONS, [*owners, *named])
    # Runs may be stored before their implementation. Whoever then claimed it would get them too.
    new = owners.keys() - stored.keys()
    while new and (runs := await db_runs.belonging_to(changes, "implementation", new, len(new))):
        for run in runs:
            owners[run.implementation] = None
            new.discard(run.implementation)
    return owners | {id: each.project for id, each in stored.items()}


async def _check(
    context: Context, act: Act, record: object, owners: Mapping[str, str | None], changes: Changes
) -> None:
    match record:
        case Project():
            context.require(act, OfProject("This manifest", record.id))
            if await changes.one(PROJECTS, record.id) is None:
                await projects.check_name_is_free(context, record.id, record.name)
        case Implementation():
            if record.project:
                context.require(act, OfProject("The implementation", record.project))
            _check_owner(context, act, record.id, owners, claimed=record.project is not None)
        case Run():
            _check_owner(context, act, record.implementation, owners, claimed=True)


async def _check_text(context: Context, act: Act, text: SourceText, changes: Changes) -> None:
    held = context.require(act).projects or ()
    if not await db_implementations.is_named_by(changes, text.id, held):
        raise Forbidden(
            "No implementation of the token's projects has the text's digest as its contentDigest"
        )


def _check_owner(
    context: Context, act: Act, id: str, owners: Mapping[str, str | None], *, claimed: bool
) -> None:
    what = f"The implementation {short(id)}"
    if id not in owners:
        raise Forbidden(f"{what} is neither stored nor given, so it may be another project's")
    if owners[id] is None and not claimed:
        raise Forbidden(f"{what} has no project. Give it as {{projectSlug, manifest}}")
    context.require(act, OfProject(what, owners[id]))


def _provisional(item: Item, owners: Mapping[str, str | None]) -> Item:
    match item.record:
        case Project():
            return item  # Its slug is the token's own, so nobody has a better claim to it.
        case Run() as run:
            return replace(item, record=run.as_provisional(owners[run.implementation]))
        case Implementation() as code:
            return replace(item, record=replace(code, provisional=True, project=owners[code.id]))
        case Operation() | Workload() | Protocol() | Environment() as record:
            return replace(item, record=replace(record, provisional=True))
    return item
