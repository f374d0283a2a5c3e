"""A run as it is stored, and the comparison group that it belongs to."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, Self

from catalog import digests, origins
from catalog.community import Tally
from catalog.manifests import BenchmarkRun, RunStatus
from catalog.measurements import NO_METRIC, Measurement, primary_measurement
from catalog.records import Implementation, Stored, Workload
from catalog.times import END_OF_TIME, now, parse_instant
from catalog.units import Direction, direction_of

# A run's `observed_at` label has this value where its file gave no time.
UNDATED = "time of first import"


class EvidenceLevel(IntEnum):
    REPORTED = 0
    REPRODUCIBLE = 1
    VERIFIED = 2
    REPLICATED = 3


class IneligibleReason(StrEnum):
    NOT_PASSED = "not_passed"
    NO_PRIMARY_MEASUREMENT = "no_primary_measurement"
    IMPLAUSIBLE_VALUE = "implausible_value"
    RETRACTED = "retracted"
    SUPERSEDED = "superseded"


@dataclass(frozen=True)
class Retraction:
    at: datetime
    reason: str
    actor: str | None = None


@dataclass(frozen=True)
class Supersession:
    at: datetime
    reason: str
    by: str
    actor: str | None = None


@dataclass(frozen=True)
class Rerun:
    run: str
    holder: str
    at: datetime


@dataclass(frozen=True)
class Reign:
    """The time for which a run was its group's record."""

    until: datetime = END_OF_TIME
    previous: str | None = None


def score_of(value: float, unit: str) -> float:
    """A value turned so that lower always wins. Turning a score gives the value back."""
    return float(value if direction_of(unit) is Direction.LOWER_IS_BETTER else -value)


@dataclass(frozen=True, kw_only=True)
class Run(Stored[BenchmarkRun]):
    kinds = (BenchmarkRun,)

    group: str
    workload: str
    protocol: str
    environment: str
    implementation: str
    status: RunStatus
    observed_at: datetime
    primary: Measurement | None = None
    native: bool
    has_artifacts: bool
    undated: bool
    external_id: str | None = None
    source: str | None = None

    published_at: datetime = field(default_factory=now)
    upstream_id: str | None = None
    retraction: Retraction | None = None
    supersession: Supersession | None = None
    reruns: tuple[Rerun, ...] = ()

    # Copied from the manifests that it names, as they arrive, so that filters need no join.
    gpu: str | None = None
    operation: str | None = None
    project: str | None = None
    source_available: bool = False
    license: str | None = None

    evidence: EvidenceLevel = EvidenceLevel.REPORTED
    reign: Reign | None = None
    tally: Tally = field(default_factory=Tally)
    version: int = 0  # of its group, when the run joined it

    @classmethod
    def derive(cls, manifest: BenchmarkRun) -> dict[str, Any]:
        spec = manifest.spec
        primary = primary_measurement(spec)
        return {
            "group": digests.group_id(
                spec.workload_digest,
                spec.protocol_digest,
                spec.environment_digest,
                primary.key if primary else NO_METRIC,
            ),
            "workload": spec.workload_digest,
            "protocol": spec.protocol_digest,
            "environment": spec.environment_digest,
            "implementation": spec.implementation_digest,
            "status": spec.status,
            "observed_at": parse_instant(spec.observed_at),
            "primary": primary,
            "native": spec.source_native is not None,
            "has_artifacts": bool(spec.artifacts()),
            "undated": (manifest.metadata.labels or {}).get("observed_at") == UNDATED,
            "external_id": origins.external_id(spec.source_native),
            "source": spec.source_native.source if spec.source_native else None,
        }

    def with_implementation(self, implementation: Implementation) -> Self:
        return replace(
            self,
            project=implementation.project,
            source_available=implementation.source_available,
            license=implementation.license,
        )

    @cached_property
    def ineligible_reasons(self) -> list[IneligibleReason]:
        found = {
            IneligibleReason.NOT_PASSED: self.status is not RunStatus.PASSED,
            IneligibleReason.NO_PRIMARY_MEASUREMENT: self.primary is None,
            IneligibleReason.IMPLAUSIBLE_VALUE: self.primary and not self.primary.plausible,
            IneligibleReason.RETRACTED: self.retraction,
            IneligibleReason.SUPERSEDED: self.supersession,
        }
        return [reason for reason, applies in found.items() if applies]

    @property
    def eligible(self) -> bool:
        return not self.ineligible_reasons

    @property
    def withdrawn(self) -> bool:
        return bool(self.retraction or self.supersession)

    @cached_property
    def score(self) -> float:
        return score_of(self.primary.value, self.primary.unit) if self.primary else math.inf

    @cached_property
    def order(self) -> str:
        """Sorts the runs of one rank: stronger evidence, newer observation, digest."""
        age = (END_OF_TIME - self.observed_at) // timedelta(milliseconds=1)
        return f"{9 - self.evidence}{age:013x}{self.id.removeprefix(digests.PREFIX)}"

    @property
    def entrant(self) -> str:
        """Whom it competes for. Without a project, an implementation stands for itself."""
        return self.project or self.implementation


@dataclass(frozen=True, kw_only=True)
class Group:
    id: str
    workload: str
    protocol: str
    environment: str
    metric_key: str
    gpu: str

    # Known once the workload's manifest is.
    operation: str | None = None
    comparison_key: str | None = None
    axes: dict[str, list[int]] = field(default_factory=dict)

    native: bool = False
    run_count: int = 0  # neither retracted nor superseded
    ranked_count: int = 0
    leader: str | None = None
    version: int = 0  # raised by every write to the group

    @classmethod
    def around(cls, run: Run) -> Self:
        """The group that a run belongs to, while it is still empty."""
        return cls(
            id=run.group,
            workload=run.workload,
            protocol=run.protocol,
            environment=run.environment,
            metric_key=run.primary.key if run.primary else NO_METRIC,
            gpu=run.gpu or "",
        )

    def with_workload(self, workload: Workload) -> Self:
        key = digests.comparison_key(
            operation=workload.operation,
            workload=self.workload,
            protocol=self.protocol,
            environment=self.environment,
            correctness=workload.correctness_key,
            metric_key=self.metric_key,
        )
        return replace(
            self, operation=workload.operation, comparison_key=key, axes=workload.axis_values
        )

    def _metric_part(self, index: int) -> str | None:
        return None if self.metric_key == NO_METRIC else self.metric_key.split(":")[index]

    @property
    def metric(self) -> str | None:
        return self._metric_part(0)

    @property
    def statistic(self) -> str | None:
        return self._metric_part(1)

    @property
    def unit(self) -> str | None:
        return self._metric_part(2)
