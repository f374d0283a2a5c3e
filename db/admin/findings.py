"""How a stored document differs from what it should be."""

from dataclasses import dataclass
from typing import Any

from bson import CodecOptions, decode, encode

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import Table

DAMAGE = (ExpectedError, ValueError, KeyError, TypeError)
_AS_READ: "CodecOptions[Bson]" = CodecOptions(tz_aware=True)


@dataclass(frozen=True)
class Difference:
    table: Table[Any]
    id: str
    found: Bson | None  # what the fields in `expected` hold, or None if the document is missing
    expected: Bson  # A field that should be absent has None.


Finding = Difference | str  # Text tells of damage, which nothing can mend.


def differences_of(table: Table[Any], found: Bson | None, expected: Bson) -> list[Difference]:
    if found is None:
        return [Difference(table, expected["_id"], None, expected)]
    if found == (right := _as_stored(expected)):
        return []
    stored = _as_stored(found)
    wrong = [key for key in expected | found if stored.get(key) != right.get(key)]
    sides = ({key: side.get(key) for key in wrong} for side in (found, expected))
    return [Difference(table, found["_id"], *sides)] if wrong else []


def _as_stored(bson: Bson) -> Bson:
    """MongoDB gives a list for what was stored as a tuple."""
    return decode(encode(bson), _AS_READ)
