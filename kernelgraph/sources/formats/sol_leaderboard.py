"""A reply of the SOL-ExecBench leaderboard: a run is a submission, on its kernel's suite."""

from collections.abc import Iterator

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.base import Author
from kernelgraph.catalog.runs.manifests.environment import Hardware
from kernelgraph.catalog.runs.manifests.protocol import (
    Comparability,
    CorrectnessCheck,
    Harness,
    Method,
    ProtocolSpec,
)
from kernelgraph.catalog.runs.manifests.run import SourceNative
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.sources import SOL_COMPARATOR, SOL_EXECBENCH
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.results import Measured, Result, measured
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.rows import Instant, Number, Row, Text, Time, Whole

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


def _protocol(version: str | None) -> Protocol:
    # Do not reword this. It is part of a digest, which must match that of the catalog's protocol.
    spec = ProtocolSpec(
        harness=Harness(name="SOL-ExecBench evaluation stack", version=version),
        measurement=Method(timer="harness_reported", primary_statistic="mean"),
        correctness=CorrectnessCheck(
            reference="definition reference implementation", comparator=SOL_COMPARATOR
        ),
        comparability=Comparability(
            family="sol_execbench_leaderboard",
            notes="Suite-mean latency and SOL-Score as published by the SOL-ExecBench "
            "leaderboard. Comparable only within one definition, GPU type, and evaluation stack "
            "version.",
        ),
    )
    return builders.protocol(f"SOL-ExecBench leaderboard {version or ''}".strip(), spec)


def _entrant(row: _Submission, operation: Operation, gpu: Hardware) -> builders.Entrant:
    return builders.entrant(
        builders.project(row.username, f"sol-user-{slugify(row.username)}"),
        builders.metadata(
            f"{row.username} · {row.kernel_name}",
            name=f"sol-submission-{row.id}",
            authors=[Author(name=row.username[:200])],
        ),
        builders.submission_spec(operation, row.id, gpu, builders.UNKNOWN),
    )


def _submission(place: Place, data: object, reading: Reading) -> Iterator[Found]:
    row = validated(_Submission, data)
    if row.status.upper() in _UNFINISHED:
        yield Skipped("submissions that have not finished")
        return
    if row.latency_ms is None and row.outcome is RunStatus.PASSED:
        raise Invalid("latency_ms: a correct submission needs one", field=["latency_ms"])
    if not (gpu_name := row.gpu_type or reading.hints.gpu):
        raise Unclear(WHICH_GPU)
    version = row.evaluation_stack_version
    environment = environments.named(reading, gpu_name, {"evaluation_stack": version})
    operation, notes = builders.catalog_operation(
        reading, row.kernel_name, slugify(row.kernel_name)
    )
    yield from notes
    suite, _ = builders.suite(reading, operation, "latency", SOL_COMPARATOR)
    yield from Result(
        operation=operation,
        workload=suite,
        protocol=_protocol(version),
        environment=environment,
        entrant=_entrant(row, operation, environment.manifest.spec.hardware),
        status=row.outcome,
        observed_at=row.finished_at or row.submitted_at,
        measured=Measured() if row.latency_ms is None else measured(row.latency_ms, "ms", "mean"),
        source_native=SourceNative(
            source=SOL_EXECBENCH.id,
            benchmark=row.kernel_name,
            external_id=str(row.id),
            metrics=row.model_dump(include=_METRICS, exclude_none=True) or None,
        ),
        name=f"sol-submission-{row.id}",
        title=f"{row.username} · {row.kernel_name} · {gpu_name}",
        description=row.disqualification_reason,
        labels={"worker": row.worker_id},
    ).documents(place, reading)


def _recognises(file: File) -> bool:
    return any(row.keys() >= {"kernel_name", "username"} for row in file.first_entries(*_ENVELOPE))


FORMAT = Format(
    "sol-leaderboard",
    "a reply of the SOL-ExecBench leaderboard",
    _recognises,
    lambda file, reading: each_entry(file.entries(*_ENVELOPE), _submission, reading),
    takes=(),
)
