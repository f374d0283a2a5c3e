"""An attestation: what someone found on trying a run."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.runs.measurements import Measurement


class AttestationType(StrEnum):
    REPRODUCED = "reproduced"
    COULD_NOT_REPRODUCE = "could_not_reproduce"
    ENVIRONMENT_NOTE = "environment_note"
    REGRESSION_OBSERVED = "regression_observed"


@dataclass(frozen=True)
class Hiding:
    at: datetime
    reason: str
    actor: str | None = None
    with_author: bool = False  # It came with the author's suspension, and ends with that.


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
    """Counts a run's visible attestations. Each author counts once, for their latest verdict."""

    visible: int = 0
    reproduced: int = 0
    could_not_reproduce: int = 0
    regression_observed: int = 0

    def counting(self, verdict: Attestation | None, times: int) -> "Tally":
        if verdict is None:
            return self
        return replace(self, **{verdict.type.value: getattr(self, verdict.type.value) + times})


@dataclass(frozen=True, kw_only=True)
class AttestationCreated(Event, kind="attestation_created"):
    attestation: About
    run: str


@dataclass(frozen=True, kw_only=True)
class AttestationHidden(Event, kind="attestation_hidden"):
    attestation: About
    run: str
    reason: str
