"""Looks up what a search names."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.finding.search.entries import Stated
from kernelgraph.catalog.finding.search.index import Index, Match
from kernelgraph.catalog.finding.search.lexicon import Lexicon
from kernelgraph.catalog.finding.search.matching import Criteria
from kernelgraph.catalog.finding.search.meanings import pass_in
from kernelgraph.catalog.finding.search.names import Names
from kernelgraph.catalog.finding.search.query import Query, likely, term
from kernelgraph.catalog.finding.search.shapes import AxesRead
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.totals import Kind
from kernelgraph.catalog.runs.licenses import PERMISSIVE
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine import time_share
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, SOURCES, WORKLOADS
from kernelgraph.resolvers.access import project_names, projects
from kernelgraph.resolvers.cache.cache import Cache, Lookup, Overview
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.finding import licenses
from kernelgraph.resolvers.ranking import totals
from kernelgraph.resolvers.ranking.groups import OF_OPERATION
from kernelgraph.resolvers.runs import environments, operations, sources

Candidates = Sequence[tuple[Match, list[Group]]]


async def _index(cache: Cache) -> Index:
    names = await cache.get(operations.NAMES)
    return await asyncio.to_thread(Index, names, cache.last(_INDEX))


async def _gpus(cache: Cache) -> Names:
    return Names({product: product for product in await cache.get(environments.GPUS)})


async def _sources(cache: Cache) -> Names:
    return Names({slug: source.name for slug, source in (await cache.get(sources.ALL)).items()})


async def _projects(cache: Cache) -> Names:
    names = await cache.get(project_names.NAMES)
    return await asyncio.to_thread(Names, names)


async def _read_stated(cache: Cache, ids: list[str]) -> dict[str, Stated]:
    found = await cache.reader.by_id(WORKLOADS, ids)
    of = await cache[OPERATIONS].load_many(each.operation for each in found.values())
    return {
        id: Stated.of(of[workload.operation], workload)
        async for id, workload in time_share.over(found.items())
        if workload.operation in of
    }


_INDEX = Overview(OPERATIONS, _index)
_NAMES = Overview(ENVIRONMENTS, _gpus), Overview(SOURCES, _sources), Overview(PROJECTS, _projects)
STATED = Lookup(
    fetch=_read_stated,
    stale_by=None,
    cache_share=0.02,
    weigh=lambda stated: 300 * (len(stated.texts) + len(stated.cases)),
)


async def lexicon_of(context: Context) -> Lexicon:
    names = [await context.cache.get(summary) for summary in _NAMES]
    return Lexicon(await context.cache.get(_INDEX), *names)


async def criteria_of(context: Context, query: Query, lexicon: Lexicon) -> Criteria:
    gpus = [
        each
        async for name in time_share.over(query.filters.get("gpu", ()))
        for each in lexicon.gpus_named(name)
    ]
    slugs = {
        kind.value: await _slugs(context, query, kind, names)
        for kind, names in ((Kind.PROJECT, lexicon.projects), (Kind.SOURCE, lexicon.sources))
        if kind in query.filters
    }
    entered = await context.cache[projects.GROUPS_RANKED_IN].load_many(slugs.get("project", ()))
    licensed = await _licensed(context, query)
    return Criteria(query, frozenset(gpus), slugs, frozenset().union(*entered.values()), licensed)


async def _licensed(context: Context, query: Query) -> frozenset[str]:
    groups: set[str] = set()
    for asked in query.filters.get("license", ()):
        groups |= (found := await licenses.groups_under(context, asked))
        if not found:
            close = likely(asked, [PERMISSIVE, *await licenses.stated(context)])
            meant = (term("license", each) for each in close if each != asked)
            cause = f"No ranked run has a licence that allows {quoted(asked)}."
            query.complain(cause, term("license", asked), meant)
    return frozenset(groups)


async def slugs_named(context: Context, name: str, kind: Kind, names: Names) -> list[str]:
    """A run may name a project or a source whose own document never came."""
    slug = name.strip().casefold()
    return names.find(name) or ([slug] if await totals.exists(context, kind, slug) else [])


async def having_runs(context: Context, kind: Kind, slugs: Sequence[str]) -> list[str]:
    found = [await totals.of(context, kind, slug) for slug in slugs]
    return [total.key for total in found if total and total.runs]


async def _slugs(context: Context, query: Query, kind: Kind, names: Names) -> frozenset[str]:
    slugs: set[str] = set()
    async for asked in time_share.over(query.filters[kind]):
        named = await slugs_named(context, asked, kind, names)
        slugs.update(found := await having_runs(context, kind, named))
        if not found:
            close = likely(asked, [*names.by_key.values(), *names.by_key])
            offered = [slug for each in close for slug in names.find(each)]
            meant = (term(kind, slug) for slug in await having_runs(context, kind, offered))
            cause = f"No {kind} {'with a run ' * bool(named)}is named {quoted(asked)}."
            query.complain(cause, term(kind, asked), meant)
    return frozenset(slugs)


async def matches(context: Context, query: Query, index: Index) -> list[Match]:
    found = index.matches(query.words, query.unwanted)
    if "backward" in query.passes:
        named = {
            each.entry.operation.id: each for each in index.matches([*query.words, "backward"])
        }
        found = [named.get(match.entry.operation.id, match) for match in found]
    if "operation" not in query.filters:
        return found
    wanted = set()
    for name in query.filters["operation"]:
        if operation := await operations.named(context, name):
            wanted.add(operation.id)
        else:
            query.complain(f"No operation has the slug {quoted(name)}.")
    return [match for match in found if match.entry.operation.id in wanted]


async def with_groups(context: Context, found: Sequence[Match]) -> Candidates:
    groups = await context.cache[OF_OPERATION].load_many(each.entry.operation.id for each in found)
    return [(match, groups[match.entry.operation.id]) for match in found]


async def completed(context: Context, criteria: Criteria, candidates: Candidates) -> Criteria:
    """Adds what only the candidates' workloads can tell."""
    needed = [
        group.workload
        async for match, groups in time_share.over(candidates)
        for group in groups
        if criteria.needs_workload(match.entry, group)
    ]
    stated, query = await context.cache[STATED].load_many(needed), criteria.query
    for name, (value, *_) in query.texts.items():
        if not (pass_in(name, value) or any(name in each.texts for each in stated.values())):
            query.complain(
                f"None of these has a word such as {quoted(value)} for {name}. "
                "An axis needs a whole number."
            )
    return replace(criteria, workloads=stated)


async def read_axes(context: Context, criteria: Criteria, candidates: Candidates) -> AxesRead:
    read = AxesRead()
    async for match, groups in time_share.over(candidates if criteria.query.has_axes else ()):
        for group in {tuple(each.axes): each for each in groups}.values():
            read.add(
                {*match.entry.constants, *group.axes},
                criteria.shape(match.entry, group.axes).wanted,
            )
    return read


async def meeting(
    context: Context, criteria: Criteria, match: Match, groups: list[Group]
) -> list[Group]:
    each = time_share.over(groups)
    return [group async for group in each if criteria.is_met_by(match.entry, group)]
