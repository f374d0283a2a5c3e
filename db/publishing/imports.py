"""The collections of imports and their receipts, and their queries."""

from datetime import datetime

from pymongo import IndexModel

from kernelgraph.catalog.publishing.imports import Import, ImportState, Receipt
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys

IMPORTS = Table(
    "imports",
    Import,
    [index("projects", "-_id"), index("sender", "-_id"), index("reached", "fingerprint")],
)
RECEIPTS = Table("receipts", Receipt, [IndexModel(keys("expires_at"), expireAfterSeconds=0)])
_UNFINISHED = [ImportState.RUNNING, ImportState.INTERRUPTED]


def selected(project: str | None, sender: str | None) -> Bson:
    wanted = {"projects": project, "sender": sender}
    return {name: value for name, value in wanted.items() if value is not None}


async def newest(reader: Reader, query: Bson, span: Span) -> list[Import]:
    return await reader.page(IMPORTS, query, keys("-_id"), span)


async def earlier_try_of(finder: Finder, new: Import) -> Import | None:
    """One of the same files that came with the same key, or else is unfinished."""
    unfinished: Bson = {"reached": {"$in": _UNFINISHED}, "retraction": None}
    same_key: Bson = {"reached": {"$in": list(ImportState)}, "attempt": new.attempt}
    for query in (same_key, unfinished) if new.attempt else (unfinished,):
        if found := await finder.find(IMPORTS, query | {"fingerprint": new.fingerprint}, limit=1):
            return found[0]
    return None


async def silent_since(finder: Finder, since: datetime) -> list[Import]:
    return await finder.find(IMPORTS, {"reached": ImportState.RUNNING, "alive_at": {"$lt": since}})
