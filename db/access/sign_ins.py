"""The sign-ins' collection, and its queries. MongoDB deletes each one once it has expired."""

from datetime import datetime

from pymongo import IndexModel

from kernelgraph.catalog.access.sign_ins import SignIn
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

SIGN_INS = Table(
    "sign_ins",
    SignIn,
    [index("viewer.id", "created_at"), IndexModel(keys("expires_at"), expireAfterSeconds=0)],
)


async def count_since(write: Write, holder: str, since: datetime) -> int:
    return len(await write.find(SIGN_INS, {"viewer.id": holder, "created_at": {"$gt": since}}))
