"""Source texts: finding an implementation's code, and comparing that of two runs."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import orjson

from kernelgraph.catalog.common.errors import NotFound
from kernelgraph.catalog.runs import source_diffs
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import RemovedText, SourceText
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.db.runs import source_texts as db_source_texts
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS
from kernelgraph.resolvers.access import hidden_code
from kernelgraph.resolvers.cache.cache import Cache, Lookup, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.sources.formats.export import writing

MOST_NAMING = 20
REMOVED_TABLE = "removed_texts"  # An export has the removals in a table of their own.
# With a thread of their own, diffs take the memory of one, and no other work queues behind them.
_DIFFS = ThreadPoolExecutor(1)


def _rows(document: SourceText | RemovedText) -> Iterable[bytes]:
    if isinstance(document, RemovedText):
        return [writing.plain(REMOVED_TABLE, orjson.dumps(document))]
    return writing.source_text(document)


# One text can outweigh hundreds of documents, so texts are read past the cache.
NOUN = Noun(
    table=SOURCE_TEXTS,
    cache_share=0,
    node_prefix=None,
    privacy=Public(),
    export=rows_by(_rows),
)


async def _read_stored(cache: Cache, digests: list[str]) -> dict[str, bool | datetime]:
    """True for each text that is stored, and the time of its removal for each that was."""
    stored = await db_source_texts.stored_among(cache.reader, digests)
    for each in cache.pending(SOURCE_TEXTS).values():
        stored[each.id] = each.removed_at if isinstance(each, RemovedText) else None
    return {digest: removed or True for digest, removed in stored.items()}


_STORED = Lookup(
    fetch=_read_stored, stale_by=any_write_to(SOURCE_TEXTS), cache_share=0.005, weigh=lambda _: 0
)


async def readable_digest(context: Context, implementation: Implementation) -> str | None:
    """The digest of its code, if that text is stored and the viewer may read it."""
    digest = await _if_stored(context, implementation)
    return digest if digest and await hidden_code.may_read(context, digest) else None


async def hidden_until(context: Context, implementation: Implementation) -> datetime | None:
    digest = await _if_stored(context, implementation)
    hidden = await hidden_code.of(context, digest) if digest else None
    return hidden.until if hidden else None


async def _if_stored(context: Context, implementation: Implementation) -> str | None:
    digest = implementation.content_digest
    return digest if digest and await context.cache[_STORED].load(digest) is True else None


async def removed_at(context: Context, implementation: Implementation) -> datetime | None:
    digest = implementation.content_digest
    found = digest and await context.cache[_STORED].load(digest)
    return found if isinstance(found, datetime) else None


async def text_of(context: Context, digest: str) -> str:
    """For a digest that `readable_digest` has given."""
    found = context.cache.pending(SOURCE_TEXTS).get(digest)
    found = found or (await context.store.reader.by_id(SOURCE_TEXTS, [digest]))[digest]
    if isinstance(found, RemovedText):
        raise NotFound("The text has just been removed")
    return found.text


async def implementations_naming(context: Context, digest: str) -> list[Implementation]:
    return await db_implementations.naming(context.store.reader, digest, MOST_NAMING)


async def diff(context: Context, runs: Sequence[Run], *, plain: bool) -> str | None:
    if (sides := await _sides(context, runs)) is None:
        return None

    def work() -> str:
        return source_diffs.unified(*(map(source_diffs.plain, sides) if plain else sides))

    return await asyncio.wrap_future(_DIFFS.submit(work))


async def unseen_difference(context: Context, runs: Sequence[Run]) -> str | None:
    sides = await _sides(context, runs)
    return source_diffs.unseen_difference(*sides) if sides else None


async def _sides(context: Context, runs: Sequence[Run]) -> list[source_diffs.Side] | None:
    files = []
    for run in runs[:2]:
        implementation = await context.cache[IMPLEMENTATIONS].load(run.implementation)
        if not implementation or not (digest := await readable_digest(context, implementation)):
            return None
        files.append((implementation.file_name, digest))
    return [source_diffs.Side(name, await text_of(context, digest)) for name, digest in files]
