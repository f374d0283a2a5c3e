"""Writes an export: every noun that is declared as exported, as it stood at one moment."""

import logging
from collections.abc import AsyncIterator, Callable
from functools import partial

from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.access import contests
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.table import R
from kernelgraph.db.engine.view import View
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS
from kernelgraph.resolvers.access import hidden_code
from kernelgraph.resolvers.common.noun import NotExported, Noun, PlainRows, rows_by
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.sources.formats.export import writing

logger = logging.getLogger("kernelgraph")


async def export(
    store: Store, write: Callable[[bytes], object], show: ShowProgress = unshown
) -> int:
    """Gives the number of runs."""
    async with store.moment(show) as view:
        write(writing.start())
        rows = 0
        for noun in NOUNS:
            async for lines in _lines(view, noun, store.reader):
                write(lines)
                rows += lines.count(b"\n")
        count: int = (await view.counters()).get(RUNS.name, 0)
    write(writing.end(rows))
    return count


async def _lines(view: View, noun: Noun[R], reader: Reader) -> AsyncIterator[bytes]:
    table, rows = noun.table, noun.export
    if isinstance(rows, NotExported):
        return
    if isinstance(rows, PlainRows):
        as_json = partial(table.adapter.dump_json, by_alias=True)
        rows = rows_by(lambda document: [writing.plain(table.name, as_json(document))])
    # Exports get published, so they hold only what anyone may read.
    public = (
        [document for document in map(table.load, chunk) if noun.is_visible(document, None)]
        async for chunk in view.stream(table, order=rows.order)
    )
    shown = _without_hidden_code(reader, public) if table.name == SOURCE_TEXTS.name else public
    async for lines in rows.lines(view, shown):
        yield lines


async def _without_hidden_code(
    reader: Reader, chunks: AsyncIterator[list[R]]
) -> AsyncIterator[list[R]]:
    unfinished, count = await contests.unfinished(reader), 0
    async for chunk in chunks:
        stored = [each.id for each in chunk if isinstance(each, SourceText)]
        hidden = await hidden_code.among(reader, unfinished, stored)
        count += len(hidden)
        yield [each for each in chunk if each.id not in hidden]
    if count:
        logger.warning(
            "The export leaves out %s of code that a contest hides until its close. "
            "`kernelgraph backup` keeps everything.",
            counted(count, "file"),
        )
