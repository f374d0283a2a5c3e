"""A part of a sorted list, as a query that an index bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import ID_START, Sort, id_start

Key = tuple[Any, ...]  # an item's value in each field of the sort, with its id for `ID_START`


@dataclass(frozen=True)
class Span:
    """Up to `limit` of the items that lie between two keys, from the first on or the last back.

    Whoever reads a span gives its items in the order of reading, so backwards the last is first.
    """

    limit: int
    after: Key | None = None
    before: Key | None = None
    backwards: bool = False

    def narrow(self, query: Bson, sort: Sort) -> Bson:
        return past(past(query, sort, self.after), _reversed(sort), self.before)

    def order(self, sort: Sort) -> Sort:
        return _reversed(sort) if self.backwards else sort

    def stages(self, query: Bson, sort: Sort, *filters: Bson) -> list[Bson]:
        """`filters` are further stages, which drop items before they are counted."""
        found = [{"$match": self.narrow(query, sort)}, {"$sort": dict(self.order(sort))}]
        return [*found, *filters, {"$limit": self.limit}]


def past(query: Bson, sort: Sort, key: Sequence[Any] | None) -> Bson:
    """Keeps what follows a key of one or two fields."""
    if not key:
        return query
    assert len(key) <= 2, "With more fields, the last would also need the middle ones to be equal"
    parts = [
        (name, "$gt" if direction > 0 else "$lt", id_start(value) if name == ID_START else value)
        for (name, direction), value in zip(sort, key, strict=True)
    ]
    beyond = [{name: {comparison: value}} for name, comparison, value in parts]
    name, comparison, value = parts[0]
    not_before = {name: {"$gte" if comparison == "$gt" else "$lte": value}}
    return {"$and": [query, not_before, {"$or": beyond}]}


def _reversed(sort: Sort) -> Sort:
    return [(name, -direction) for name, direction in sort]
