"""What people say about a run: attestations in public, and reports to the moderators."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from catalog.measurements import Measurement

ATTESTATIONS_IN_A_DAY = 20
DAY = timedelta(days=1)


class AttestationType(StrEnum):
    REPRODUCED = "reproduced"
    COULD_NOT_REPRODUCE = "could_not_reproduce"
    ENVIRONMENT_NOTE = "environment_note"
    REGRESSION_OBSERVED = "regression_observed"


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


@dataclass(frozen=True)
class Hiding:
    at: datetime
    reason: str
    actor: str


@dataclass(frozen=True, kw_only=True)
class Attestation:
    id: str
    run: str
    type: AttestationType
    body: str
    author: str
    holder: str
    created_at: datetime
    evidence_url: str | None = None
    observed: Measurement | None = None
    environment_summary: str | None = None
    idempotency_key: str | None = None
    hidden: Hiding | None = None


@dataclass(frozen=True)
class Tally:
    """A run's visible attestations. A verdict counts authors, each by their latest one."""

    visible: int = 0
    reproduced: int = 0
    could_not_reproduce: int = 0
    regression_observed: int = 0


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
    state: ReportState = ReportState.OPEN
    note: str | None = None


def ordered_id(kind: str, at: datetime, version: int) -> str:
    """Sorts by time, then by write, and does not collide with another installation's."""
    return f"{kind}:{round(at.timestamp() * 1000):011x}{version % 2**32:08x}{secrets.token_hex(4)}"
