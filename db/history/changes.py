"""The collection of changes of level, and its queries."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from kernelgraph.catalog.history.changes import Change
from kernelgraph.catalog.history.series import Series
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

NEWEST, WORST = ("-position", "-_id"), ("-still_worse", "-_id")
CHANGES = Table(
    "level_changes",
    Change,
    [
        index("series", *NEWEST),
        index("project", *NEWEST),
        index("project", "open", *WORST),
        index("due", "project"),
    ],
    computed=lambda change: {"open": change.is_open, "still_worse": change.still_times_worse},
)


def selected(**wanted: str | bool | None) -> Bson:
    given: Bson = {name: each for name, each in wanted.items() if each is not None}
    if sha := given.pop("sha", None):
        # A position ends in its commit's hash. A drift blames no commit.
        given |= {"position": {"$regex": f"{sha}$"}, "gradual": {"$ne": True}}
    return {"standing": True} | given


async def page(reader: Reader, query: Bson, order: Sequence[str], span: Span) -> list[Change]:
    return await reader.page(CHANGES, query, keys(*order), span)


async def of_series(reader: Reader, ids: Collection[str], since: str = "") -> list[Change]:
    """This includes those that no longer stand."""
    return await reader.find(CHANGES, {"series": {"$in": list(ids)}, "position": {"$gte": since}})


async def by_series(reader: Reader, series: Sequence[Series]) -> dict[str, list[Change]]:
    """A leg may have been a series of its own, and may have changes under that id."""
    ids = {each.id: sorted({each.id, *each.legs}) for each in series}
    found = defaultdict[str, list[Change]](list)
    for change in await of_series(reader, [id for own in ids.values() for id in own]):
        found[change.series].append(change)
    return {id: [change for each in own for change in found[each]] for id, own in ids.items()}


async def open_through(write: Write, project: str, position: str) -> list[Change]:
    query = {"project": project, "open": True, "position": {"$lte": position}}
    return await write.find(CHANGES, query, hint=keys("project", "open", *WORST))


async def due(finder: Finder, project: str) -> list[Change]:
    return await finder.find(CHANGES, {"due": True, "project": project})


async def projects_with_due(reader: Reader) -> list[str]:
    return await reader.distinct(CHANGES, "project", {"due": True})
