"""The reports' collection, and its queries."""

from datetime import datetime

from kernelgraph.catalog.review.reports import Report, ReportState
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

REPORTS = Table(
    "reports",
    Report,
    [
        index("state", "-_id"),
        index("filer", "created_at"),
        index("filer", "idempotency_key", having="idempotency_key"),
    ],
)


async def with_key(write: Write, filer: str, key: str) -> list[Report]:
    return await write.find(REPORTS, {"filer": filer, "idempotency_key": key})


async def count_filed_since(write: Write, filer: str, since: datetime) -> int:
    return len(await write.find(REPORTS, {"filer": filer, "created_at": {"$gt": since}}))


async def newest(reader: Reader, state: ReportState | None, span: Span) -> list[Report]:
    return await reader.page(REPORTS, _in_state(state), keys("-_id"), span)


async def count(reader: Reader, state: ReportState | None) -> int:
    return await reader.count(REPORTS, _in_state(state))


def _in_state(state: ReportState | None) -> Bson:
    return {"state": state} if state else {}
