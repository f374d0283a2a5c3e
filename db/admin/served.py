"""What a database remembers of how it was served.

Its address lets a command's links lead there. That it was served privately keeps a forgotten
setting from opening it.
"""

from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.table import META

_SERVED = {"_id": "served at"}


async def note_address(connection: Connection, url: str) -> None:
    await connection.majority[META].replace_one(_SERVED, {**_SERVED, "url": url}, upsert=True)


async def last_address(connection: Connection) -> str | None:
    found = await connection.majority[META].find_one(_SERVED)
    return found["url"] if found else None


_PRIVATE = {"_id": "served privately"}


async def note_private(connection: Connection) -> None:
    await connection.majority[META].replace_one(_PRIVATE, _PRIVATE, upsert=True)


async def was_private(connection: Connection) -> bool:
    return await connection.majority[META].find_one(_PRIVATE) is not None
