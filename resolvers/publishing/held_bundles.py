"""What a token that is held to projects may publish, and what becomes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.access import people as db_people
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.access import project_names
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.runs import text_removal


async def admit(
    context: Context, act: Act, items: list[Item], write: Write
) -> tuple[list[Item], list[tuple[Item, Refusal]]]:
    """Gives the token's own items as provisional documents, and the others with their refusals.

    Unless those others are all runs and texts, the caller must store nothing.
    """
    owners = await _owners(write, items)
    held = await _unsuspended(write, context.require(act).publishes_for or (), owners)
    # Each of these implementations is checked too, so it is the token's own or all is refused.
    offered = [item.document for item in items if isinstance(item.document, Implementation)]
    stated = {each.content_digest for each in offered}
    named = {item.document.id for item in items if isinstance(item.document, Project)}
    new = named - (await write.get(PROJECTS, named)).keys()
    taken = await project_names.taken(context) if new else None
    admitted, refused = [], []
    async for item in time_share.over(items):
        try:
            if isinstance(item.document, SourceText) and item.document.id not in stated:
                await _check_text(write, item.document, held)
            _check(context, act, item.document, owners)
            if taken and isinstance(project := item.document, Project) and project.id in new:
                taken.check_name(project.id, project.name)
            admitted.append(_provisional(item, owners))
        except Forbidden as error:
            refused.append((item, Refusal(item.place, str(error))))
    await text_removal.note_borrowed(write, offered)
    return admitted, refused


async def _unsuspended(
    write: Write, held: Sequence[str], owners: Mapping[str, str | None]
) -> list[str]:
    """Those of the projects that may publish. It raises where the items are for another of them."""
    suspended = await db_people.suspended_among(write, held)
    for slug, suspension in suspended.items():
        if len(suspended) == len(held) or slug in owners.values():
            raise Forbidden(f"A moderator has suspended the project {slug}: {suspension.reason}")
    return [slug for slug in held if slug not in suspended]


async def _owners(write: Write, items: list[Item]) -> dict[str, str | None]:
    """The project that each implementation has, or would have once the bundle is stored."""
    owners: dict[str, str | None] = {}
    for item in items:
        if isinstance(offered := item.document, Implementation):
            owners[offered.id] = owners.get(offered.id) or offered.project
    named = (item.document.implementation for item in items if isinstance(item.document, Run))
    stored = await write.get(IMPLEMENTATIONS, [*owners, *named])
    # Runs may be stored before their implementation. Whoever then claimed it would get them too.
    new = owners.keys() - stored.keys()
    while new and (runs := await db_runs.belonging_to(write, "implementation", new, len(new))):
        for run in runs:
            owners[run.implementation] = None
            new.discard(run.implementation)
    return owners | {id: each.project for id, each in stored.items()}


def _check(context: Context, act: Act, document: object, owners: Mapping[str, str | None]) -> None:
    match document:
        case Project():
            context.require(act, OfProject("This manifest", document.id))
        case Implementation():
            if document.project:
                context.require(act, OfProject("The implementation", document.project))
            _check_owner(context, act, document.id, owners, claimed=document.project is not None)
        case Run():
            _check_owner(context, act, document.implementation, owners, claimed=True)


async def _check_text(write: Write, text: SourceText, held: Sequence[str]) -> None:
    if not await db_implementations.is_named_by(write, text.id, held):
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
    match item.document:
        case Project():
            return item  # Its slug is the token's own, so nobody has a better claim to it.
        case Run() as run:
            return replace(item, document=run.as_provisional(owners[run.implementation]))
        case Implementation() as code:
            return replace(item, document=replace(code, provisional=True, project=owners[code.id]))
        case Operation() | Workload() | Protocol() | Environment() as document:
            return replace(item, document=replace(document, provisional=True))
    return item
