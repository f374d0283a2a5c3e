"""The implementations' collection, and its queries."""

from collections.abc import Collection
from typing import NamedTuple

from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import ID_START, Sort, Table, id_start, index, keys
from kernelgraph.db.engine.write import Write


def name_field(implementation: Implementation) -> Bson:
    return {"name": names.implementation_name(implementation).casefold()}


def _computed(implementation: Implementation) -> Bson:
    digest = implementation.content_digest
    return {
        **name_field(implementation),
        ID_START: id_start(implementation.id),
        **({"content_digest": digest} if digest else {}),
    }


IMPLEMENTATIONS = Table(
    "implementations",
    Implementation,
    [
        index("name", "project"),
        index("project", "name", ID_START),
        index("content_digest", "project", ID_START, having="content_digest"),
    ],
    computed=_computed,
    compressed=True,
)


async def naming(reader: Reader, digest: str, limit: int) -> list[Implementation]:
    """Those whose code has this digest."""
    order = keys("project", ID_START)
    return await reader.find(IMPLEMENTATIONS, {"content_digest": digest}, sort=order, limit=limit)


async def without_license(
    write: Write, digests: Collection[str], limit: int
) -> list[Implementation]:
    """Those whose code has one of these digests."""
    query = {"content_digest": {"$in": sorted(digests)}, "license": None}
    return await write.find(IMPLEMENTATIONS, query, limit=limit)


async def is_named_by(write: Write, digest: str, projects: Collection[str]) -> bool:
    """Whether one of these projects has an implementation whose code has this digest."""
    query = {"content_digest": digest, "project": {"$in": sorted(projects)}}
    return await write.first(IMPLEMENTATIONS, query) is not None


class Stating(NamedTuple):
    id: str
    digest: str
    project: str


async def stating(reader: Reader, digests: Collection[str]) -> list[Stating]:
    """Those of a project whose code has one of these digests. A text may have thousands."""
    query = {"content_digest": {"$in": sorted(digests)}, "project": {"$exists": True}}
    pipeline: list[Bson] = [{"$match": query}, {"$project": {"content_digest": 1, "project": 1}}]
    rows = time_share.over(await reader.aggregate(IMPLEMENTATIONS, pipeline))
    return [Stating(row["_id"], row["content_digest"], row["project"]) async for row in rows]


async def with_code(write: Write, digests: Collection[str]) -> list[Implementation]:
    return await write.find(IMPLEMENTATIONS, {"content_digest": {"$in": sorted(digests)}})


async def is_named(write: Write, digest: str) -> bool:
    return await write.first(IMPLEMENTATIONS, {"content_digest": digest}) is not None


async def is_confirmed_code(write: Write, digest: str) -> bool:
    """Whether a trusted importer has brought an implementation whose code has this digest."""
    query = {"content_digest": digest, "provisional": {"$in": [False, None]}}
    return await write.first(IMPLEMENTATIONS, query) is not None


async def first_and_last_project(write: Write, digest: str) -> set[str | None]:
    """Of those whose code has this digest. Two reads tell whether they all have one project."""
    ends = [
        await write.first(IMPLEMENTATIONS, {"content_digest": digest}, sort=keys(order))
        for order in ("project", "-project")
    ]
    return {each.project for each in ends if each}


async def projects_having(reader: Reader, name: str) -> list[str]:
    return await reader.distinct(IMPLEMENTATIONS, "project", {"name": name})


async def with_name(reader: Reader, name: str, limit: int) -> list[Implementation]:
    order = keys("name", "project")
    return await reader.find(IMPLEMENTATIONS, {"name": name.casefold()}, sort=order, limit=limit)


async def one_named(reader: Reader, name: str, project: str | None) -> Implementation | None:
    query = {"project": project, "name": name.casefold()}
    return await reader.first(IMPLEMENTATIONS, query, sort=keys(ID_START))


async def names_in(reader: Reader, project: str) -> list[str]:
    return await _names(reader, {"project": project}, keys("project", "name", ID_START))


async def names_from(reader: Reader, start: str) -> list[str]:
    query = {"name": {"$gte": start, "$lt": f"{start}\U0010ffff"}}
    return await _names(reader, query, keys("name", "project"))


async def _names(reader: Reader, query: Bson, index: Sort) -> list[str]:
    """Only of the first that the index has, which is enough for a suggestion."""
    pipeline: list[Bson] = [{"$match": query}, {"$limit": 5000}, {"$group": {"_id": "$name"}}]
    return sorted(
        row["_id"] for row in await reader.aggregate(IMPLEMENTATIONS, pipeline, hint=index)
    )


async def of_project(reader: Reader, project: str, span: Span) -> list[Implementation]:
    return await reader.page(IMPLEMENTATIONS, {"project": project}, keys("name", ID_START), span)
