"""The tokens' collection, and its queries. Only a hash of each secret is stored."""

from kernelgraph.catalog.access.tokens import Token
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

TOKENS = Table("tokens", Token, [index("name")])


async def every(reader: Reader) -> list[Token]:
    return await reader.find(TOKENS, {}, sort=keys("name", "created_at"))


async def active(write: Write, name: str) -> Token | None:
    return await write.first(TOKENS, {"name": name, "revoked_at": None})
