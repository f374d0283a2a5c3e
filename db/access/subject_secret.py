"""The secret with which a database hides OpenID subjects. No export holds it.

It is made when it is first needed, so until then a database can be given another's.
"""

import secrets

from pymongo import ReturnDocument, errors

from kernelgraph.catalog.access.subjects import Mask
from kernelgraph.catalog.common.errors import Conflict, Unavailable
from kernelgraph.db.engine.client import Connection, explained
from kernelgraph.db.engine.table import META

_SECRET = {"_id": "subject_secret"}


class SubjectSecret:
    def __init__(self, connection: Connection) -> None:
        self._meta = connection.majority[META]
        self._mask: Mask | None = None  # A stored secret never changes.

    async def stored(self) -> Mask | None:
        if self._mask is None and (found := await self._meta.find_one(_SECRET)):
            self._mask = Mask(found["secret"])
        return self._mask

    async def mask(self, first: str | None = None) -> Mask:
        """A database that has no secret yet gets `first`, or else a random one."""
        if mask := await self.stored():
            return mask
        new = {"$setOnInsert": {"secret": first or secrets.token_hex(32)}}
        found = await self._meta.find_one_and_update(
            _SECRET, new, upsert=True, return_document=ReturnDocument.AFTER
        )
        self._mask = Mask(found["secret"])
        return self._mask


async def give(url: str, suffix: str, secret: str) -> None:
    """This comes before the database is opened, since an upgrade already needs the secret."""
    connection = Connection(url, suffix)
    try:
        await connection.check()
        mask = await SubjectSecret(connection).mask(secret)
    except errors.PyMongoError as error:
        raise explained(error) or Unavailable(f"Cannot open the database: {error}") from None
    finally:
        connection.close()
    if mask.secret != secret:
        raise Conflict(
            "KERNELGRAPH_SUBJECT_SECRET is not the secret that this database has, and with it "
            "OpenID users would lose what they own here. Unset it, or give it to a new database."
        )
