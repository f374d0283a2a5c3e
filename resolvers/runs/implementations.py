"""Implementations."""

from functools import partial

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.db.runs import implementations
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.cache.cache import Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common import short_ids
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.sources.formats.export import writing

_MOST_OF_A_NAME = 10
NOUN = Noun(
    table=IMPLEMENTATIONS,
    cache_share=0.12,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.implementation),
)
_BY_NAME = Lookup(
    fetch=OneByOne[str, list[Implementation]](
        lambda cache, name: implementations.with_name(cache.reader, name, _MOST_OF_A_NAME)
    ),
    stale_by=any_write_to(IMPLEMENTATIONS),
    cache_share=0.005,
    weigh=lambda found: 1500 + sum(len(each.manifest_json) for each in found),
)


async def named(context: Context, name: str) -> Implementation | None:
    """By digest, or by its first 12 or more digits."""
    if digests.is_digest(digest := digests.as_digest(name)):
        return await context.find(NOUN, digest)
    return await short_ids.find_if_any(context.store.reader, IMPLEMENTATIONS, name)


async def going_by(context: Context, name: str) -> list[Implementation]:
    """Up to ten that have this name for people, in any letter case."""
    found: list[Implementation] = await context.cache[_BY_NAME].require(name.strip())
    return found


async def of_project(context: Context, project: str, paging: Paging) -> Page[Implementation]:
    window, reader = context.window(f"implementations of {project}", paging), context.store.reader
    return window.page(
        await implementations.of_project(reader, project, window.span),
        lambda each: [implementations.name_field(each)["name"], each.id],
        partial(reader.count, IMPLEMENTATIONS, {"project": project}),
    )


def url(context: Context, implementation: Implementation) -> str:
    return context.url(f"/implementations/{implementation.id}")
