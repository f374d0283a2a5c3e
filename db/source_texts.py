"""The source texts' collection, and its queries. A removed text leaves its digest there."""

from collections.abc import Sequence
from dataclasses import asdict

from catalog.source_texts import BorrowedText, RemovedText, SourceText
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.table import Table, index, keys

_REMOVED = ("_id", "removed_at")


class _TextTable(Table[SourceText | RemovedText]):
    def dump(self, record: SourceText | RemovedText) -> Document:
        fields = asdict(record)
        return {"_id": fields.pop("id"), **fields}

    def load(self, document: Document) -> SourceText | RemovedText:
        if "removed_at" in document:
            return RemovedText(id=document["_id"], removed_at=document["removed_at"])
        return super().load(document)


SOURCE_TEXTS = _TextTable(
    "source_texts", SourceText, [index(*_REMOVED, having="removed_at")], streamed_at_once=16
)
BORROWED_TEXTS = Table("borrowed_texts", BorrowedText)


async def stored_among(reader: Reader, digests: Sequence[str]) -> list[str]:
    """The removed ones too. The index answers this, so no text is read."""
    return await reader.distinct(SOURCE_TEXTS, "_id", {"_id": {"$in": list(digests)}})


async def removed_among(reader: Reader, digests: Sequence[str]) -> list[RemovedText]:
    """The index has only removed texts, so no other is read."""
    query = {"_id": {"$in": list(digests)}, "removed_at": {"$exists": True}}
    found = await reader.find(SOURCE_TEXTS, query, hint=keys(*_REMOVED))
    return [each for each in found if isinstance(each, RemovedText)]
