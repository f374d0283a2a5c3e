"""While a long reader holds a moment, each transaction first copies what it is about to change.

The counters list the moments that are held, so a transaction learns of them as it takes its turn.
"""

from dataclasses import dataclass
from typing import Any

from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.scratch import in_chunks
from kernelgraph.db.engine.table import COUNTERS, META, Table, index, keys
from kernelgraph.db.engine.transaction import Transaction

HELD = "moments_held"  # In the counters, each has a `number`, and is held `until` some time.
_COPIED_AT_ONCE = 2000


@dataclass(frozen=True)
class Copy:
    """A document as it was when a moment began. Only its first change after that is copied."""

    id: Any
    table: str
    of: Any  # the document's id
    moment: int
    was: Bson | None = None  # None if it did not exist


BY_DOCUMENT = ("table", "of", "moment")
COPIES = Table("copies", Copy, [index(*BY_DOCUMENT)])


async def keep(transaction: Transaction, counters: Bson) -> None:
    """For just before the transaction is stored."""
    held = counters.get(HELD, [])
    # A killed reader leaves its moment behind. One that was only slow will see that it is gone.
    live = [each for each in held if each["until"] > transaction.at]
    if live != held:
        await transaction.reader.database[META].update_one(
            COUNTERS, {"$set": {HELD: live}}, session=transaction.reader.session
        )
    newest = max((each["number"] for each in live), default=0)
    for table, changed in transaction.documents.items() if live else ():
        for ids in in_chunks(changed, _COPIED_AT_ONCE):
            await _copy(transaction, table, ids, newest)


async def _copy(transaction: Transaction, table: Table[Any], ids: list[Any], moment: int) -> None:
    reader, common = transaction.reader, {"table": table.name, "moment": moment}
    replaced, was = set(ids) - transaction.created[table], {}
    if replaced:
        # A copy for a later moment, which has ended, serves this one too.
        query = {"table": table.name, "of": {"$in": list(replaced)}, "moment": {"$gte": moment}}
        copied = set(await reader.distinct(COPIES, "of", query, hint=keys(*BY_DOCUMENT)))
        ids, replaced = [id for id in ids if id not in copied], replaced - copied
    if replaced:
        stored = await reader.find_bson(table, {"_id": {"$in": list(replaced)}})
        was = {each["_id"]: each for each in stored}
    if ids:
        copies = [common | {"of": id, "was": was.get(id)} for id in ids]
        await reader.database[COPIES.name].insert_many(copies, session=reader.session)
