"""Projects."""

from db import runs, standings
from db.projects import PROJECTS
from resolvers.cache.cache import Cache, Lookup, OneByOne, Summary
from resolvers.common.context import Context
from resolvers.common.noun import Noun, Public, rows_by
from sources.formats.export import writing

NODE_PREFIX = "project:"
NOUN = Noun(
    table=PROJECTS,
    cache_share=0.02,
    node_prefix=NODE_PREFIX,
    privacy=Public(),
    export=rows_by(writing.project),
)


async def _names(cache: Cache) -> dict[str, str]:
    return {slug: project.name for slug, project in (await cache.read_all(PROJECTS)).items()}


NAMES = Summary(PROJECTS, _names)
GROUPS_RANKED_IN = Lookup(
    fetch=OneByOne[str, frozenset[str]](
        lambda cache, slug: standings.groups_ranked_in(cache.reader, "project", slug)
    ),
    stale_by=runs.BY_PROJECT,
    cache_share=0.02,
    weigh=lambda groups: 160 * len(groups),
)


async def name_of(context: Context, slug: str) -> str | None:
    """None where there is no such project."""
    if known := await context.find(NOUN, slug):
        return known.name
    # An implementation may name a project whose manifest was never imported.
    return slug if await context.cache[GROUPS_RANKED_IN].load(slug) else None
