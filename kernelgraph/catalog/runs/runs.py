"""A run as it is stored, and the events of its life."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import Annotated, Any, Self

from kernelgraph.catalog.access.viewers import Viewer, holder_key
from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.documents import ManifestDocument, stored_as
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.garbage import cached_property
from kernelgraph.catalog.common.times import END_OF_TIME, now, parse_instant
from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.history.series import leg_id
from kernelgraph.catalog.review.attestations import Tally
from kernelgraph.catalog.review.moderation import (
    ModerationAct,
    ModerationAction,
    Retraction,
    Supersession,
    in_order,
)
from kernelgraph.catalog.runs import names, sources
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests import BenchmarkRun, RunStatus
from kernelgraph.catalog.runs.measurements import (
    NO_METRIC,
    ByStatistic,
    Measurement,
    by_statistic,
    primary_with_label,
)
from kernelgraph.catalog.runs.workloads import Workload

# A run's `observed_at` label has this value where its file gave no time.
UNDATED = "time of first import"
# A trace's workloads may share a group though they read other files. These labels tell them apart.
WORKLOAD_UUID, INPUT_FILES = "workload_uuid", "input_files"
# A held token's run has these in place of what its manifest says of a source.
NO_SOURCE: dict[str, Any] = {"native": False, "source": None, "external_id": None}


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
    OLDER_COMMIT = "older_commit"
    OTHER_BRANCH = "other_branch"
    PROJECT_SUSPENDED = "project_suspended"


@dataclass(frozen=True)
class Rerun:
    run: str
    holder: str
    at: datetime


@dataclass(frozen=True)
class RecordSpan:
    """How long a run was its group's record, and which run it beat."""

    until: datetime = END_OF_TIME
    previous: str | None = None


def unconfirmed_level(source_available: bool, has_artifacts: bool) -> EvidenceLevel:
    """The evidence level of a run that no rerun has confirmed."""
    reproducible = source_available and has_artifacts
    return EvidenceLevel.REPRODUCIBLE if reproducible else EvidenceLevel.REPORTED


