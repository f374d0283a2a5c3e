"""Keeps the answers to a record's fixed fields, since they change only when the record does."""

from collections import OrderedDict
from typing import Any, NamedTuple

from catalog.stored import Stored
from graph.execution.plans import Selection

_ENTRY_BYTES = 600
_MEMORY_PER_JSON_BYTE = 5


class Kept(NamedTuple):
    record: Stored[Any]
    answer: dict[str, Any]  # Requests share it, so they copy it before they add the live fields.
    size: int  # as JSON

    @property
    def weight(self) -> int:
        return _ENTRY_BYTES + len(self.record.document) + _MEMORY_PER_JSON_BYTE * self.size


class FixedAnswers:
    """The oldest go first. That needs no bookkeeping on a hit, of which a page has hundreds."""

    def __init__(self, capacity: float) -> None:
        self._capacity, self._weight = capacity, 0
        self._kept: OrderedDict[tuple[int, str], Kept] = OrderedDict()

    def get(self, selection: Selection, record: Stored[Any]) -> Kept | None:
        kept = self._kept.get((selection.number, record.id))
        return kept if kept and (kept.record is record or kept.record == record) else None

    def keep(self, selection: Selection, kept: Kept) -> None:
        key = selection.number, kept.record.id
        if replaced := self._kept.pop(key, None):
            self._weight -= replaced.weight
        if kept.weight <= self._capacity / 100:
            self._kept[key] = kept
            self._weight += kept.weight
        while self._weight > self._capacity:
            self._weight -= self._kept.popitem(last=False)[1].weight
