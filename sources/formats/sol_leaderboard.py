"""A reply of the SOL-ExecBench leaderboard: a run is a submission, on its kernel's suite."""

from collections.abc import Iterator
from typing import Any

from catalog.batch import Place
from catalog.errors import Invalid
from catalog.manifests import RunStatus
from catalog.names import slugify
from catalog.origins import SOL_EXECBENCH
from catalog.records import Implementation, Operation, Protocol
from catalog.validation import validated
from sources import building, hardware
from sources.files import File
from sources.reading import FlagsNeeded, Format, Found, Reading, Skipped, each_record
from sources.rows import Instant, Number, Row, Text, Time, Whole

COMPARATOR = "sol_execbench_eval"
_ENVELOPE = ("data", "submissions")
_METRICS = {"sol_score", "latency_ms", "avg_speedup", "fast_1_count", "fast_1_total"}
_UNFINISHED = ("PENDING", "QUEUED", "RUNNING", "CANCELLED", "CANCELED")


class _Submission(Row):
    id: Whole
    username: Text
    kernel_name: Text
    status: str = "COMPLETED"
    is_correct: bool | None = None
    is_disqualified: bool = False
    disqualification_reason: str | None = None
    latency_ms: Time | None = None
    sol_score: Number | None = None
    avg_speedup: Number | None = None
    fast_1_count: Number | None = None
    fast_1_total: Number | None = None
    gpu_type: Text | None = None
    worker_id: str | None = None
    evaluation_stack_version: str | None = None
    submitted_at: Instant | None = None
    finished_at: Instant | None = None

    @property
    def outcome(self) -> RunStatus:
        if self.is_disqualified:
            return RunStatus.POLICY_VIOLATION
        if self.status.upper() != "COMPLETED":
            return RunStatus.TIMEOUT if "TIME" in self.status.upper() else RunStatus.RUNTIME_ERROR
        if self.is_correct is None:
            return RunStatus.INCOMPLETE_EVIDENCE
        return RunStatus.PASSED if self.is_correct else RunStatus.INCORRECT_NUMERICAL


def _protocol(reading: Reading, version: str | None) -> Protocol:
    # Every word here is part of the digest, and so of the group that the catalog's runs are in.
    spec = {
        "harness": {"name": "SOL-ExecBench evaluation stack", "version": version},
        "measurement": {"timer": "harness_reported", "primaryStatistic": "mean"},
        "correctness": {
            "reference": "definition reference implementation",
            "comparator": COMPARATOR,
        },
        "comparability": {
            "family": "sol_execbench_leaderboard",
            "notes": "Suite-mean latency and SOL-Score as published by the SOL-ExecBench "
            "leaderboard. Comparable only within one definition, GPU type, and evaluation stack "
            "version.",
        },
    }
    return building.protocol(reading, f"SOL-ExecBench leaderboard {version or ''}".strip(), spec)


def _entrant(
    reading: Reading, row: _Submission, operation: Operation, gpu: dict[str, str]
) -> building.Entrant:
    owner = building.project(reading, row.username, f"sol-user-{slugify(row.username)}")
    spec = building.submission_spec(operation, row.id, gpu)
    built = building.manifest(
        "ImplementationRevision",
        f"{row.username} · {row.kernel_name}",
        spec | {"callable": {"language": building.UNKNOWN}},
        name=f"sol-submission-{row.id}",
        authors=[{"name": row.username[:200]}],
    )
    return Implementation.parse(built, project=owner.id), owner


def _submission(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    row = validated(_Submission, data)
    if row.status.upper() in _UNFINISHED:
        yield Skipped("submissions that have not finished")
        return
    if row.latency_ms is None and row.outcome is RunStatus.PASSED:
        raise Invalid("latency_ms: a correct submission needs one", field=["latency_ms"])
    if not (gpu_name := row.gpu_type or reading.hints.gpu):
        raise FlagsNeeded({"--gpu NAME": "the GPU, since a submission has no gpu_type"})
    gpu, version = hardware.named(gpu_name), row.evaluation_stack_version
    operation, notes = building.catalog_operation(
        reading, row.kernel_name, slugify(row.kernel_name)
    )
    yield from notes
    native = {
        "source": SOL_EXECBENCH.id,
        "benchmark": row.kernel_name,
        "externalId": str(row.id),
        "metrics": row.model_dump(include=_METRICS, exclude_none=True) or None,
    }
    timing = {} if row.latency_ms is None else building.measured(row.latency_ms, "ms", "mean")
    software = {"libraries": {"evaluation_stack": version}} if version else None
    yield from building.Result(
        operation=operation,
        workload=building.suite(reading, operation, "latency", COMPARATOR),
        protocol=_protocol(reading, version),
        environment=building.environment(reading, gpu, software),
        entrant=_entrant(reading, row, operation, gpu),
        status=row.outcome,
        observed_at=row.finished_at or row.submitted_at,
        spec={**timing, "sourceNative": native},
        metadata={
            "name": f"sol-submission-{row.id}",
            "title": f"{row.username} · {row.kernel_name} · {gpu_name}",
            "description": (row.disqualification_reason or "")[:2000] or None,
            "labels": {"worker": row.worker_id},
        },
    ).found(place, reading)


def _recognises(file: File) -> bool:
    return any(row.keys() >= {"kernel_name", "username"} for row in file.first_records(*_ENVELOPE))


FORMAT = Format(
    "sol-leaderboard",
    "a reply of the SOL-ExecBench leaderboard",
    _recognises,
    lambda file, reading: each_record(file.records(*_ENVELOPE), _submission, reading),
)
