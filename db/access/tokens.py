"""The tokens' collection, and its queries. Only a hash of each secret is stored."""

from datetime import datetime

from kernelgraph.catalog.access.tokens import Token
from kernelgraph.catalog.access.viewers import holder_key
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.db.runs.runs import RUNS

TOKENS = Table(
    "tokens",
    Token,
    [index("name"), index("revoked_at", "expires_at"), index("sponsor", having="sponsor")],
)


def _active_at(at: datetime) -> Bson:
    return {"revoked_at": None, "$or": [{"expires_at": None}, {"expires_at": {"$gt": at}}]}


async def every(reader: Reader) -> list[Token]:
    return await reader.find(TOKENS, {}, sort=keys("name", "created_at"))


async def active(finder: Finder, at: datetime) -> list[Token]:
    return sorted(await finder.find(TOKENS, _active_at(at)), key=lambda each: each.name)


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
