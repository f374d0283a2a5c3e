"""The links' collection, and its queries."""

from collections.abc import Collection

from kernelgraph.catalog.publishing.backfills import Link
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.table import Table, index

LINKS = Table("links", Link, [index("done")])


async def unfinished(finder: Finder, causes: Collection[str] | None = None) -> list[Link]:
    """All of them, or those that these workloads and implementations caused."""
    # There are seldom any, and without a filter the writes of a commit share one answer.
    found = await finder.find(LINKS, {"done": False})
    return [link for link in found if causes is None or link.cause in causes]
