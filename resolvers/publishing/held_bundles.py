"""What a token that is held to projects may publish, and what becomes of it."""

from collections import defaultdict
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
from kernelgraph.resolvers.access import hidden_code, project_names
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.runs import text_removal


async def admit(
    context: Context, act: Act, items: list[Item], write: Write, chosen: str | None = None
) -> tuple[list[Item], list[tuple[Item, Refusal]]]:
    """Gives the token's own items as provisional documents, and the others with their refusals.

    Unless those others are all runs and texts, the caller must store nothing. `chosen` is the
    project that an import is for.
    """
    owners = await _owners(write, items)
    held = context.require(act).publishes_for or ()
    await _refuse_suspended(write, held, owners)
    # Each of these implementations is checked too, so it is the token's own or all is refused.
    offered = [item.document for item in items if isinstance(item.document, Implementation)]
    stating = defaultdict[str | None, set[str]](set)
    for each in offered:
        stating[each.content_digest].add(owners[each.id] or "")
    named = {item.document.id for item in items if isinstance(item.document, Project)}
    new = named - (await write.get(PROJECTS, named)).keys()
    taken = await project_names.taken(context) if new else None
    admitted, refused = [], []
    async for item in time_share.over(items):
        try:
            if isinstance(text := item.document, SourceText):
                senders = stating[text.id] or [await _sender_of(write, text, held, chosen)]
                await hidden_code.note_sender(write, text.id, senders)
            _check(context, act, item.document, owners)
            if taken and isinstance(project := item.document, Project) and project.id in new:
                taken.check_name(project.id, project.name)
            admitted.append(_provisional(item, owners))
        except Forbidden as error:
            refused.append((item, Refusal(item.place, str(error))))
    await text_removal.note_borrowed(write, offered)
    return admitted, refused


async def _refuse_suspended(
    write: Write, held: Sequence[str], owners: Mapping[str, str | None]
) -> None:
    suspended = await db_people.suspended_among(write, held)
    for slug, suspension in suspended.items():
        if len(suspended) == len(held) or slug in owners.values():
            raise Forbidden(f"A moderator has suspended the project {slug}: {suspension.reason}")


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


async def _sender_of(
    write: Write, text: SourceText, held: Sequence[str], chosen: str | None
) -> str:
    """The project that a text is for, where it comes without its implementation.

    A rival could state its digest and then invite the sender, so two projects are one too many.
    """
    found = [slug for slug in held if await db_implementations.is_named_by(write, text.id, [slug])]
    if not found:
        raise Forbidden(
            "No implementation of the token's projects has the text's digest as its contentDigest"
        )
    if chosen in found:
        return chosen
    if len(found) > 1 or chosen:
        raise Forbidden(
            f"The text's digest is stated by {' and '.join(found)}. Say whose code it is with "
            "--project, or send it with its implementation"
        )
    return found[0]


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
