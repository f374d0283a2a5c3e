"""Projects."""

from dataclasses import replace
from enum import Enum

from kernelgraph.catalog.access.projects import ProjectRenamed
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.errors import Forbidden, NotFound, quoted
from kernelgraph.catalog.ranking.totals import Kind, Total, TotalKey
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.ranking import groups, standings
from kernelgraph.db.ranking import totals as db_totals
from kernelgraph.db.runs import runs
from kernelgraph.resolvers.access import people, project_names
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, Overview
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.ranking import totals
from kernelgraph.sources.building import builders
from kernelgraph.sources.formats.export import writing

NODE_PREFIX = "project:"
NOUN = Noun(
    table=PROJECTS,
    cache_share=0.02,
    node_prefix=NODE_PREFIX,
    privacy=Public(),
    export=rows_by(writing.project),
)


async def _with_history(cache: Cache) -> frozenset[str]:
    return frozenset(await cache.read_all(MAIN_BRANCHES))


_WITH_HISTORY = Overview(MAIN_BRANCHES, _with_history)
GROUPS_RANKED_IN = Lookup(
    fetch=OneByOne[str, frozenset[str]](
        lambda cache, slug: standings.groups_ranked_in(cache.reader, slug)
    ),
    stale_by=runs.BY_PROJECT,
    cache_share=0.02,
    weigh=lambda groups: 160 * len(groups),
)


async def _read_gpus(cache: Cache, slug: str) -> list[str]:
    return await groups.gpus_of(cache.reader, await cache[GROUPS_RANKED_IN].require(slug))


_GPUS_RANKED_ON = Lookup(
    fetch=OneByOne(_read_gpus),
    stale_by=runs.BY_PROJECT,
    cache_share=0.002,
    weigh=lambda gpus: 300 + 100 * len(gpus),
)


async def gpus_of(context: Context, slug: str, *, leading: bool) -> list[str]:
    if leading:
        return await db_totals.gpus_led_by(context.store.reader, slug)
    found: list[str] = await context.cache[_GPUS_RANKED_ON].require(slug)
    return found


async def name_of(context: Context, slug: str) -> str | None:
    """None where there is no such project."""
    if known := await context.find(NOUN, slug):
        return known.name
    # An implementation may name a project whose manifest was never imported.
    return slug if await totals.exists(context, Kind.PROJECT, slug) else None


async def existing(context: Context, slug: str, field: str) -> None:
    if await name_of(context, slug) is None:
        raise NotFound(f"No project has the slug {quoted(slug)}", field=[field])


class ProjectOrder(Enum):
    MOST_LEADS = "-leads"
    MOST_CONTESTED_LEADS = "-contested_leads"
    MOST_RUNS = "-runs"
    NAME = "sort_name"


async def page(
    context: Context, order: ProjectOrder, paging: Paging, *, with_runs: bool, with_history: bool
) -> Page[tuple[str, str]]:
    """Each project's slug and name."""
    window = context.window(f"projects by {order.name}", paging)
    listing = totals.Listing(
        Kind.PROJECT,
        order.value,
        having="runs" if with_runs else "references",
        among=await context.cache.get(_WITH_HISTORY) if with_history else None,
    )
    page = await totals.page(context, listing, window)
    by_slug = {each.key: each for each in page.items}
    known = await context.cache[PROJECTS].load_many(by_slug)
    named = [(slug, known[slug].name if slug in known else slug) for slug in by_slug]
    return page.with_items(named, lambda pair: by_slug[pair[0]])


async def total_of(context: Context, slug: str) -> Total:
    return await totals.of(context, Kind.PROJECT, slug) or Total.empty(TotalKey(Kind.PROJECT, slug))


async def rename(context: Context, slug: str, name: str) -> str:
    """An owner may name their project before it has a run."""
    viewer = context.require(Act.RENAME_PROJECT, OfProject("The name", slug), "slug")
    name = inputs.line(name, "name")
    if viewer.projects is None:
        await existing(context, slug, "slug")
    elif await people.suspension_of(context, slug):
        raise Forbidden("Only a moderator may rename a suspended project", field=["slug"])
    taken = None if viewer.projects is None else await project_names.taken(context)

    async def work(write: Write) -> str:
        if taken:
            (await taken.as_of(write)).check_name(slug, name)
        await store_name(write, slug, name)
        return slug

    return await context.write(work)


async def store_name(write: Write, slug: str, name: str) -> None:
    if stored := await write.one(PROJECTS, slug):
        write.put(PROJECTS, replace(stored, name=name, renamed_at=write.at))
    else:
        write.add(PROJECTS, replace(builders.project(name, slug), renamed_at=write.at))
    write.log(ProjectRenamed(project=slug, name=name))
