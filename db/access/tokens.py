"""The tokens' collection, and its queries. Only a hash of each secret is stored."""

from collections.abc import Collection
from datetime import datetime

from kernelgraph.catalog.access.tokens import Token
from kernelgraph.catalog.access.viewers import holder_key
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.db.runs.runs import RUNS

TOKENS = Table(
    "tokens",
    Token,
    [
        index("name"),
        index("revoked_at", "expires_at"),
        *(index(name, having=name) for name in ("sponsor", "maker", "projects")),
    ],
)


def _active_at(at: datetime) -> Bson:
    return {"revoked_at": None, "$or": [{"expires_at": None}, {"expires_at": {"$gt": at}}]}


async def every(reader: Reader) -> list[Token]:
    return await reader.find(TOKENS, {}, sort=keys("name", "created_at"))


async def active(write: Write, **one_of: Collection[str]) -> list[Token]:
    """`one_of` has the values that a field may have, such as `name=["ci"]`."""
    query = _active_at(write.at) | {name: {"$in": list(values)} for name, values in one_of.items()}
    return sorted(await write.find(TOKENS, query), key=lambda each: each.name)


async def listed(
    reader: Reader, at: datetime, projects: Collection[str] | None, limit: int
) -> list[Token]:
    """The active ones by name. Past the limit, it is people's that are left out."""
    query = _active_at(at) | ({} if projects is None else {"projects": {"$in": list(projects)}})
    found = await reader.find(TOKENS, query, sort=keys("personal", "name"), limit=limit)
    return sorted(found, key=lambda each: each.name)


async def count_impersonal(write: Write) -> int:
    query = _active_at(write.at) | {"personal": None}
    return len(await write.find(TOKENS, query))


async def projects_held(reader: Reader) -> set[str]:
    """The slugs that a token has ever been held to. Such a project need not exist yet."""
    lists = await reader.distinct(TOKENS, "projects", {"projects": {"$exists": True}})
    return {slug for each in lists for slug in each}


async def ever_named(write: Write, name: str) -> list[Token]:
    return await write.find(TOKENS, {"name": name})


async def count_sponsored(write: Write, sponsor: str, since: datetime) -> int:
    """Those that are active, and those that were made after `since`."""
    counted = [_active_at(write.at), {"created_at": {"$gt": since}}]
    return len(await write.find(TOKENS, {"sponsor": sponsor, "$or": counted}))


async def owns_anything(reader: Reader, token: Token) -> bool:
    """Whether its name has an attestation, or a run that it could withdraw as its publisher."""
    holder = token.holder.id
    if await reader.first(ATTESTATIONS, {"holder": holder}):
        return True
    runs = {"project": {"$in": list(token.projects or ())}, "publisher": holder_key(holder)}
    return await reader.first(RUNS, runs) is not None
