"""A report: a complaint about a run, which only moderators may read."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from kernelgraph.catalog.common.events import About, Event


class ReportReason(StrEnum):
    INCORRECT_RESULT = "incorrect_result"
    WRONG_ATTRIBUTION = "wrong_attribution"
    LICENSE_ISSUE = "license_issue"
    COMPARABILITY = "comparability"
    OTHER = "other"


class ReportState(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"


@dataclass(frozen=True, kw_only=True)
class Report:
    id: str
    run: str
    reason: ReportReason
    detail: str
    created_at: datetime
    filer: str  # a token's holder, or a keyed hash of an address
    evidence_url: str | None = None
    contact: str | None = None
    idempotency_key: str | None = None
    state: ReportState = ReportState.OPEN
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class ReportCreated(Event, kind="report_created"):
    report: About
    run: str


@dataclass(frozen=True, kw_only=True)
class ReportClosed(Event, kind="report_closed"):
    report: About
    run: str
    reason: str | None = None
