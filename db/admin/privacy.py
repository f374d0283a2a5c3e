"""A database remembers that it was served privately, so that a forgotten setting cannot open it."""

from db.engine.client import Connection
from db.engine.table import META

_PRIVATE = {"_id": "served privately"}


async def note_private(connection: Connection) -> None:
    await connection.majority[META].replace_one(_PRIVATE, _PRIVATE, upsert=True)


async def was_private(connection: Connection) -> bool:
    return await connection.majority[META].find_one(_PRIVATE) is not None
