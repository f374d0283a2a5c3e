"""Sources."""

from catalog.runs import Run
from catalog.sources import Source, source_named
from db import runs, standings
from db.sources import SOURCES
from resolvers.cache.cache import Lookup, OneByOne, Summary
from resolvers.common.context import Context
from resolvers.common.noun import Noun, Public, rows_by
from sources.formats.export import writing

NOUN = Noun(
    table=SOURCES,
    cache_share=0.005,
    node_prefix=None,
    privacy=Public(),
    export=rows_by(writing.source),
)
ALL = Summary(SOURCES, lambda cache: cache.read_all(SOURCES))
GROUPS_RANKED_IN = Lookup(
    fetch=OneByOne[str, frozenset[str]](
        lambda cache, slug: standings.groups_ranked_in(cache.reader, "source", slug)
    ),
    stale_by=runs.BY_SOURCE,
    cache_share=0.02,
    weigh=lambda groups: 160 * len(groups),
)


async def of_run(context: Context, run: Run) -> Source | None:
    if run.source is None:
        return None
    return await context.find(NOUN, run.source) or source_named(run.source)
