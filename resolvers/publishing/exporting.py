"""Writes an export: every noun that is declared as exported, as it stood at one moment."""

from collections.abc import AsyncIterator, Callable
from functools import partial

from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.table import R
from kernelgraph.db.engine.view import View
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.noun import NotExported, Noun, PlainRows, rows_by
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.sources.formats.export import writing


async def export(
    store: Store, write: Callable[[bytes], object], show: ShowProgress = unshown
) -> int:
    """Gives the number of runs."""
    async with store.moment(show) as view:
        write(writing.start())
        rows = 0
        for noun in NOUNS:
            async for lines in _lines(view, noun):
                write(lines)
                rows += lines.count(b"\n")
        count: int = (await view.counters()).get(RUNS.name, 0)
    write(writing.end(rows))
    return count


async def _lines(view: View, noun: Noun[R]) -> AsyncIterator[bytes]:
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
    async for lines in rows.lines(view, public):
        yield lines
