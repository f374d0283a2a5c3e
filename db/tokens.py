"""Bearer tokens, of which only a hash is stored."""

from dataclasses import replace

from catalog.access import Token
from catalog.errors import Conflict, NotFound, quoted
from catalog.events import EventType
from db.changes import Changes
from db.reader import Reader
from db.tables import TOKENS, keys


async def add(changes: Changes, token: Token) -> None:
    if await _active(changes.reader, token.name):
        raise Conflict(f"A token named {quoted(token.name)} exists. Revoke it, or choose another.")
    changes.add(TOKENS, token)
    changes.log(EventType.TOKEN_CREATED, token.name)


async def revoke(changes: Changes, name: str) -> None:
    token = await _active(changes.reader, name)
    if token is None:
        raise NotFound(f"No active token is named {quoted(name)}.")
    changes.put(TOKENS, replace(token, revoked_at=changes.at))
    changes.log(EventType.TOKEN_REVOKED, name)


async def every(reader: Reader) -> list[Token]:
    return await reader.find(TOKENS, {}, sort=keys("name", "created_at"))


async def _active(reader: Reader, name: str) -> Token | None:
    return await reader.first(TOKENS, {"name": name, "revoked_at": None})
