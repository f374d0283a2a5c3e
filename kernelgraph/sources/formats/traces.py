"""FlashInfer-Bench and SOL-ExecBench traces: each evaluation is a run, even a failed one."""

import math
import re
from collections.abc import Iterator
from functools import partial

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Item, Note, Place
from kernelgraph.catalog.publishing.questions import WHICH_GPU, Question
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import (
    Comparability,
    CorrectnessCheck,
    Harness,
    Method,
    ProtocolSpec,
)
from kernelgraph.catalog.runs.manifests.run import Correctness, SourceNative
from kernelgraph.catalog.runs.manifests.workload import Scalar, TensorData, Tolerance
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import INPUT_FILES, WORKLOAD_UUID
from kernelgraph.catalog.runs.sources import FLASHINFER_BENCH, SOL_COMPARATOR, SOL_EXECBENCH
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building import builders, environments, shapes
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, measured
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.rows import Instant, Number, Row, Text, Time

# These are labels of a run, and so are outside its digest.
_STATUSES = {status.name: status for status in RunStatus} | {
    "REWARD_HACK": RunStatus.SUSPECTED_REWARD_HACK
}


class _Input(Row):
    type: str
    value: object = None
    path: str | None = None
    tensor_key: str | None = None


class _Tolerance(Row):
    max_atol: Number | None = None
    max_rtol: Number | None = None
    required_matched_ratio: Number | None = None


class _Workload(Row):
    axes: dict[str, object]
    inputs: dict[str, _Input] = {}
    tolerance: _Tolerance | None = None
    uuid: str | None = None

    @property
    def files(self) -> set[tuple[str, str | None]]:
        return {(each.path, each.tensor_key) for each in self.inputs.values() if each.path}

    @property
    def labels(self) -> dict[str, str | None]:
        paths = ", ".join(sorted({path for path, _ in self.files}))
        return {WORKLOAD_UUID: cut(self.uuid or None), INPUT_FILES: cut(paths or None)}


class _Environment(Row):
    hardware: Text | None = None
    device: Text | None = None  # the older name of hardware
    libs: dict[str, str | None] = {}

    @property
    def gpu(self) -> str | None:
        """A device such as `cuda:0` does not say which GPU it is."""
        is_slot = re.fullmatch(r"(cuda:?)?[0-9]*", self.device or "", re.IGNORECASE)
        return self.hardware or (None if is_slot else self.device)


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
            return builders.hinted_operation(reading, reading.hints.operation), []
        name = reading.definition_beside(place.file)
        if name is None:
            text = "Which operation are these workloads of? Or import their definition with them."
            raise Unclear(Question("--operation", text))
    if defined := reading.definition(place.file, name):
        return defined, []
    return builders.catalog_operation(reading, name, slugify(name))


def _workload(operation: Operation, stated: _Workload) -> Workload:
    signature = operation.manifest.spec
    inputs = {token(name): given for name, given in stated.inputs.items()}
    parameters = Parameters.of(stated.axes)
    data = {name: TensorData(generator=token(given.type)) for name, given in inputs.items()}
    tensors = shapes.input_tensors(signature, parameters.axes, data)
    dtypes = {each.name: each.scalar.dtype for each in signature.inputs if each.scalar}
    for name, given in inputs.items():
        if given.type.lower() == "scalar":
            _add_scalar(parameters, name, given.value, dtypes.get(name))
    tolerance = stated.tolerance or _Tolerance()
    correctness = Tolerance(
        comparator=SOL_COMPARATOR,
        max_absolute_error=tolerance.max_atol,
        max_relative_error=tolerance.max_rtol,
        required_matched_ratio=tolerance.required_matched_ratio,
    )
    return builders.case(operation, parameters, correctness, tensors)


def _add_scalar(parameters: Parameters, name: str, value: object, dtype: str | None) -> None:
    """A scalar input is never an axis, even when it is whole. A number gets its declared dtype."""
    parsed = Parameters.of({name: int(value) if isinstance(value, bool) else value})
    parameters.labels |= parsed.labels
    parameters.scalars |= parsed.scalars
    if name in parsed.axes:
        parameters.scalars[name] = Scalar(dtype="int64", value=parsed.axes[name])
    if dtype and name in parameters.scalars and name not in parsed.labels:
        parameters.scalars[name] = Scalar(dtype=dtype, value=parameters.scalars[name].value)


