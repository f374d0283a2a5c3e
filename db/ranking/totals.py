"""The totals' collection, and its queries."""

from collections.abc import Collection

from kernelgraph.catalog.ranking.totals import Kind, Total
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys

ORDERS = ("-runs", "-leads", "-contested_leads", "sort_name")

TOTALS = Table(
    "totals", Total, [index("key"), *(index("kind", "gpu", order, "key") for order in ORDERS)]
)


def selected(
    kind: Kind, gpu: str = "", *, having: str | None = None, among: Collection[str] | None = None
) -> Bson:
    """`having` names a count that must be above zero, and `among` has the keys that may be."""
    wanted: Bson = {"kind": kind, "gpu": gpu} | ({having: {"$gt": 0}} if having else {})
    return wanted if among is None else wanted | {"key": {"$in": sorted(among)}}


async def page(reader: Reader, query: Bson, order: str, span: Span) -> list[Total]:
    hint = keys("kind", "gpu", order, "key")
    return await reader.page(TOTALS, query, keys(order, "key"), span, hint=hint)


async def of_operations(finder: Finder, ids: Collection[str]) -> list[Total]:
    return await finder.find(TOTALS, {"key": {"$in": list(ids)}, "kind": Kind.OPERATION})


async def project_slugs(reader: Reader) -> list[str]:
    """Of every project that there has been, with a manifest or without."""
    return await reader.distinct(TOTALS, "key", selected(Kind.PROJECT))


async def gpus_led_by(reader: Reader, project: str) -> list[str]:
    query = {"key": project, "kind": Kind.LEADER, "leads": {"$gt": 0}}
    return sorted(each.gpu for each in await reader.find(TOTALS, query, hint=keys("key")))


async def measured_operations(reader: Reader) -> dict[str, frozenset[str]]:
    """For each GPU, the operations that have a ranked run on it."""
    pipeline: list[Bson] = [
        {"$match": {"kind": Kind.OPERATION, "groups": {"$gt": 0}}},
        {"$group": {"_id": "$gpu", "operations": {"$push": "$key"}}},
    ]
    rows = await reader.aggregate(TOTALS, pipeline)
    return {row["_id"]: frozenset(row["operations"]) for row in rows}
