"""The collection of measured commits, and its queries."""

from kernelgraph.catalog.history.measured_commits import MeasuredCommit
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys

_NEWEST = keys("-position")
_ON_BRANCH = ("project", "branches", "-position")
COMMITS = Table(
    "commits",
    MeasuredCommit,
    [
        index("project", "-position"),
        index(*_ON_BRANCH),
        index("tags", "project", "-position"),
        index("sha"),
    ],
    computed=lambda commit: {"branches": commit.branches, "tags": commit.tags},
)


def selected(
    project: str | None, *, branch: str | None = None, tag: str | None = None, digits: str = ""
) -> Bson:
    """A commit whose runs have all been withdrawn is in no list."""
    wanted: Bson = {"project": project, "branches": branch, "tags": tag}
    if digits:
        wanted["sha"] = {"$gte": digits.ljust(40, "0"), "$lte": digits.ljust(40, "f")}
    given = {name: value for name, value in wanted.items() if value is not None}
    return given | {"run_count": {"$gt": 0}}


async def newest(reader: Reader, query: Bson, span: Span) -> list[MeasuredCommit]:
    return await reader.page(
        COMMITS, query, _NEWEST, span, hint=keys("sha") if "sha" in query else None
    )


async def position_of_nth(reader: Reader, query: Bson, number: int) -> str | None:
    """Of a branch's commits, the newest of which is the first."""
    found = await reader.find(
        COMMITS, query, sort=_NEWEST, skip=number - 1, limit=1, hint=keys(*_ON_BRANCH)
    )
    return found[0].position if found else None


async def count_after(reader: Reader, query: Bson, position: str, most: int) -> int:
    later = {"$match": query | {"position": {"$gt": position}}}
    rows = await reader.aggregate(COMMITS, [later, {"$limit": most}, {"$count": "n"}])
    return rows[0]["n"] if rows else 0
