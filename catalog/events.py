"""The entries of the events log: audit trail, subscription feed and cache invalidation."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from catalog.ranking import LadderChange


class EventType(StrEnum):
    WRITE = "write"  # opens every write, and says what it changed
    RUN_PUBLISHED = "run_published"
    RUN_RETRACTED = "run_retracted"
    RUN_SUPERSEDED = "run_superseded"
    RERUN_RECORDED = "rerun_recorded"
    LEADER_CHANGED = "leader_changed"
    ATTESTATION_CREATED = "attestation_created"
    ATTESTATION_HIDDEN = "attestation_hidden"
    REPORT_CREATED = "report_created"
    REPORT_CLOSED = "report_closed"
    TOKEN_CREATED = "token_created"
    TOKEN_REVOKED = "token_revoked"


@dataclass(frozen=True, kw_only=True)
class Event:
    id: int  # rises by one, with no gaps, in the order of commits
    type: EventType
    at: datetime
    actor: str | None = None
    subject: str | None = None  # the run, group, attestation, report or token that it is about
    run: str | None = None  # the new leader, the successor, the rerun, or the run attested to
    previous: str | None = None  # the old leader
    reason: str | None = None
    # For each cache, the keys that are now stale. None stands for all of them.
    stale: dict[str, list[str] | None] = field(default_factory=dict)
    ladders: tuple[LadderChange, ...] = ()
