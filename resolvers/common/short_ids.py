"""Finds a document by the first digits of its digest, which is how pages and commands print it."""

import re

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.db.engine.query import Finder, with_prefix
from kernelgraph.db.engine.table import R, Table

_PREFIX = re.compile(r"(?:sha256:)?([0-9a-f]{1,64})")
_SHORTEST = 12


async def find(finder: Finder, table: Table[R], name: str) -> R | None:
    """Refuses too few digits, where `find_if_any` takes them for some other name."""
    match = _PREFIX.fullmatch(name)
    if match and len(match[1]) < _SHORTEST:
        raise Invalid(f"'{name}' is too short: a prefix needs {_SHORTEST} hex digits or more")
    return await find_if_any(finder, table, name)


async def find_if_any(finder: Finder, table: Table[R], name: str) -> R | None:
    match = _PREFIX.fullmatch(name.strip().lower())
    if match is None or len(match[1]) < _SHORTEST:
        return None
    found = await with_prefix(finder, table, digests.PREFIX + match[1], limit=2)
    if len(found) > 1:
        raise Invalid(f"'{name}' is ambiguous: it begins {found[0].id} and {found[1].id}")
    return found[0] if found else None
