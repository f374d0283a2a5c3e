"""Answers a search from the operations in memory and their cached groups. It reads no run."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from catalog.differences import Difference
from catalog.errors import quoted
from catalog.runs import Group
from catalog.search.index import Index, Match
from catalog.search.matching import Criteria
from catalog.search.query import Query, likely, parse
from resolvers import runs
from resolvers.context import Context
from resolvers.paging import Key, Page

NEAR_MISSES = 10
_MOST_MISMATCHES = 3


@dataclass(frozen=True)
class Search:
    criteria: Criteria
    candidates: list[tuple[Match, list[Group]]]
    page: Page[Group]

    def near(self) -> list[tuple[Group, list[Difference]]]:
        closest = heapq.nsmallest(NEAR_MISSES, self._misses(), key=lambda each: each[0])
        return [(group, mismatches) for _, group, mismatches in closest]

    def _misses(self) -> Iterator[tuple[Key, Group, list[Difference]]]:
        for match, groups in self.candidates:
            shared = list(self.criteria.operation_misses(match.entry))
            for group in groups:
                misses = [*shared, *self.criteria.group_misses(match.entry, group)]
                if 0 < len(misses) <= _MOST_MISMATCHES:
                    distance = sum(miss.distance for miss in misses)
                    key = [len(misses), *match.fit, distance, -group.ranked_count, group.id]
                    yield key, group, [miss.difference for miss in misses]


async def search(context: Context, text: str, first: int, after: str | None) -> Search:
    window, library = context.window("search", first, after), context.library
    index = (await library.directory.get()).index
    query = parse(text, await library.gpus.get())
    criteria = await _look_up(context, query, index)
    # Text of which nothing was understood asks for nothing, and not for everything.
    matches = index.matches(query.words) if query.understood or not text.strip() else []
    groups = await library.groups_of_operation.load_many(m.entry.operation.id for m in matches)
    candidates = [(match, groups[match.entry.operation.id]) for match in matches]
    exact = sorted(
        ([*match.fit, -group.ranked_count, group.id], group)
        for match, found in candidates
        if not any(criteria.operation_misses(match.entry))
        for group in found
        if not any(criteria.group_misses(match.entry, group))
    )
    page = window.over(exact, lambda each: each[0])
    keyed = {pair[1].id: pair for pair in page.items}
    shown = page.holding([group for _, group in page.items], lambda group: keyed[group.id])
    return Search(criteria, candidates, shown)


async def _look_up(context: Context, query: Query, index: Index) -> Criteria:
    gpus: set[str] = set()
    for name in query.filters.get("gpu", ()):
        products = await runs.gpus_named(context, name)
        gpus.update(products)
        if not products:
            query.problems.append(f"No run is on a GPU named {quoted(name)}.")
    for name in query.filters.get("family", ()):
        if name.replace("_", "-") not in index.families:
            query.problems.append(_unknown("family", name, likely(name, index.families)))
    for word in query.words:
        if meant := index.correction(word):
            query.corrections.append((word, " or ".join(islice(meant, 3))))
    entered: dict[str, frozenset[str]] = {
        field: await _entered(context, query, field)
        for field in ("project", "source")
        if field in query.filters
    }
    return Criteria(query, frozenset(gpus), entered)


async def _entered(context: Context, query: Query, field: str) -> frozenset[str]:
    if field == "project":
        known = await context.library.project_names.get()
    else:
        known = {slug: each.name for slug, each in (await context.library.sources.get()).items()}
    groups: set[str] = set()
    for asked in query.filters[field]:
        wanted = asked.casefold()
        slugs = [slug for slug, name in known.items() if wanted in (slug, name.casefold())]
        found = await context.library.entered[field].load_many(slugs or [wanted])
        groups.update(*found.values())
        if not slugs and not any(found.values()):
            query.problems.append(_unknown(field, asked, likely(asked, [*known, *known.values()])))
    return frozenset(groups)


def _unknown(kind: str, name: str, meant: str | None) -> str:
    return f"No {kind} is named {quoted(name)}." + (f" Did you mean {meant}?" if meant else "")
