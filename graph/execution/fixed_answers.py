"""Keeps the answers to a document's fixed fields, since they change only when the document does."""

from collections import OrderedDict
from typing import Any, NamedTuple
from weakref import ReferenceType, ref

import orjson

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.graph.execution.plans import ObjectPlan

_ENTRY_BYTES, _OBJECT_BYTES, _MEMORY_PER_JSON_BYTE = 500, 200, 2


class Kept(NamedTuple):
    # A write makes the cache replace the document's object.
    document: ReferenceType[ManifestDocument[Any]]
    answer: dict[str, Any]  # Requests share it, so they copy it before they add the live fields.
    size: int  # the bytes of its values as JSON
    objects: int  # how many its values hold
    weight: int


class FixedAnswers:
    """The oldest go first. That needs no bookkeeping on a hit, of which a page has hundreds."""

    def __init__(self, capacity: float) -> None:
        self._capacity, self._weight = capacity, 0
        self._kept: OrderedDict[tuple[int, str], Kept] = OrderedDict()

    def get(self, selection: ObjectPlan, document: ManifestDocument[Any]) -> Kept | None:
        kept = self._kept.get((selection.number, document.id))
        return kept if kept and kept.document() is document else None

    def keep(
        self, selection: ObjectPlan, document: ManifestDocument[Any], answer: dict[str, Any]
    ) -> None:
        key, json = (selection.number, document.id), orjson.dumps(answer)
        size, objects = len(json) - selection.blank_size, json.count(b"{") - 1
        weight = _ENTRY_BYTES + _OBJECT_BYTES * objects + _MEMORY_PER_JSON_BYTE * len(json)
        if replaced := self._kept.pop(key, None):
            self._weight -= replaced.weight
        if weight <= self._capacity / 100:
            self._kept[key] = untrack(Kept(ref(document), answer, size, objects, weight))
            self._weight += weight
        while self._weight > self._capacity:
            self._weight -= self._kept.popitem(last=False)[1].weight
