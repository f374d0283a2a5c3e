"""Keeps the answers to a record's fixed fields, since they change only when the record does."""

from collections import OrderedDict
from typing import Any, NamedTuple
from weakref import ReferenceType, ref

import orjson

from catalog.stored import Stored
from graph.execution.plans import Selection

_ENTRY_BYTES = 500
_MEMORY_PER_JSON_BYTE = 4


class Kept(NamedTuple):
    record: ReferenceType[Stored[Any]]  # A write makes the cache replace the record's object.
    answer: dict[str, Any]  # Requests share it, so they copy it before they add the live fields.
    size: int  # the bytes of its values as JSON
    weight: int


class FixedAnswers:
    """The oldest go first. That needs no bookkeeping on a hit, of which a page has hundreds."""

    def __init__(self, capacity: float) -> None:
        self._capacity, self._weight = capacity, 0
        self._kept: OrderedDict[tuple[int, str], Kept] = OrderedDict()

    def get(self, selection: Selection, record: Stored[Any]) -> Kept | None:
        kept = self._kept.get((selection.number, record.id))
        return kept if kept and kept.record() is record else None

    def keep(self, selection: Selection, record: Stored[Any], answer: dict[str, Any]) -> None:
        key, size = (selection.number, record.id), len(orjson.dumps(answer))
        weight = _ENTRY_BYTES + _MEMORY_PER_JSON_BYTE * size
        if replaced := self._kept.pop(key, None):
            self._weight -= replaced.weight
        if weight <= self._capacity / 100:
            self._kept[key] = Kept(ref(record), answer, size - selection.blank_size, weight)
            self._weight += weight
        while self._weight > self._capacity:
            self._weight -= self._kept.popitem(last=False)[1].weight
