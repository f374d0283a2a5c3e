"""Reports to the moderators."""

from dataclasses import replace
from datetime import timedelta

from catalog.community import Report, ReportState
from catalog.errors import Conflict, NotFound, quoted
from catalog.events import EventType
from db.changes import Changes
from db.client import Document
from db.reader import Reader
from db.tables import REPORTS, keys


async def filed_in_last_hour(changes: Changes, filer: str) -> int:
    since = changes.at - timedelta(hours=1)
    return await changes.reader.count(REPORTS, {"filer": filer, "created_at": {"$gt": since}})


def add(changes: Changes, report: Report) -> None:
    changes.add(REPORTS, report)
    changes.log(EventType.REPORT_CREATED, report.id, run=report.run)


async def close(changes: Changes, id: str, state: ReportState, note: str | None) -> Report:
    report = await changes.one(REPORTS, id)
    if report is None:
        raise NotFound(f"No report has the id {quoted(id)}", field=["id"])
    if report.state is not ReportState.OPEN:
        raise Conflict(f"The report is already {report.state}", field=["id"])
    report = replace(report, state=state, note=note)
    changes.put(REPORTS, report)
    changes.log(EventType.REPORT_CLOSED, id, run=report.run, reason=note)
    return report


async def newest(
    reader: Reader, state: ReportState | None, before: str | None, limit: int
) -> list[Report]:
    query = _in_state(state) | ({"_id": {"$lt": before}} if before else {})
    return await reader.find(REPORTS, query, sort=keys("-_id"), limit=limit)


async def count(reader: Reader, state: ReportState | None) -> int:
    return await reader.count(REPORTS, _in_state(state))


def _in_state(state: ReportState | None) -> Document:
    return {"state": state} if state else {}
