"""Finds what a name in `versus` stands for: a project, a kernel, or one revision of a kernel."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.catalog.finding.search.query import likely
from kernelgraph.catalog.ranking.totals import Kind
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.db.history import baselines
from kernelgraph.db.ranking.sides import Side
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.resolvers.access import project_names, projects
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.ranking import totals
from kernelgraph.resolvers.runs import implementations

_MOST_LISTED = 10


class Named(NamedTuple):
    side: Side
    name: str  # for people
    address: str  # This keeps its meaning, whatever is published later.


def revision(id: str, code: Implementation | None) -> Named:
    name = cut(names.implementation_name(code)) if code else digests.short(id)
    return Named(Side(implementation=id), name, id)


async def slug_of(context: Context, name: str) -> str | None:
    for slug in (name, project_slug(name)):
        if await projects.name_of(context, slug):
            return slug
    return None


async def find(context: Context, name: str, project: str | None, field: str) -> Named:
    """As in `check --against`, `project`'s own kernel comes first. Other namesakes are refused."""
    name = inputs.text(name, field)
    if found := await _in_full(context, name):
        return found
    wanted = await baselines.named(context.store.reader, name.casefold(), project)
    if wanted.only_name and (found := await _kernel(context, project, name)):
        return found
    if code := await implementations.named(context, name):
        return revision(code.id, code)
    slug = await slug_of(context, name)
    # A project stands for its own kernel of that name too, as harnesses often give both one name.
    owners = sorted(set(filter(None, wanted.owners)) - {slug})
    kernels = [await _kernel(context, owner, name) for owner in (*owners[:_MOST_LISTED], None)]
    meanings = list(filter(None, [await _project(context, slug), *kernels]))
    if not meanings:
        raise NotFound(await _unknown(context, name, project), field=[field])
    if len(meanings) > 1:
        whole = f" ({meanings[0].address} is the whole project)" if slug else ""
        choices = listed(each.address for each in meanings)
        raise Invalid(f"{quoted(name)} is ambiguous. Write one of {choices}{whole}.", field=[field])
    return meanings[0]


async def _in_full(context: Context, name: str) -> Named | None:
    """`acme/fused` is a kernel of acme, `acme/` the project, and `/fused` a kernel of none."""
    slug, slash, kernel = name.partition("/")
    if slash and kernel:
        return await _kernel(context, slug or None, kernel)
    return await _project(context, slug) if slash else None


async def _project(context: Context, slug: str | None) -> Named | None:
    name = await projects.name_of(context, slug) if slug else None
    return Named(Side(slug), cut(name), f"{slug}/") if name else None


async def _kernel(context: Context, slug: str | None, name: str) -> Named | None:
    code = await db_implementations.one_named(context.store.reader, name, slug)
    if code is None:
        return None
    name = names.implementation_name(code)
    return Named(Side(slug, name.casefold()), cut(name), f"{slug or ''}/{name}")


async def _unknown(context: Context, name: str, project: str | None) -> str:
    reader, slugs = context.store.reader, await context.cache.get(project_names.NAMES)
    said = f"No kernel or project is named {quoted(name)}."
    prefix = name.partition("/")[0]
    owner = prefix if await projects.name_of(context, prefix) else project
    if owner and (kernels := await db_implementations.names_in(reader, owner)):
        near = likely(name.removeprefix(f"{owner}/"), kernels)
        return f"{said} The kernels of {owner} are {listed([*near, *kernels])}."
    kernels = await db_implementations.names_from(reader, name.casefold()[:2])
    if near := await asyncio.to_thread(likely, name, [*slugs, *kernels]):
        return f"{said} Did you mean {' or '.join(map(cut, near))}?"
    listing = totals.Listing(Kind.PROJECT, "-runs", having="runs")
    largest = [each.key for each in await totals.first(context, listing, _MOST_LISTED + 1)]
    return f"{said} The largest projects are {listed(largest)}." if largest else said


def listed(choices: Iterable[str]) -> str:
    each = list(dict.fromkeys(choices))
    return ", ".join(map(cut, each[:_MOST_LISTED])) + " and more" * (len(each) > _MOST_LISTED)
