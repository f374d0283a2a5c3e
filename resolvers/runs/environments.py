"""Environments, and the GPUs that they name."""

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.db.runs import references
from kernelgraph.db.runs.references import ENVIRONMENTS
from kernelgraph.resolvers.cache.cache import Overview
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.sources.formats.export import writing

NOUN = Noun[Environment](
    table=ENVIRONMENTS,
    cache_share=0.01,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.environment),
)
GPUS = Overview(ENVIRONMENTS, lambda cache: references.gpus(cache.reader))


async def gpus_named(context: Context, name: str) -> list[str]:
    """In double quotes, a stored name finds only itself, and not the longer names that hold it."""
    products = await context.cache.get(GPUS)
    if name[:1] == name[-1:] == '"' and name[1:-1] in products:
        return [name[1:-1]]
    return [each for each in products if gpus.matches(name, each)]


async def by_digest(context: Context, paging: Paging) -> Page[Environment]:
    window, reader = context.window("environments", paging), context.store.reader
    found = await references.page_of_environments(reader, window.span)
    return window.page(found, lambda each: [each.id], lambda: reader.count(ENVIRONMENTS, {}))
