"""A query that can be answered in memory too, so that it also finds documents yet to be stored."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import R, Sort, Table

_Test = Callable[[Any], bool]
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class Finder(Protocol):
    """A `Reader`, or a `Write`. It is for a query that both reads and writes make."""

    async def find(self, table: Table[R], query: Bson, *, limit: int = 0) -> list[R]: ...


@dataclass
class Query:
    filter: Bson
    sort: Sort | None = None
    limit: int = 0
    hint: Sort | None = None
    matches: _Test = field(init=False, repr=False)

    def __post_init__(self) -> None:
        # An operator that we lack must fail at once, and not only when writes share a transaction.
        self.matches = _filter_test(self.filter)

    def select(self, dumped: Iterable[Bson]) -> list[Bson]:
        """What MongoDB would answer if it held these documents."""
        found = list(filter(self.matches, dumped))
        for name, direction in reversed(self.sort or ()):
            found.sort(key=partial(_sort_key, name.split(".")), reverse=direction < 0)
        return found[: self.limit or None]


def _filter_test(filter: Bson) -> _Test:
    tests = [test for name, wanted in filter.items() for test in _clause_tests(name, wanted)]
    return tests[0] if len(tests) == 1 else lambda bson: all(test(bson) for test in tests)


def _clause_tests(name: str, wanted: Any) -> list[_Test]:
    if name == "$and":
        return list(map(_filter_test, wanted))
    if name == "$or":
        branches = list(map(_filter_test, wanted))
        return [lambda bson: any(branch(bson) for branch in branches)]
    if name.startswith("$"):
        raise TypeError(f"A query inside a write cannot use {name}")
    conditions = wanted if isinstance(wanted, dict) and wanted else {"$eq": wanted}
    return [partial(_holds, name.split("."), _value_test(*each)) for each in conditions.items()]


def _value_test(name: str, operand: Any) -> _Test:
    # `_holds` tests a list's elements one by one, so a whole list or mapping would match nothing.
    for value in operand if name == "$in" else [operand]:
        if isinstance(value, list | tuple | dict):
            raise TypeError(f"A query inside a write cannot use {value!r}, which is not one value")
    if name == "$eq":
        return partial(operator.eq, operand)
    if name == "$in":
        return frozenset(operand).__contains__
    if compare := _COMPARISONS.get(name):
        return lambda value: value is not None and compare(value, operand)
    raise TypeError(f"A query inside a write cannot use {name}")


def _holds(path: list[str], test: _Test, value: Any) -> bool:
    """As in MongoDB, a missing field is null, and a list matches if any of its elements does."""
    if isinstance(value, (list, tuple)):
        return any(_holds(path, test, element) for element in value)
    if not path:
        return test(value)
    return _holds(path[1:], test, value.get(path[0]) if isinstance(value, dict) else None)


def _sort_key(path: list[str], value: Any) -> tuple[bool, Any]:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value is not None, value


async def with_prefix(finder: Finder, table: Table[R], start: str, limit: int) -> list[R]:
    """The documents whose ids begin so, where ids are ASCII."""
    return await finder.find(table, {"_id": {"$gte": start, "$lte": start + "~"}}, limit=limit)
