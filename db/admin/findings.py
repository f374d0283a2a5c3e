"""How a stored document differs from what it should be."""

from dataclasses import dataclass
from typing import Any

from bson import decode, encode

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import Table

DAMAGE = (ExpectedError, ValueError, KeyError, TypeError)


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
    unequal = [key for key in expected | found if found.get(key) != expected.get(key)]
    # MongoDB gives a list for what was stored as a tuple.
    stored = decode(encode({key: (found.get(key), expected.get(key)) for key in unequal}))
    wrong = [key for key in unequal if stored[key][0] != stored[key][1]]
    sides = ({key: side.get(key) for key in wrong} for side in (found, expected))
    return [Difference(table, found["_id"], *sides)] if wrong else []
