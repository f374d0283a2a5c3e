"""The source texts' collection, and its queries. A removed text leaves its digest there."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from kernelgraph.catalog.runs.source_licenses import TextLicense
from kernelgraph.catalog.runs.source_texts import BorrowedText, RemovedText, SourceText, TextSenders
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, index, keys

_STATE = ("_id", "removed_at")


class _TextTable(Table[SourceText | RemovedText]):
    def dump(self, document: SourceText | RemovedText) -> Bson:
        fields = asdict(document)
        return {"_id": fields.pop("id"), **fields}

    def load(self, bson: Bson) -> SourceText | RemovedText:
        if "removed_at" in bson:
            return RemovedText(id=bson["_id"], removed_at=bson["removed_at"])
        return super().load(bson)


SOURCE_TEXTS = _TextTable("source_texts", SourceText, [index(*_STATE)], streamed_at_once=16)
BORROWED_TEXTS = Table("borrowed_texts", BorrowedText)
TEXT_SENDERS = Table("text_senders", TextSenders)
TEXT_LICENSES = Table("text_licenses", TextLicense)


async def stored_among(reader: Reader, digests: Sequence[str]) -> dict[str, datetime | None]:
    """Each has the time of its removal, if any. The index answers this, so no text is read."""
    pipeline: list[Bson] = [
        {"$match": {"_id": {"$in": list(digests)}}},
        {"$project": {"removed_at": 1}},
    ]
    rows = await reader.aggregate(SOURCE_TEXTS, pipeline, hint=keys(*_STATE))
    return {row["_id"]: row.get("removed_at") for row in rows}
