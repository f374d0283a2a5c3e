"""Finding and following imports, and noticing those whose process has died."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import timedelta
from functools import partial

import orjson

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import holder_key
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.publishing.imports import (
    PREFIX,
    Import,
    ImportAdvanced,
    ImportReinstated,
    ImportRetracted,
    ImportState,
)
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.runs.filters import RunFilter
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.db.publishing import imports as db_imports
from kernelgraph.db.publishing.imports import IMPORTS, RECEIPTS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common import events
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private, Public
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.runs import runs

NOUN = Noun(
    table=IMPORTS,
    cache_share=0.005,
    node_prefix=PREFIX,
    privacy=Public(),
    export=NotExported("Restoring an export is the import of all its runs."),
)
RECEIPT_NOUN = Noun(
    table=RECEIPTS,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("They quote their senders' files."),
)
LONGEST_SILENCE = timedelta(seconds=20)
_EVENTS: tuple[type[ImportAdvanced | ImportRetracted | ImportReinstated], ...] = (
    ImportAdvanced,
    ImportRetracted,
    ImportReinstated,
)


def as_id(name: str) -> str:
    """An id may be written without its prefix."""
    return PREFIX + name.strip().lower().removeprefix(PREFIX)


async def named(context: Context, name: str) -> Import | None:
    return await context.find(NOUN, as_id(name))


async def existing(context: Context, name: str) -> Import:
    if found := await named(context, name):
        return found
    raise NotFound(f"No import has the id {quoted(name)}", field=["id"])


async def newest(
    context: Context, project: str | None, paging: Paging, holder: str | None = None
) -> Page[Import]:
    window, reader = context.window("imports", paging), context.store.reader
    query = db_imports.selected(project, holder and holder_key(holder))
    found = await db_imports.newest(reader, query, window.span)
    return window.page(found, lambda each: [each.id], partial(reader.count, IMPORTS, query))


def is_dry_run(context: Context, record: Import) -> bool:
    return record.id in context.cache.pending(IMPORTS)


async def runs_of(context: Context, record: Import, paging: Paging) -> Page[Run]:
    if not is_dry_run(context, record):
        order = runs.RunOrder.NEWEST_PUBLISHED
        return await runs.page(context, RunFilter(import_id=record.id), order, paging)
    # They are in the order of their files, which sending those again gives too.
    own = [run for run in context.cache.pending(RUNS).values() if run.import_id == record.id]
    places = {run.id: place for place, run in enumerate(own)}
    return context.window("runs of a dry run", paging).over(own, lambda run: [places[run.id]])


def url(context: Context, id: str) -> str:
    return context.url(f"/imports/{id}")


async def reply_of(context: Context, id: str) -> ImportReply:
    """Its sender and moderators get the whole reply once it has ended. Others get its counts."""
    record = await existing(context, id)
    counts = Summary(created=record.created, unchanged=record.unchanged, refused=record.refused)
    reply = counts.as_reply()
    if rights.allows(context.viewer, Act.UNDO_IMPORT, record):
        receipt = (await context.store.reader.by_id(RECEIPTS, [record.id])).get(record.id)
        if receipt and receipt.at == record.alive_at:
            reply = orjson.loads(receipt.reply_json)
    return about(context, record, reply)


def about(context: Context, record: Import, reply: ImportReply) -> ImportReply:
    return {
        **reply,
        "id": record.id,
        "url": url(context, record.id),
        "state": record.state.value,
        "progress": record.progress,
    }


async def changes(context: Context, name: str, after: str | None) -> AsyncIterator[int]:
    """The offset of each change. It may have ended already, so the first is the present one."""
    id, following = (await existing(context, name)).id, events.follow(context, _EVENTS, after)
    if after is None:
        yield context.offset
    async for entries in following:
        if own := [entry.id for entry in entries if entry.event.id == id]:
            yield own[-1]


async def mark_abandoned(store: Store) -> None:
    """An import that is only slow goes on all the same, and its next batch undoes this."""

    async def work(write: Write) -> None:
        for each in await db_imports.silent_since(write, write.at - LONGEST_SILENCE):
            write.put(IMPORTS, replace(each, reached=ImportState.INTERRUPTED))
            write.log(ImportAdvanced(id=each.id))

    if await db_imports.silent_since(store.reader, now() - LONGEST_SILENCE):
        await store.write(work)
