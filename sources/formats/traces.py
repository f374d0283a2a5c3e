"""FlashInfer-Bench and SOL-ExecBench traces: a run is an evaluation, failed ones too."""

import math
from collections.abc import Iterator
from typing import Any

from catalog.batch import Item, Place
from catalog.errors import Invalid, quoted
from catalog.manifests import RunStatus
from catalog.names import slugify
from catalog.origins import FLASHINFER_BENCH, SOL_EXECBENCH
from catalog.records import Environment, Operation, Protocol, Workload
from catalog.validation import validated
from sources import building, hardware, shapes
from sources.files import File, lowered
from sources.formats.sol_leaderboard import COMPARATOR
from sources.parameters import Parameters, token
from sources.reading import FlagsNeeded, Format, Found, Note, Reading, each_record
from sources.rows import Instant, Number, Row, Text, Time

_STATUSES = {status.name: status for status in RunStatus} | {
    "REWARD_HACK": RunStatus.SUSPECTED_REWARD_HACK
}


class _Input(Row):
    type: str
    value: Any = None


class _Tolerance(Row):
    max_atol: Number | None = None
    max_rtol: Number | None = None
    required_matched_ratio: Number | None = None


class _Workload(Row):
    axes: dict[str, Any]
    inputs: dict[str, _Input] = {}
    tolerance: _Tolerance | None = None


class _Environment(Row):
    hardware: Text | None = None
    libs: dict[str, str | None] = {}


class _Correctness(Row):
    max_absolute_error: float | None = None
    max_relative_error: float | None = None
    has_nan: bool | None = None


class _Performance(Row):
    latency_ms: Time
    reference_latency_ms: Time | None = None
    speedup_factor: Number | None = None


class _Evaluation(Row):
    status: str
    environment: _Environment = _Environment()
    timestamp: Instant | None = None
    correctness: _Correctness | None = None
    performance: _Performance | None = None


class _Trace(Row):
    definition: Text | None = None
    solution: Text | None = None
    workload: _Workload
    evaluation: _Evaluation | None = None


def _operation(place: Place, name: str | None, reading: Reading) -> tuple[Operation, list[Note]]:
    if name is None:
        if reading.hints.operation:
            return building.hinted_operation(reading, reading.hints.operation), []
        name = reading.definition_beside(place.file)
        if name is None:
            meaning = "the operation of these workloads. Or import their definition with them"
            raise FlagsNeeded({"--operation SLUG": meaning})
    if name in reading.definitions:
        return reading.definitions[name], []
    return building.catalog_operation(reading, name, slugify(name))


def _workload(reading: Reading, operation: Operation, stated: _Workload) -> Workload:
    signature = operation.manifest.spec
    inputs = {token(name): given for name, given in stated.inputs.items()}
    values = {name: given.value for name, given in inputs.items() if given.type.lower() == "scalar"}
    parameters = Parameters.of(stated.axes)
    tensors = shapes.input_tensors(signature, parameters.axes)
    for name in tensors.keys() & inputs.keys():
        tensors[name]["data"] = {"generator": token(inputs[name].type)}
    dtypes = {each.name: each.scalar.dtype for each in signature.inputs if each.scalar}
    for name, value in values.items():
        scalar = Parameters.of({name: int(value) if isinstance(value, bool) else value})
        parameters.labels |= scalar.labels
        parameters.scalars |= scalar.scalars
        if name in scalar.axes:
            parameters.scalars[name] = {"dtype": "int64", "value": scalar.axes[name]}
        if name in dtypes and name in parameters.scalars and name not in scalar.labels:
            parameters.scalars[name]["dtype"] = dtypes[name]
    tolerance = stated.tolerance or _Tolerance()
    correctness = {
        "comparator": COMPARATOR,
        "maxAbsoluteError": tolerance.max_atol,
        "maxRelativeError": tolerance.max_rtol,
        "requiredMatchedRatio": tolerance.required_matched_ratio,
    }
    return building.case(reading, operation, parameters, correctness, tensors)


