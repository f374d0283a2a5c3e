"""The backfills' collection, and its queries."""

from collections.abc import Collection

from kernelgraph.catalog.publishing.backfills import Backfill
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.table import Table, index

BACKFILLS = Table("links", Backfill, [index("done")])


async def unfinished(finder: Finder, causes: Collection[str] | None = None) -> list[Backfill]:
    """All of them, or those that these workloads and implementations caused."""
    # There are seldom any, and without a filter the writes of a transaction share one answer.
    found = await finder.find(BACKFILLS, {"done": False})
    return [backfill for backfill in found if causes is None or backfill.cause in causes]
