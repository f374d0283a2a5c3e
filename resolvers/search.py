"""Answers a search from the operations in memory and their cached groups. It reads no run."""

import asyncio
import heapq
from dataclasses import dataclass
from itertools import islice

from catalog.differences import Difference
from catalog.errors import quoted
from catalog.groups import Group
from catalog.search.index import Index, Match
from catalog.search.matching import Criteria
from catalog.search.query import Query, likely, parse
from db.operations import OPERATIONS
from resolvers import environments, operations, projects, sources
from resolvers.cache.cache import Cache, Summary
from resolvers.common.context import Context
from resolvers.common.paging import Key, Page, Paging
from resolvers.groups import OF_OPERATION

NEAR_MISSES = 10
_MOST_MISMATCHES = 3


@dataclass(frozen=True)
class Search:
    criteria: Criteria
    candidates: list[tuple[Match, list[Group]]]
    exact: list[tuple[Key, Group]]  # sorted by their keys


async def _index(cache: Cache) -> Index:
    names = await cache.get(operations.NAMES)
    return await asyncio.to_thread(Index, names.operations, cache.last(_INDEX))


_INDEX = Summary(OPERATIONS, _index)


async def near(context: Context, found: Search) -> list[tuple[Group, list[Difference]]]:
    criteria, share = found.criteria, context.time_share
    close: list[tuple[Key, Group, list[Difference]]] = []
    async for match, groups in share.over(found.candidates):
        shared = list(criteria.operation_misses(match.entry))
        async for group in share.over(groups):
            misses = [
                *shared,
                *islice(criteria.group_misses(match.entry, group), _MOST_MISMATCHES + 1),
            ]
            if 0 < len(misses) <= _MOST_MISMATCHES:
                distance = sum(miss.distance for miss in misses)
                key = [len(misses), *match.fit, distance, -group.ranked_count, group.id]
                close.append((key, group, [miss.difference for miss in misses]))
    closest = heapq.nsmallest(NEAR_MISSES, close, key=lambda each: each[0])
    return [(group, mismatches) for _, group, mismatches in closest]


async def search(context: Context, text: str, paging: Paging) -> Search:
    context.window("search", paging)  # A bad size or cursor is refused before any work is done.
    cache = context.cache
    index, gpus = await cache.get(_INDEX), await cache.get(environments.GPUS)
    # Many searches of one request may have waited together, so each gives way after a wait.
    await context.time_share.take()
    query = parse(text, gpus)
    criteria = await _look_up(context, query, index)
    await context.time_share.take()
    # An empty search lists everything, but one that was not understood at all must find nothing.
    matches = index.matches(query.words) if query.understood or not text.strip() else []
    groups = await cache[OF_OPERATION].load_many(m.entry.operation.id for m in matches)
    await context.time_share.take()
    candidates = [(match, groups[match.entry.operation.id]) for match in matches]
    exact = [
        ([*match.fit, -group.ranked_count, group.id], group)
        async for match, found in context.time_share.over(candidates)
        if not any(criteria.operation_misses(match.entry))
        async for group in context.time_share.over(found)
        if not any(criteria.group_misses(match.entry, group))
    ]
    exact.sort(key=lambda each: each[0])
    return Search(criteria, candidates, exact)


def page(context: Context, found: Search, paging: Paging) -> Page[Group]:
    page = context.window("search", paging).over(found.exact, lambda each: each[0])
    keyed = {pair[1].id: pair for pair in page.items}
    return page.with_items([group for _, group in page.items], lambda group: keyed[group.id])


async def _look_up(context: Context, query: Query, index: Index) -> Criteria:
    gpus: set[str] = set()
    async for name in context.time_share.over(query.filters.get("gpu", ())):
        products = await environments.gpus_named(context, name)
        gpus.update(products)
        if not products:
            query.problems.append(f"No run is on a GPU named {quoted(name)}.")
    for name in query.filters.get("family", ()):
        if name.replace("_", "-") not in index.families:
            query.problems.append(_unknown("family", name, likely(name, index.families)))
    async for word in context.time_share.over(query.words):
        if meant := index.correction(word):
            query.corrections.append((word, " or ".join(islice(meant, 3))))
    entered: dict[str, frozenset[str]] = {
        field: await _groups_ranked_in(context, query, field)
        for field in ("project", "source")
        if field in query.filters
    }
    return Criteria(query, frozenset(gpus), entered)


async def _groups_ranked_in(context: Context, query: Query, field: str) -> frozenset[str]:
    if field == "project":
        ranked_in, known = projects.GROUPS_RANKED_IN, await context.cache.get(projects.NAMES)
    else:
        ranked_in, stored = sources.GROUPS_RANKED_IN, await context.cache.get(sources.ALL)
        known = {slug: source.name for slug, source in stored.items()}
    groups: set[str] = set()
    async for asked in context.time_share.over(query.filters[field]):
        wanted = asked.casefold()
        slugs = [slug for slug, name in known.items() if wanted in (slug, name.casefold())]
        found = await context.cache[ranked_in].load_many(slugs or [wanted])
        groups.update(*found.values())
        if not slugs and not any(found.values()):
            query.problems.append(_unknown(field, asked, likely(asked, [*known, *known.values()])))
    return frozenset(groups)


def _unknown(kind: str, name: str, meant: str | None) -> str:
    return f"No {kind} is named {quoted(name)}." + (f" Did you mean {meant}?" if meant else "")