def _protocol(*, is_sol: bool) -> Protocol:
    repository = "https://github.com/flashinfer-ai/flashinfer-bench"
    flashinfer = Harness(name="flashinfer-bench", repository=repository)
    spec = ProtocolSpec(
        harness=Harness(name="sol-execbench") if is_sol else flashinfer,
        measurement=Method(timer="harness_reported", primary_statistic="mean"),
        correctness=CorrectnessCheck(
            reference="definition reference implementation",
            comparator=SOL_COMPARATOR if is_sol else "flashinfer_bench_eval",
        ),
        comparability=Comparability(
            family="sol_execbench_trace" if is_sol else "flashinfer_bench_trace"
        ),
    )
    return builders.protocol(f"{(SOL_EXECBENCH if is_sol else FLASHINFER_BENCH).name} trace", spec)


def _correctness(stated: _Correctness) -> Correctness:
    return Correctness(
        comparator=SOL_COMPARATOR,
        maximum_absolute_error=_if_finite(stated.max_absolute_error),
        maximum_relative_error=_if_finite(stated.max_relative_error),
    )


def _if_finite(error: float | None) -> float | None:
    """A failed run's error may be infinite, which JSON cannot hold."""
    return error if error is not None and math.isfinite(error) else None


def _merge_warning(operation: Operation) -> Note:
    return Note(
        f"Some workloads of {operation.slug} differ only in their input files. A workload's digest "
        "leaves those out, as in the catalog, so their runs rank together. `kernelgraph check` "
        "tells them apart by their uuid."
    )


def _trace(
    earlier: dict[str, _Workload], place: Place, data: object, reading: Reading
) -> Iterator[Found]:
    """`earlier` holds the first workload of the file that gave each digest."""
    is_bare_workload = "axes" in lowered(data)
    trace = validated(_Trace, {"workload": data} if is_bare_workload else data)
    operation, notes = _operation(place, trace.definition, reading)
    workload = _workload(operation, trace.workload)
    yield from notes
    if earlier.setdefault(workload.id, trace.workload).files != trace.workload.files:
        yield _merge_warning(operation)
    if (evaluation := trace.evaluation) is None:
        yield from (Item(place, operation), Item(place, workload))
        return
    status = _STATUSES.get(evaluation.status.upper())
    if status is None:
        raise Invalid(f"evaluation.status: {quoted(evaluation.status)} is not a known status")
    if status is RunStatus.PASSED and evaluation.performance is None:
        raise Invalid("evaluation.performance: an evaluation that passed needs it")
    gpu = evaluation.environment.gpu or reading.hints.gpu
    solution = trace.solution or reading.hints.implementation
    if not gpu or not solution:
        lacking = {WHICH_GPU: gpu, Question("--implementation", "Which solution ran?"): solution}
        raise Unclear(*(question for question, answer in lacking.items() if not answer))
    # Only SOL-ExecBench writes these two fields.
    checked = evaluation.correctness or _Correctness()
    is_sol = trace.workload.tolerance is not None or checked.has_nan is not None
    source = SOL_EXECBENCH if is_sol else FLASHINFER_BENCH
    performance = evaluation.performance
    yield from Result(
        operation=operation,
        workload=workload,
        protocol=_protocol(is_sol=is_sol),
        environment=environments.without_architecture(reading, gpu, evaluation.environment.libs),
        entrant=builders.named_entrant(solution, operation, reading.hints.project),
        status=status,
        observed_at=evaluation.timestamp,
        measured=measured(performance.latency_ms, "ms", "mean") if performance else Measured(),
        correctness=_correctness(evaluation.correctness) if evaluation.correctness else None,
        source_native=SourceNative(
            source=source.id,
            benchmark=trace.definition or operation.slug,
            metrics=performance.model_dump(exclude_none=True) if performance else None,
        ),
        labels=trace.workload.labels,
    ).documents(place, reading)


def _recognises(file: File) -> bool:
    return file.has_keys("definition", "workload") or file.has_keys("axes", "inputs")


FORMAT = Format(
    "trace",
    "traces or workloads of FlashInfer-Bench or SOL-ExecBench",
    _recognises,
    lambda file, reading: each_entry(file.entries(), partial(_trace, {}), reading),
    takes=("operation", "implementation"),
)
