"""The shape that a search asks for, in the terms of one operation's axes."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.finding.search import nearness
from kernelgraph.catalog.finding.search.axes import Axes, Way
from kernelgraph.catalog.finding.search.entries import Entry
from kernelgraph.catalog.finding.search.nearness import Miss
from kernelgraph.catalog.finding.search.query import Query, Range, likely
from kernelgraph.catalog.ranking.differences import Difference
from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER

_MOST_FORMULAS = 3
_TIMES = " × "


class Wanted(NamedTuple):
    """An axis that was asked for, and how one operation's cases give it."""

    name: str
    values: list[int] | Range
    way: Way | None

    def found_in(self, sizes: Mapping[str, int]) -> int | None:
        return self.way.value_in(sizes) if self.way else None

    def nearest(self, found: int | None) -> int:
        """Of the sizes that were asked for."""
        if isinstance(self.values, Range):
            return self.values.nearest(found or 0)
        if len(self.values) == 1:
            return self.values[0]
        return min(self.values, key=lambda each: nearness.of_sizes(each, found))

    def is_met_by(self, found: int | None) -> bool:
        if isinstance(self.values, Range):
            return found is not None and self.values.low <= found <= self.values.high
        return found in self.values

    def miss_in(self, sizes: Mapping[str, int]) -> Miss | None:
        if self.is_met_by(found := self.found_in(sizes)):
            return None
        nearest = self.nearest(found)
        asked = str(self.values) if isinstance(self.values, Range) else nearest
        difference = Difference(f"axes.{self.name}", [asked, found])
        return Miss(difference, nearness.of_sizes(nearest, found))


class Shape:
    """One case must have all the axes, so a suite counts by its nearest."""

    def __init__(self, query: Query, entry: Entry, own_axes: Collection[str]) -> None:
        self.wanted = _wanted(query, entry.axes_with(tuple(own_axes)), entry.words)
        self._fixed = entry.named_sizes | entry.constants
        self._stated = [each for each in self.wanted if each.way]

    def is_among(self, cases: Iterable[dict[str, int]]) -> bool:
        return len(self._stated) == len(self.wanted) and any(
            all(each.is_met_by(each.found_in(sizes)) for each in self.wanted)
            for sizes in map(self._fixed.__or__, cases)
        )

    def misses(self, cases: Sequence[dict[str, int]] = ({},)) -> list[Miss]:
        choices = [self._fixed | case for case in (cases if self._stated else cases[:1])]
        sizes = min(choices, key=self._distance) if len(choices) > 1 else choices[0]
        return [miss for each in self.wanted if (miss := each.miss_in(sizes))]

    def _distance(self, sizes: Mapping[str, int]) -> tuple[int, float]:
        lacking, distance = 0, 0.0
        for each in self._stated:
            if (found := each.found_in(sizes)) is None:
                lacking += 1
            else:
                distance += nearness.of_sizes(each.nearest(found), found)
        return lacking, distance


@dataclass
class AxesRead:
    """How the axes that were asked for were found among those of some operations."""

    stored: set[str] = field(default_factory=set)
    formulas: dict[str, set[str]] = field(default_factory=dict)

    def add(self, stored: set[str], wanted: list[Wanted]) -> None:
        self.stored |= stored
        for name, _, way in wanted:
            self.formulas.setdefault(name, set()).update([way.formula] if way else ())

    @property
    def synonyms(self) -> list[tuple[str, str]]:
        others = ((name, sorted(found - {name})) for name, found in self.formulas.items())
        return [(name, " or ".join(found[:_MOST_FORMULAS])) for name, found in others if found]

    def complain_of_unknown(self, query: Query) -> bool:
        known = {n for name, found in self.formulas.items() if found for n in name.split(_TIMES)}
        unknown = [name for name in (*query.axes, *query.ranges) if name not in known]
        unasked = sorted(self.stored - self.formulas.keys())
        for name in dict.fromkeys(unknown) if self.stored else ():
            cause = f"None of these operations has the axis {quoted(name)}."
            query.complain(cause, name, likely(name, unasked) if len(name) > 1 else ())
        return bool(unknown and self.stored)


def _wanted(query: Query, axes: Axes, words: Collection[str]) -> list[Wanted]:
    """`words` are those of the operation's name."""
    asked: list[tuple[str, list[int] | Range]] = [*query.axes.items(), *query.ranges.items()]
    by_meaning = {axes.meaning_of(name): name for name, _ in asked}
    has_keys = by_meaning.keys() & {"kv_len", "kv_tokens", "pages"}
    length, tokens = (None if has_keys else by_meaning.get(each) for each in ("seq", "tokens"))
    cache, keys = axes.way_to("kv_len"), axes.way_to("total_kv")
    wanted = []
    for name, sizes in asked:
        way = axes.way_to(name)
        if name == length and cache and "decode" in query.words and name not in axes:
            way = cache  # A decode has one new token, so its length is that of its cache.
        elif name == length and cache and "prefill" in words:
            # A prefill attends to its own tokens, and is far quicker where it has fewer keys.
            wanted.append(Wanted("kv_len", sizes, cache))
        elif (
            name == tokens
            and name not in axes
            and isinstance(sizes, list)
            and keys
            and "prefill" in words
        ):
            wanted.append(Wanted("total_kv", Range(low=min(sizes)), keys))
        wanted.append(Wanted(name, sizes, way))
    wanted = _as_tokens(wanted, axes)
    # With `m` given, `batch` cannot be another name for it.
    given = {(each.name,) for each in wanted if each.name in axes}
    return [
        each._replace(way=None)
        if each.name not in axes and each.way and each.way.needs in given
        else each
        for each in wanted
    ]


def _as_tokens(wanted: list[Wanted], axes: Axes) -> list[Wanted]:
    """Where an operation only counts tokens, a batch of sequences is as many as their product."""
    pair = [each for each in wanted if axes.meaning_of(each.name) in ("batch", "seq")]
    sizes = [
        each.values[0] for each in pair if isinstance(each.values, list) and len(each.values) == 1
    ]
    ways = {each.way.needs for each in pair if each.way}
    is_a_count = (
        len(pair) == len(sizes) == 2 and min(sizes) > 0 and math.prod(sizes) <= SAFE_INTEGER
    )
    if is_a_count and len(ways) < 2 and (way := axes.way_to("num_tokens")):
        tokens = Wanted(_TIMES.join(each.name for each in pair), [math.prod(sizes)], way)
        return [tokens, *(each for each in wanted if each not in pair)]
    return wanted
