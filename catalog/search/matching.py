"""Finds the search filters that a group fails, and by how much, to order the near misses."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from catalog.differences import Difference
from catalog.groups import Group
from catalog.limits import cut
from catalog.names import slugify
from catalog.search.index import Entry
from catalog.search.query import Query


@dataclass(frozen=True)
class Miss:
    difference: Difference  # Its two values are the one searched for and the one found.
    distance: float = 1


@dataclass(frozen=True)
class Criteria:
    """A query whose GPU, project and source names have been looked up in the database."""

    query: Query
    gpus: frozenset[str]
    # Maps the `project` and `source` filters, if given, to the ids of the groups that match.
    entered: Mapping[str, frozenset[str]]

    def operation_misses(self, entry: Entry) -> Iterator[Miss]:
        filters, family = self.query.filters, entry.operation.family
        for dtype in filters.get("dtype", ()):
            if dtype not in entry.dtypes:
                found = "/".join(sorted(each for each in entry.dtypes if "_" not in each))
                yield Miss(Difference("dtype", [dtype, cut(found) or None]))
        if "family" in filters and family not in map(slugify, filters["family"]):
            yield Miss(Difference("family", [self._asked("family"), family]))

    def group_misses(self, entry: Entry, group: Group) -> Iterator[Miss]:
        if "gpu" in self.query.filters and group.gpu not in self.gpus:
            yield Miss(Difference("gpu", [self._asked("gpu"), group.gpu]))
        for name, groups in self.entered.items():
            if group.id not in groups:
                yield Miss(Difference(name, [self._asked(name), None]))
        if self.query.axes:
            yield from self._axis_misses(entry, group)

    def _axis_misses(self, entry: Entry, group: Group) -> Iterator[Miss]:
        for name, wanted in self.query.axes.items():
            constant = [entry.constants[name]] if name in entry.constants else []
            values = group.axes.get(name, constant)
            if not values:
                yield Miss(Difference(f"axes.{name}", [wanted[0], None]), math.inf)
                continue
            gap, asked, found = min((_gap(a, b), a, b) for a in wanted for b in values)
            if asked != found:
                yield Miss(Difference(f"axes.{name}", [asked, found]), gap)

    def _asked(self, name: str) -> str:
        return " or ".join(self.query.filters[name])


def _gap(asked: int, found: int) -> float:
    """Returns the distance between two axis values in powers of two, as shapes grow by factors.

    Equal values give -1, so that an exact match sorts before every other pair.
    """
    if asked == found:
        return -1
    return abs(math.log2((abs(asked) + 1) / (abs(found) + 1)))
