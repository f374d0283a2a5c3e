"""An import, from its files and flags to its reply. A command and a server both run this."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from kernelgraph.catalog.publishing.flags import ImportFlags, flags_of
from kernelgraph.catalog.publishing.imports import ImportState
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.db.engine.client import explained
from kernelgraph.db.publishing.imports import IMPORTS
from kernelgraph.resolvers.cache.cache import Unstored
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing.imports import code, holding, imports, licensing, placing
from kernelgraph.resolvers.publishing.imports.destination import Destination
from kernelgraph.resolvers.publishing.imports.importer import Importer
from kernelgraph.resolvers.publishing.imports.ledger import Ledger, Repeated
from kernelgraph.resolvers.publishing.imports.reading import Opened, open_files
from kernelgraph.sources import code_files, hints

_FLAGS = (*flags_of(ImportFlags), "dry_run", "ask", "name", "idempotency_key")
_TOLD_AT_ONCE = 100


class Advanced(NamedTuple):
    """What an import tells after each batch."""

    import_id: str | None  # None until it has stored one
    progress: float
    runs: int


class Rehearsed(NamedTuple):
    """A part of what a dry run would store."""

    table: str
    documents: dict[str, Any]
    patches: list[Any]


@dataclass(frozen=True)
class _Sent:
    upload: Upload
    files: Opened
    code: list[code_files.Given]
    licenses: dict[str, str]
    dry_run: bool


async def import_files(upload: Upload, job: Job, *, tell_all: bool = False) -> ImportReply:
    """With `tell_all`, a dry run also tells all that it would store."""
    sent = _read_flags(upload, job)
    if (summary := sent.files.unread) and (sent.files.has_question or not sent.code):
        return summary.as_reply(dry_run=sent.dry_run)
    async with job.opened() as context:
        try:
            return await _import(context, sent, job, tell_all)
        except Repeated as repeated:
            await context.follower.catch_up()
            return await imports.reply_of(context, *repeated.args)


async def _import(context: Context, sent: _Sent, job: Job, tell_all: bool) -> ImportReply:
    ledger = await Ledger.open(context, sent.upload, dry_run=sent.dry_run)
    destination = Destination(context, ledger, sent.files.progress, dry_run=sent.dry_run)

    def tell() -> None:
        id, done = ledger.id if destination.has_begun else None, destination.summary
        job.tell(Advanced(id, sent.files.progress(), done.created + done.unchanged))

    try:
        reply = await _store(context, sent, destination, tell)
    except BaseException as error:
        if destination.has_begun:
            await _interrupt(context, ledger, destination.summary, error)
        raise
    if sent.dry_run:
        for part in _parts(context.cache.dry_run) if tell_all else ():
            job.tell(part)
        return reply
    end = context.charged(partial(ledger.end, reply=reply))
    record = await context.store.write(end, context.viewer.id if context.viewer else None)
    return imports.about(context, record, reply) if record else reply


def _read_flags(upload: Upload, job: Job) -> _Sent:
    upload.refuse_flags_but(_FLAGS)
    given = hints.with_commit(hints.of_results(upload), upload)
    licenses, dry_run = upload.all_of("license", licensing.read), upload.is_on("dry_run")
    sources = code_files.read_given(upload.sources, job.limits)
    return _Sent(upload, open_files(upload, given, job), sources, licenses, dry_run)


async def _store(
    context: Context, sent: _Sent, destination: Destination, tell: Callable[[], None]
) -> ImportReply:
    summary, files = destination.summary, sent.files
    held = holding.held_project(context.viewer, files.hints)
    files = files.with_hints(project=held or files.hints.project)
    if name := files.hints.project:
        destination.project = held or await holding.stored_slug(context, name)
    summary.note(*hints.doubts(files.hints))
    surveyed = await files.read(context) if sent.code or sent.licenses else iter(())
    plan = await code.plan(sent.code, surveyed)
    licensor = licensing.Licensor(sent.licenses, plan)
    found = await files.with_hints(code=plan.code).read(context, to_keep=sent.dry_run)
    found = licensor.applied(plan.watching(holding.for_project(found, held) if held else found))
    heartbeat = asyncio.create_task(destination.stay_alive())
    try:
        await Importer(destination, tell).run(found)
        await code.attach(context, plan, destination)
        await licensor.report(context, summary, dry_run=sent.dry_run)
        summary.note(*await placing.contest_notes(context, summary.sample))
        ranks = await placing.of_runs(context, summary.sample)
    finally:
        heartbeat.cancel()
        await asyncio.gather(heartbeat, return_exceptions=True)
    return summary.as_reply(ranks, dry_run=sent.dry_run)


async def _interrupt(
    context: Context, ledger: Ledger, summary: Summary, error: BaseException
) -> None:
    """If this fails too, a server notices the import's silence."""
    cause = explained(error) or "Its process was stopped"
    counts = Summary(created=summary.created, unchanged=summary.unchanged, refused=summary.refused)
    reply = counts.as_reply() | {"error": str(cause)}
    with suppress(Exception):
        async with asyncio.timeout(2):
            await context.store.write(partial(ledger.end, reply=reply))


def _parts(unstored: Unstored | None) -> Iterator[Rehearsed]:
    """The worker holds Python's lock while it unpacks one, so each is small."""
    if unstored is None:
        return
    for table, documents in unstored.documents.items():
        if table is IMPORTS:
            done = {"reached": ImportState.DONE, "progress": 1}
            documents = {id: replace(each, **done) for id, each in documents.items()}
        pairs = iter(documents.items())
        while part := dict(islice(pairs, _TOLD_AT_ONCE)):
            yield Rehearsed(table.name, part, [])
    for start in range(0, len(unstored.patches), _TOLD_AT_ONCE):
        yield Rehearsed(IMPORTS.name, {}, unstored.patches[start : start + _TOLD_AT_ONCE])
