"""Writes an export: one consistent snapshot of every noun that is declared as exported."""

from collections.abc import AsyncIterator, Callable
from functools import partial

from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.table import R, keys
from kernelgraph.db.runs import runs
from kernelgraph.resolvers.common.noun import NotExported, Noun, PlainRows, rows_by
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.sources.formats.export import writing


async def export(store: Store, write: Callable[[bytes], object]) -> int:
    """Gives the number of runs."""
    async with store.snapshot() as reader:
        write(writing.start())
        rows = 0
        for noun in NOUNS:
            async for lines in _lines(reader, noun):
                write(lines)
                rows += lines.count(b"\n")
        count = await runs.count(reader, Selection())
    write(writing.end(rows))
    return count


async def _lines(reader: Reader, noun: Noun[R]) -> AsyncIterator[bytes]:
    table, rows = noun.table, noun.export
    if isinstance(rows, NotExported):
        return
    if isinstance(rows, PlainRows):
        as_json = partial(table.adapter.dump_json, by_alias=True)
        rows = rows_by(lambda document: [writing.plain(table.name, as_json(document))])
    # Exports get published, so they hold only what anyone may read.
    public = (
        [document for document in chunk if noun.is_visible(document, None)]
        async for chunk in reader.stream(table, sort=keys(*rows.order))
    )
    async for lines in rows.lines(reader, public):
        yield lines
