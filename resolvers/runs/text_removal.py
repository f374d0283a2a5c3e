"""Removing a source text for good, and carrying that out again where an export is imported."""

from collections.abc import Iterable, Sequence

from kernelgraph.catalog.access.rights import Act, OfProjects
from kernelgraph.catalog.access.viewers import OPERATOR
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Conflict, NotFound
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.source_texts import (
    BorrowedText,
    RemovedText,
    SourceText,
    SourceTextPutBack,
    SourceTextRemoved,
)
from kernelgraph.db.access import people as db_people
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.db.runs.source_texts import BORROWED_TEXTS, SOURCE_TEXTS, TEXT_SENDERS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, PlainRows, Public

BORROWED_NOUN = Noun(
    table=BORROWED_TEXTS, cache_share=0, node_prefix=None, privacy=Public(), export=PlainRows()
)


async def remove(context: Context, digest: str, reason: str) -> None:
    context.require(Act.REMOVE_TEXT)
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> None:
        await _erase(digest, reason, write)
        context.require(Act.REMOVE_TEXT, await _owners(write, digest), "digest")

    # A token that has used up its quota must still be able to take back a secret.
    await context.write(work, free=True)


async def put_back(store: Store, text: SourceText, reason: str) -> None:
    """A project may have removed public code that it sent first, and that others now need."""
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> None:
        if not isinstance(await write.one(SOURCE_TEXTS, text.id), RemovedText):
            raise NotFound(f"No text with the digest {text.id} has been removed")
        write.put(SOURCE_TEXTS, text)
        write.log(SourceTextPutBack(text=text.id, reason=reason))

    await store.write(work, OPERATOR)


async def _erase(digest: str, reason: str, write: Write) -> None:
    """Only a stored text can go, so a mistyped digest is noticed and none is banned in advance."""
    stored = await write.one(SOURCE_TEXTS, digest)
    if stored is None:
        raise NotFound(f"No stored text has the digest {digest}", field=["digest"])
    if isinstance(stored, RemovedText):
        raise Conflict("The text has been removed already", field=["digest"])
    write.put(SOURCE_TEXTS, RemovedText(id=digest, removed_at=write.at))
    write.log(SourceTextRemoved(text=digest, reason=reason))


async def _owners(write: Write, digest: str) -> OfProjects:
    projects = await db_implementations.first_and_last_project(write, digest)
    is_borrowed = await write.one(BORROWED_TEXTS, digest) is not None
    if is_borrowed and not await db_implementations.is_confirmed_code(write, digest):
        projects = set()
    # A stranger may have taken a project's slug before a mirror brought code for it.
    is_founded = any([await db_people.has_founder(write, slug) for slug in projects if slug])
    senders = await write.one(TEXT_SENDERS, digest)
    is_imported = not (senders and senders.is_first_held)
    return OfProjects("The text", projects, needs_moderator=is_founded and is_imported)


async def note_borrowed(write: Write, offered: Iterable[Implementation]) -> None:
    """Notes the stored texts that these implementations of a held token are the first to state."""
    unstated = [
        digest
        async for digest in time_share.over({each.content_digest for each in offered})
        if digest and not await db_implementations.is_named(write, digest)
    ]
    noted = await write.get(BORROWED_TEXTS, unstated)
    for digest in await write.get(SOURCE_TEXTS, set(unstated) - noted.keys()):
        write.add(BORROWED_TEXTS, BorrowedText(id=digest))


async def restore(write: Write, items: Sequence[Item]) -> list[str]:
    """Carries out an export's removals, and gives a warning for each removed text on offer."""
    removals = {each.id: each for item in items if isinstance(each := item.document, RemovedText)}
    stored = await write.get(SOURCE_TEXTS, removals)
    for digest, removal in removals.items():
        if not isinstance(stored.get(digest), RemovedText):
            (write.put if digest in stored else write.add)(SOURCE_TEXTS, removal)
            write.log(SourceTextRemoved(text=digest, reason="An imported export had removed it"))
    offered = (item.document.id for item in items if isinstance(item.document, SourceText))
    return [
        f"The text {short(digest)} is not kept, because it has been removed."
        for digest, each in (await write.get(SOURCE_TEXTS, offered)).items()
        if isinstance(each, RemovedText)
    ]
