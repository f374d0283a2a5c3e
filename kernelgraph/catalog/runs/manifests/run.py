"""BenchmarkRun: one measurement of one implementation."""

import re
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.runs.manifests.base import (
    Artifact,
    ByToken,
    Commit,
    Digest,
    Duration,
    ListOf,
    Manifest,
    Model,
    NonNegative,
    Number,
    PositiveCount,
    Ratio,
    Slug,
    Text200,
    Text500,
    Text2000,
    Token,
)
from kernelgraph.catalog.runs.manifests.limited import AtMost

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?Z", re.ASCII)


class RunStatus(StrEnum):
    PASSED = "passed"
    INCORRECT_SHAPE = "incorrect_shape"
    INCORRECT_DTYPE = "incorrect_dtype"
    INCORRECT_NUMERICAL = "incorrect_numerical"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIMEOUT = "timeout"
    RESOURCE_EXCEEDED = "resource_exceeded"
    INVALID_REFERENCE = "invalid_reference"
    POLICY_VIOLATION = "policy_violation"
    SUSPECTED_REWARD_HACK = "suspected_reward_hack"
    INCOMPLETE_EVIDENCE = "incomplete_evidence"
    REVOKED = "revoked"


def _timestamp(text: str) -> str:
    """Checks a time but keeps its text, because reformatting it would change the digest."""
    if not _TIMESTAMP.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not a UTC time such as 2026-08-01T12:00:00Z")
    try:
        parse_instant(text)
    except Invalid as error:
        raise ValueError(str(error)) from None
    return text


def _interval(ends: list[int]) -> list[int]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("must be two durations, the lower one first")
    return ends


class Correctness(Model):
    comparator: Token
    maximum_absolute_error: NonNegative | None = None
    maximum_relative_error: NonNegative | None = None
    matched_ratio: Ratio | None = None


class Latency(Model):
    median: Duration | None = None
    mean: Duration | None = None
    p05: Duration | None = None
    p95: Duration | None = None
    minimum: Duration | None = None
    maximum: Duration | None = None
    mad: Duration | None = None
    confidence95: Annotated[ListOf[Duration], AfterValidator(_interval)] | None = None


class Timing(Model):
    primary_statistic: Token
    samples: PositiveCount | None = None
    latency_ns: Latency
    raw_samples: Artifact | None = None


class ReportedMeasurement(Model):
    metric: Token
    unit: Token
    statistic: Token
    value: Number
    sample_count: PositiveCount | None = None


class SourceNative(Model):
    source: Slug
    benchmark: Text200 | None = None
    external_id: Text500 | None = None
    metrics: ByToken[Number] | None = None


class HarnessRevision(Model):
    repository: Text2000
    commit: Commit


class Evidence(Model):
    logs: Artifact | None = None
    raw_samples: Artifact | None = None
    harness: HarnessRevision | None = None


class RunSpec(Model):
    implementation_digest: Digest
    workload_digest: Digest
    protocol_digest: Digest
    environment_digest: Digest
    status: Annotated[RunStatus, Field(strict=False)]
    correctness: Correctness | None = None
    timing: Timing | None = None
    measurements: ListOf[ReportedMeasurement] | None = None
    source_native: SourceNative | None = None
    evidence: Evidence | None = None
    observed_at: Annotated[str, AfterValidator(_timestamp), AtMost(LONGEST_NAME)]

    def artifacts(self) -> list[tuple[str, Artifact]]:
        """Its logs and raw samples, each with its role."""
        stated = [
            ("logs", self.evidence and self.evidence.logs),
            ("raw_samples", self.evidence and self.evidence.raw_samples),
            ("raw_samples", self.timing and self.timing.raw_samples),
        ]
        return list(dict.fromkeys((role, found) for role, found in stated if found))


class BenchmarkRun(Manifest):
    kind: Literal["BenchmarkRun"]
    spec: RunSpec
