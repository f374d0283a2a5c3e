"""The reports' collection, and its queries."""

from datetime import datetime

from catalog.reports import Report, ReportState
from db.engine.changes import Changes
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.table import Table, index, keys

REPORTS = Table("reports", Report, [index("state", "-_id"), index("filer", "created_at")])


async def count_filed_since(changes: Changes, filer: str, since: datetime) -> int:
    return len(await changes.find(REPORTS, {"filer": filer, "created_at": {"$gt": since}}))


async def newest(
    reader: Reader, state: ReportState | None, before: str | None, limit: int
) -> list[Report]:
    query = _in_state(state) | ({"_id": {"$lt": before}} if before else {})
    return await reader.find(REPORTS, query, sort=keys("-_id"), limit=limit)


async def count(reader: Reader, state: ReportState | None) -> int:
    return await reader.count(REPORTS, _in_state(state))


def _in_state(state: ReportState | None) -> Document:
    return {"state": state} if state else {}
