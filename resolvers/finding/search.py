"""Answers a search from the operations in memory and their cached groups. It reads no run."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.finding import answers
from kernelgraph.catalog.finding.computations import SEED
from kernelgraph.catalog.finding.search import nearness
from kernelgraph.catalog.finding.search.index import Match
from kernelgraph.catalog.finding.search.lexicon import Lexicon
from kernelgraph.catalog.finding.search.matching import Criteria
from kernelgraph.catalog.finding.search.nearness import Miss
from kernelgraph.catalog.finding.search.parsing import parse
from kernelgraph.catalog.finding.search.query import Query, Suggestion
from kernelgraph.catalog.ranking.differences import Difference
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.totals import Kind, Total
from kernelgraph.catalog.runs.names import operation_name
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.db.engine import time_share
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Key, Page, Paging
from kernelgraph.resolvers.finding import search_criteria
from kernelgraph.resolvers.finding.search_criteria import Candidates
from kernelgraph.resolvers.hardware import gpus
from kernelgraph.resolvers.ranking.groups import OF_OPERATION
from kernelgraph.resolvers.runs import implementations, operations

NEAR_MISSES = MOST_NAMED = 10
MOST_WIDENED = 8  # Each is a search of its own.
_MOST_MISMATCHES = 3  # beside those of axes
_OF_OPERATIONS = {"family", "model", "operation", "tag"}
_NAMED, _MEASURED, _UNMEASURED = range(3)  # This is the order of a search's operations.

Sorted = Sequence[tuple[Key, Group]]


@dataclass(frozen=True)
class Search:
    lexicon: Lexicon
    criteria: Criteria
    candidates: Candidates
    exact: Sorted


class OperationMatch(NamedTuple):
    key: Key
    operation: Operation
    groups: Sorted


async def search(context: Context, text: str, paging: Paging) -> Search:
    context.window("search", paging)  # A bad size or cursor is refused before any work is done.
    lexicon = await search_criteria.lexicon_of(context)
    # Many searches of one request may have waited together, so each gives way after a wait.
    await time_share.current().take()
    query = parse(text, lexicon)
    if query.problems and await implementations.going_by(context, text):
        query = Query(text)  # A kernel's name is no list of words.
    criteria = await search_criteria.criteria_of(context, query, lexicon)
    await time_share.current().take()
    matches = await search_criteria.matches(context, query, lexicon.operations)
    candidates = await search_criteria.with_groups(context, matches)
    await time_share.current().take()
    (await search_criteria.read_axes(context, criteria, candidates)).complain_of_unknown(query)
    criteria = await search_criteria.completed(context, criteria, candidates)
    await time_share.current().take()
    # An empty search lists everything, but one that was not understood at all must find nothing.
    if text.strip() and not query.understood:
        candidates = []
    found = [
        (match, own)
        async for match, groups in time_share.over(candidates)
        if groups and not any(criteria.operation_misses(match.entry))
        if (own := await search_criteria.meeting(context, criteria, match, groups))
    ]
    plain = [(match, groups) for match, groups in candidates if groups and not match.other_work]
    query.readings += (await search_criteria.read_axes(context, criteria, found or plain)).synonyms
    matching = [match for match, _ in found]
    # A held token could otherwise hide the catalog's results behind a better name.
    has_plain = any(not match.entry.operation.provisional for match, _ in plain)
    if has_plain and matching and _is_other_work(query, matching):
        query.complain(
            f"No plain {quoted(' '.join(query.words))} meets every filter. These operations do, "
            f"but they may do other work: {answers.listed(answers.best_named(matching))}."
        )
        found = []  # A filter must not change which operation is meant.
    elif matching:
        query.problems += _doubts(criteria, matching)
    exact = [
        ([worse, 2 * left_out + group.measures_memory, -group.ranked_count, group.id], group)
        for match, groups in found
        for worse, left_out in [criteria.fit(match)]
        for group in groups
    ]
    return Search(lexicon, criteria, candidates, sorted(exact, key=itemgetter(0)))


def _is_other_work(query: Query, found: list[Match]) -> bool:
    """Whether the words name a kind of operation, and all that is found does more than that."""
    return query.names_a_kind and all(
        match.other_work and operation_name(match.entry.operation) != query.text for match in found
    )


def _doubts(criteria: Criteria, found: list[Match]) -> Iterator[str]:
    if _is_other_work(criteria.query, found):
        words = quoted(" ".join(criteria.query.words))
        yield f"Nothing measured is named just {words}. These operations may do other work."
    elif all(criteria.is_mixed(match.entry) for match in answers.best_named(found)):
        yield "The best matches do not compute in that type alone, but mix it with another."


async def suggestions(context: Context, found: Search) -> list[Suggestion]:
    """What mends the text. Where nothing is found, also each search with a term less that finds."""
    query = found.criteria.query
    wider: list[Suggestion] = []
    for label, text in () if found.exact else islice(query.without_each_term(), MOST_WIDENED):
        if (await search(context, text, Paging())).exact:
            wider.append(Suggestion(f"without {label}", text))
    return [*query.suggestions, *wider]


async def narrower(context: Context, found: Search) -> list[Suggestion]:
    """The GPUs and the types among the results, where there is a choice."""
    measured = [match for match, groups in found.candidates if groups]
    meant = answers.best_named(measured) if found.criteria.query.names_a_kind else measured
    entries = {match.entry.operation.id: match.entry for match in meant}
    counts = {name: Counter[str]() for name in ("gpu", "dtype")}
    async for _, group in time_share.over(found.exact):
        if entry := entries.get(group.operation or ""):
            counts["gpu"][group.gpu] += 1
            counts["dtype"].update(entry.main_dtypes)
    query = found.criteria.query
    return [
        Suggestion(value, query.with_filter(name, value))
        for name, among in counts.items()
        for value, count in among.most_common(MOST_NAMED)
        if count < counts["gpu"].total()
    ]


def page(context: Context, found: Search, paging: Paging) -> Page[Group]:
    page = context.window("search", paging).over(found.exact, itemgetter(0))
    keyed = {pair[1].id: pair for pair in page.items}
    return page.with_items([group for _, group in page.items], lambda group: keyed[group.id])


async def by_operation(context: Context, found: Search, paging: Paging) -> Page[OperationMatch]:
    window, criteria = context.window("operations of a search", paging), found.criteria
    exact = defaultdict[str | None, list[tuple[Key, Group]]](list)
    for pair in found.exact:
        exact[pair[1].operation].append(pair)
    query = criteria.query
    # An operation with no groups meets no filter on groups, but a GPU or a shape may be a wish.
    is_narrowed = (
        criteria.slugs or query.texts or (found.exact and (criteria.gpus or query.has_axes))
    )
    lists_unmeasured = (query.words or query.filters.keys() & _OF_OPERATIONS) and not is_narrowed
    matched = {}
    async for match, groups in time_share.over(found.candidates):
        operation = match.entry.operation
        if own := exact.get(operation.id):
            runs = sum(group.ranked_count for _, group in own)
            key = [_MEASURED, *criteria.fit(match), -runs, operation.id]
            matched[operation.id] = OperationMatch(key, operation, own)
        elif lists_unmeasured and not groups and criteria.could_be_met_by(match.entry):
            key = [_UNMEASURED, *criteria.fit(match), 0, operation.id]
            matched[operation.id] = OperationMatch(key, operation, [])
    # An operation's own name must find it, even one that reads like a filter, such as `n=4`.
    for operation in (await context.cache.get(operations.NAMES)).printed_as(query.text):
        if operation.id in matched and operation_name(operation) != query.text.strip():
            continue  # `rmsnorm` is a word, though one operation is printed as `RMS norm`.
        groups = await context.cache[OF_OPERATION].require(operation.id)
        own = exact.get(operation.id) or [([0, 0, -g.ranked_count, g.id], g) for g in groups]
        key = [_NAMED, 0, 0, -len(own), operation.id]
        matched[operation.id] = OperationMatch(key, operation, own)
    return window.over(sorted(matched.values(), key=itemgetter(0)), itemgetter(0))


def sample(match: OperationMatch) -> list[Group]:
    """Its smallest, its middle and its largest shape. Speed comes before memory."""
    groups = [group for _, group in match.groups]
    found = sorted([group for group in groups if not group.measures_memory] or groups, key=_size)
    return [found[at] for at in sorted({0, len(found) // 2, len(found) - 1}) if found]


def _size(group: Group) -> float:
    return sum(math.log1p(abs(sizes[-1])) for name, sizes in group.axes.items() if name != SEED)


async def near(context: Context, found: Search) -> list[tuple[Group, list[Difference]]]:
    """The operation that was named comes first, and then the nearest shape and type."""
    # A near miss lists all that differs, and so also a type that is mixed with another.
    criteria = replace(found.criteria, allows_mixed_types=False)
    query, exact = criteria.query, {group.id for _, group in found.exact}
    close: list[tuple[tuple[object, ...], Group, list[Miss]]] = []
    other_work = 0
    await time_share.current().take()
    async for match, groups in time_share.over(
        sorted(found.candidates, key=lambda c: c[0].other_work)
    ):
        if match.other_work > other_work and len(close) >= NEAR_MISSES:
            break  # No later operation can come before those that are found.
        other_work, shared = match.other_work, list(criteria.operation_misses(match.entry))
        if shared and not query.words:  # Nothing then ties the operation to the search.
            continue
        named = Difference(
            "operation", [" ".join(query.words), operation_name(match.entry.operation)]
        )
        other, fit = [Miss(named)] if _is_other_work(query, [match]) else [], criteria.fit(match)
        async for group in time_share.over(each for each in groups if each.id not in exact):
            misses = [*shared, *criteria.group_misses(match.entry, group)]
            if misses and sum(not miss.is_axis for miss in misses) <= _MOST_MISMATCHES:
                key = (
                    other_work,
                    *_nearness(query, group, misses),
                    fit,
                    -group.ranked_count,
                    group.id,
                )
                insort(close, (key, group, [*other, *misses]), key=itemgetter(0))
                del close[NEAR_MISSES:]
    return [(group, [miss.difference for miss in misses]) for _, group, misses in close]


def _nearness(query: Query, group: Group, misses: list[Miss]) -> tuple[object, ...]:
    failed = [m.difference.path for m in misses if not m.is_axis and m.difference.path != "dtype"]
    return (
        group.measures_memory,
        len(failed),
        nearness.closeness(misses),
        nearness.of_gpus(query.filters["gpu"][0], group.gpu) if "gpu" in failed else (),
        any(len(sizes) > 1 for sizes in group.axes.values()),  # A suite comes later.
    )


async def slugs_named(context: Context, found: Search, kind: Kind) -> list[str]:
    """The projects or the sources that the whole text names, or that its filters do."""
    names = found.lexicon.projects if kind is Kind.PROJECT else found.lexicon.sources
    whole = await search_criteria.slugs_named(context, found.criteria.query.text, kind, names)
    slugs = list(dict.fromkeys([*whole, *sorted(found.criteria.slugs.get(kind, ()))]))
    return await search_criteria.having_runs(context, kind, slugs[:MOST_NAMED])


async def gpus_named(context: Context, found: Search) -> list[Total]:
    whole = found.lexicon.gpus.find(found.criteria.query.text)
    products = list(dict.fromkeys([*whole, *sorted(found.criteria.gpus)]))
    return await gpus.exactly(context, products[:MOST_NAMED])