@dataclass(frozen=True, kw_only=True)
class Run(ManifestDocument[BenchmarkRun]):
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
    published_by: str | None = None  # a name that may be shown
    publisher: str | None = None  # the `holder_key` of whoever published it
    import_id: str | None = None  # the import that created it
    upstream_id: str | None = None
    retraction: Retraction | None = None
    supersession: Supersession | None = None
    # A withdrawal from an export or from storage format 1 is not here, so read `history`.
    moderation: tuple[ModerationAct, ...] = ()
    reruns: tuple[Rerun, ...] = ()
    commit: Commit | None = None

    # These are copied from the manifests that the run names, so that filters need no join.
    gpu: str | None = None
    operation: str | None = None
    project: str | None = None
    source_available: bool = False
    license: str | None = None
    series_name: str | None = None  # Only a run with a commit has one.
    suspended: bool | None = None  # It is true while its project is, and is otherwise absent.

    # It is in a series, which does not stand by it. See `Series.standing`.
    is_history: bool = False
    evidence: EvidenceLevel = EvidenceLevel.REPORTED
    record_span: Annotated[RecordSpan | None, stored_as("reign")] = None
    tally: Tally = field(default_factory=Tally)
    version: int = 0  # the version that its group had when the run joined it, or was reinstated

    @classmethod
    def derive(cls, manifest: BenchmarkRun) -> dict[str, Any]:
        spec = manifest.spec
        primary = primary_with_label(manifest)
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
            "external_id": sources.external_id(spec.source_native),
            "source": spec.source_native.source if spec.source_native else None,
        }

    def as_published_by(self, viewer: Viewer) -> Self:
        return replace(self, published_by=viewer.public_name, publisher=holder_key(viewer.id))

    def as_provisional(self, project: str | None) -> Self:
        """The run as a held token publishes it: for its own project, and from no source."""
        return replace(self, provisional=True, project=project, **NO_SOURCE)

    def joined_with(
        self,
        environment: Environment,
        workload: Workload | None,
        implementation: Implementation | None,
        version: int,
    ) -> Self:
        """A new run, with all that it copies from the documents that it names."""
        copied = self._copied_from(implementation)
        return replace(
            self,
            gpu=environment.gpu,
            operation=workload.operation if workload else None,
            evidence=unconfirmed_level(copied["source_available"], self.has_artifacts),
            version=version,
            **copied,
        )

    def with_implementation(self, implementation: Implementation) -> Self:
        return replace(self, **self._copied_from(implementation))

    def _copied_from(self, code: Implementation | None) -> dict[str, Any]:
        project = code.project if code else None
        return {
            # A held token's run never counts for another project, whoever gets its implementation.
            "project": self.project if self.provisional else project,
            "source_available": bool(code and code.source_available),
            "license": code.license if code else None,
            "series_name": self.name_in_series(code) if self.commit and code else None,
        }

    def name_in_series(self, implementation: Implementation) -> str:
        name = names.implementation_name(implementation)
        labels = self.json()["metadata"].get("labels", {})
        has_own_inputs = labels.keys() >= {WORKLOAD_UUID, INPUT_FILES}
        return f"{name} · {labels[WORKLOAD_UUID]}" if has_own_inputs else name

    @property
    def withdrawals(self) -> list[Retraction | Supersession]:
        return [each for each in (self.retraction, self.supersession) if each]

    @property
    def history(self) -> tuple[ModerationAct, ...]:
        """Each retraction, supersession and reinstatement, oldest first."""
        return in_order([*self.moderation, *(each.act for each in self.withdrawals)])

    def next_act_at(self, clock: datetime) -> datetime:
        """The acts on a run are told apart by their times, so each is later than the one before."""
        return max([clock, *(act.at + timedelta(milliseconds=1) for act in self.history)])

    def reinstated_since(self, at: datetime) -> bool:
        reinstated = ModerationAction.REINSTATED
        return any(act.action is reinstated and act.at > at for act in self.moderation)

    def with_acts(self, acts: Iterable[ModerationAct]) -> Self:
        """Adds to its history. A reinstatement ends the withdrawals that came before it."""
        run = replace(self, moderation=in_order([*self.history, *acts]))
        if run.retraction and run.reinstated_since(run.retraction.at):
            run = replace(run, retraction=None)
        if run.supersession and run.reinstated_since(run.supersession.at):
            run = replace(run, supersession=None)
        return run

    @cached_property
    def faults(self) -> list[IneligibleReason]:
        """Why it could have no rank at any commit."""
        found = {
            IneligibleReason.NOT_PASSED: self.status is not RunStatus.PASSED,
            IneligibleReason.NO_PRIMARY_MEASUREMENT: self.primary is None,
            IneligibleReason.IMPLAUSIBLE_VALUE: self.primary and not self.primary.plausible,
            IneligibleReason.RETRACTED: self.retraction,
            IneligibleReason.SUPERSEDED: self.supersession,
            IneligibleReason.PROJECT_SUSPENDED: self.suspended,
        }
        return [reason for reason, applies in found.items() if applies]

    def ineligible_reasons(self, main_branch: str | None) -> list[IneligibleReason]:
        if self.faults or not self.is_history:
            return self.faults
        is_on_main = main_branch in self.branches
        return [IneligibleReason.OLDER_COMMIT if is_on_main else IneligibleReason.OTHER_BRANCH]

    @property
    def eligible(self) -> bool:
        return not (self.faults or self.is_history)

    @property
    def has_result(self) -> bool:
        """Whether series and the check count it. They count a size of 0, which has no rank."""
        only_zero = self.faults == [IneligibleReason.IMPLAUSIBLE_VALUE]
        return not self.faults or bool(only_zero and self.primary and self.primary.is_result)

    @property
    def withdrawn(self) -> bool:
        return bool(self.retraction or self.supersession)

    @cached_property
    def figures(self) -> ByStatistic:
        return by_statistic(self.shown.spec)

    @cached_property
    def score(self) -> float:
        return self.primary.direction.score(self.primary.value) if self.primary else math.inf

    @property
    def counts_from(self) -> datetime:
        """Its time among records, ties and the newest runs.

        Nobody vouches for a held token's date, and no run was measured after it was published.
        """
        return self.published_at if self.provisional else min(self.observed_at, self.published_at)

    @cached_property
    def order(self) -> str:
        """Sorts the runs of one rank: stronger evidence, newer run, digest."""
        age = (END_OF_TIME - self.counts_from) // timedelta(milliseconds=1)
        return f"{9 - self.evidence}{age:013x}{self.id.removeprefix(digests.PREFIX)}"

    @cached_property
    def position(self) -> str | None:
        """Sorts the runs of a series by their commits."""
        return self.commit.position(self.observed_at) if self.commit else None

    @property
    def sha(self) -> str | None:
        return self.commit.sha if self.commit else None

    @property
    def branches(self) -> tuple[str, ...]:
        return self.commit.branches if self.commit else ()

    @cached_property
    def legs(self) -> dict[str, str]:
        """The id of its leg in each series that it is in, with that series' branch."""
        if not (self.project and self.series_name and self.has_result):
            return {}
        named = (self.project, self.series_name)
        return {leg_id(*named, branch, self.group): branch for branch in self.branches}

    def placed(self, standing: Mapping[str, str | None]) -> Self:
        """`standing` has the commit by which each of its legs stands, or None."""
        is_history = bool(self.legs) and all(standing[leg] != self.sha for leg in self.legs)
        return self if is_history == self.is_history else replace(self, is_history=is_history)

    @property
    def entrant(self) -> str:
        """Whom it competes for. Without a project, an implementation stands for itself."""
        return self.project or self.implementation


# A change to any field but these makes a board stale, so a new field is safe without a word here.
OFF_THE_BOARD = frozenset(
    {"manifest_json", "operation", "upstream_id", "published_by", "publisher", "moderation"}
    | {"reruns", "record_span", "tally", "version", "import_id"}
)
# This gives all of a run that a board may depend on.
standing_of = attrgetter(*(each.name for each in fields(Run) if each.name not in OFF_THE_BOARD))


@dataclass(frozen=True, kw_only=True)
class RunPublished(Event, kind="run_published"):
    run: About


@dataclass(frozen=True, kw_only=True)
class RunRetracted(Event, kind="run_retracted"):
    run: About
    reason: str


@dataclass(frozen=True, kw_only=True)
class RunSuperseded(Event, kind="run_superseded"):
    run: About
    by: Annotated[str, stored_as("run")]
    reason: str


@dataclass(frozen=True, kw_only=True)
class RunReinstated(Event, kind="run_reinstated"):
    run: About
    reason: str


@dataclass(frozen=True, kw_only=True)
class RerunRecorded(Event, kind="rerun_recorded"):
    run: About
    rerun: Annotated[str, stored_as("run")]