def _protocol(reading: Reading, *, is_sol: bool) -> Protocol:
    name, repository = "flashinfer-bench", "https://github.com/flashinfer-ai/flashinfer-bench"
    spec = {
        "harness": {"name": "sol-execbench"}
        if is_sol
        else {"name": name, "repository": repository},
        "measurement": {"timer": "harness_reported", "primaryStatistic": "mean"},
        "correctness": {
            "reference": "definition reference implementation",
            "comparator": COMPARATOR if is_sol else "flashinfer_bench_eval",
        },
        "comparability": {"family": "sol_execbench_trace" if is_sol else "flashinfer_bench_trace"},
    }
    title = f"{(SOL_EXECBENCH if is_sol else FLASHINFER_BENCH).name} trace"
    return building.protocol(reading, title, spec)


def _environment(reading: Reading, gpu: str, libs: dict[str, str | None]) -> Environment:
    versions = {token(name): version for name, version in libs.items() if version}
    torch, cuda = versions.pop("torch", None), versions.pop("cuda", None)
    software = {
        "framework": {"name": "pytorch", "version": torch} if torch else None,
        "cudaToolkit": cuda,
        "libraries": versions or None,
    }
    return building.environment(reading, hardware.as_reported(gpu), software)


def _findings(evaluation: _Evaluation, source: str, benchmark: str) -> dict[str, Any]:
    spec: dict[str, Any] = {"sourceNative": {"source": source, "benchmark": benchmark}}
    if performance := evaluation.performance:
        spec |= building.measured(performance.latency_ms, "ms", "mean")
        spec["sourceNative"]["metrics"] = performance.model_dump(exclude_none=True)
    if found := evaluation.correctness:
        errors = {
            "maximumAbsoluteError": found.max_absolute_error,
            "maximumRelativeError": found.max_relative_error,
        }
        # A failed run's error may be infinite, which JSON cannot hold.
        finite = {name: e for name, e in errors.items() if e is not None and math.isfinite(e)}
        spec["correctness"] = {"comparator": COMPARATOR, **finite}
    return spec


def _trace(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    is_bare_workload = "axes" in lowered(data)
    trace = validated(_Trace, {"workload": data} if is_bare_workload else data)
    operation, notes = _operation(place, trace.definition, reading)
    workload = _workload(reading, operation, trace.workload)
    yield from notes
    if (evaluation := trace.evaluation) is None:
        yield from (Item(place, operation), Item(place, workload))
        return
    status = _STATUSES.get(evaluation.status.upper())
    if status is None:
        raise Invalid(f"evaluation.status: {quoted(evaluation.status)} is not a known status")
    if status is RunStatus.PASSED and evaluation.performance is None:
        raise Invalid("evaluation.performance: an evaluation that passed needs it")
    gpu = evaluation.environment.hardware or reading.hints.gpu
    solution = trace.solution or reading.hints.implementation
    if not gpu or not solution:
        needed = {} if gpu else {"--gpu NAME": "the GPU"}
        raise FlagsNeeded(needed | ({} if solution else {"--implementation NAME": "the solution"}))
    # Only SOL-ExecBench writes these two fields.
    checked = evaluation.correctness or _Correctness()
    is_sol = trace.workload.tolerance is not None or checked.has_nan is not None
    source = SOL_EXECBENCH if is_sol else FLASHINFER_BENCH
    yield from building.Result(
        operation=operation,
        workload=workload,
        protocol=_protocol(reading, is_sol=is_sol),
        environment=_environment(reading, gpu, evaluation.environment.libs),
        entrant=building.named_implementation(reading, solution, operation),
        status=status,
        observed_at=evaluation.timestamp,
        spec=_findings(evaluation, source.id, trace.definition or operation.slug),
    ).found(place, reading)


def _recognises(file: File) -> bool:
    return file.has_keys("definition", "workload") or file.has_keys("axes", "inputs")


FORMAT = Format(
    "trace",
    "traces or workloads of FlashInfer-Bench or SOL-ExecBench",
    _recognises,
    lambda file, reading: each_record(file.records(), _trace, reading),
)
