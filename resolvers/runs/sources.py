"""Sources."""

from kernelgraph.catalog.ranking.totals import Kind
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.sources import Source, source_named
from kernelgraph.db.runs.references import SOURCES
from kernelgraph.resolvers.cache.cache import Overview
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.resolvers.ranking import totals
from kernelgraph.sources.formats.export import writing

NOUN = Noun(
    table=SOURCES,
    cache_share=0.005,
    node_prefix=None,
    privacy=Public(),
    export=rows_by(writing.source),
)
ALL = Overview(SOURCES, lambda cache: cache.read_all(SOURCES))


async def of_run(context: Context, run: Run) -> Source | None:
    return None if run.source is None else await with_slug(context, run.source)


async def with_slug(context: Context, slug: str) -> Source:
    """For a slug that a stored run has. The source's own document may never have come."""
    return await context.find(NOUN, slug) or source_named(slug)


async def named(context: Context, slug: str) -> Source | None:
    if found := await context.find(NOUN, slug):
        return found
    return source_named(slug) if await totals.exists(context, Kind.SOURCE, slug) else None


async def run_count(context: Context, slug: str) -> int:
    total = await totals.of(context, Kind.SOURCE, slug)
    return total.runs if total else 0
