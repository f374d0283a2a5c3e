"""The collection of changes of level, and its queries."""

from collections.abc import Collection

from kernelgraph.catalog.history.changes import Change
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys

_NEWEST = ("-position", "-_id")
CHANGES = Table(
    "level_changes",
    Change,
    [index("series", *_NEWEST), index("project", *_NEWEST), index("due", "project")],
)


def selected(**wanted: str | bool | None) -> Bson:
    return {"standing": True} | {name: each for name, each in wanted.items() if each is not None}


async def newest(reader: Reader, query: Bson, span: Span) -> list[Change]:
    return await reader.page(CHANGES, query, keys(*_NEWEST), span)


async def from_position(finder: Finder, series: str, position: str) -> list[Change]:
    """This includes those that no longer stand."""
    return await finder.find(CHANGES, {"series": series, "position": {"$gte": position}})


async def last_regression(reader: Reader, series: str, without: Collection[str]) -> str | None:
    query = {**selected(series=series, regression=True), "_id": {"$nin": list(without)}}
    found = await newest(reader, query, Span(1))
    return found[0].position if found else None


async def due(finder: Finder, project: str) -> list[Change]:
    return await finder.find(CHANGES, {"due": True, "project": project})


async def projects_with_due(reader: Reader) -> list[str]:
    return await reader.distinct(CHANGES, "project", {"due": True})
