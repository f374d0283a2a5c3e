"""The CUTLASS profiler's CSV: a run is a kernel on a problem."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, filterfalse

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.publishing.batch import Note, Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, measured
from kernelgraph.sources.building.tuning import tuned_entrant
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.tables.cells import Cells, key_of, rows_of_one_header
from kernelgraph.sources.tables.tables import Table

_REQUIRED = ("Provider", "Operation", "Disposition", "Runtime")
# These say which row this is, and what came of it. With several devices, each has a runtime too.
_REPORT = re.compile(
    r"problem|provider|operation_?kind|operation|disposition|status|eq_gemm_provider"
    r"|bytes|flops|flops/byte|runtime(_\d+)?|gb/s|gflops"
)
_PROBLEM = re.compile(
    r"[a-z]|alpha|beta|accum|batch_count|activation|filter|output|(pad|stride|dilation)_[dhw]"
)
_SHAPES = {
    pattern.replace("_?", ""): [pattern.replace("?", axis) for axis in "mnk"]
    for pattern in ("cta_?", "cluster_?", "cluster_?_fallback", "warps_?", "inst_?")
}
_COMPILED = ("op_class", "stages", "min_cc", "max_cc", "iterator_algorithm")
# A kernel's name does not show what is chosen at launch. Each setting is here with its defaults.
_AT_LAUNCH = {
    "split_k_mode": ("serial", "none"),
    "split_k_slices": ("1",),
    "raster_order": ("heuristic",),
    "swizzle_size": ("1",),
    "use_pdl": ("false", "0"),
    "enable_sm90_mixed_dtype_shuffle_test": ("false", "0"),
}
_TUNING = {*_COMPILED, *_AT_LAUNCH, *chain(*_SHAPES.values())}
_GPU_TAG = re.compile(r"(gpu|device|card|hardware)(_?(name|model|type))?")
_NOT_RUN = ("not_run", "not_supported", "invalid_problem", "misaligned_operand")


def _tags(table: Table) -> set[str]:
    """The columns that `--tags` put before the profiler's own, or that someone added after them."""
    names = [key_of(heading) for heading in table.header]
    own = [index for index, name in enumerate(names) if _REPORT.fullmatch(name)]
    outside = filter(None, names[: own[0]] + names[own[-1] + 1 :])
    return {name for name in outside if not (_PROBLEM.fullmatch(name) or name in _TUNING)}


def _gpu(row: Cells, tags: set[str], flag: str) -> str:
    """Joined files may be tagged with their GPUs. A tag that fits the flag leaves it as it is."""
    for name in sorted(filter(_GPU_TAG.fullmatch, tags)):
        tag = row.text(name)
        if gpus.find(tag) and not (gpus.matches(tag, flag) or gpus.matches(flag, tag)):
            return tag
    return flag


def _status(row: Cells) -> RunStatus | None:
    """None if the kernel did not run."""
    disposition, status = key_of(row.required("disposition")), key_of(row.text("status"))
    if disposition == "incorrect":
        return RunStatus.INCORRECT_NUMERICAL
    if disposition == "failed":
        return RunStatus.RUNTIME_ERROR
    if disposition in _NOT_RUN or status in _NOT_RUN:
        return None
    if disposition not in ("passed", "not_verified"):
        raise Invalid(f"Disposition: {quoted(disposition)} is not one that the profiler writes")
    return RunStatus.PASSED if status in ("success", "") else RunStatus.RUNTIME_ERROR


def _operation(row: Cells) -> Operation:
    """Without a column for the kind, only a GEMM can be told from its kernel's name."""
    is_gemm = not row.text("operationkind") and "gemm" in row.text("operation")
    return builders.named_operation("gemm" if is_gemm else row.required("operationkind").lower())


def _problem(row: Cells, tags: set[str]) -> Parameters:
    """An argument that we do not know counts as the problem's, which keeps its runs apart."""
    arguments = {
        name: row.setting(name)
        for name in row
        if not (name in tags or _REPORT.fullmatch(name) or name in _TUNING)
        and row.text(name) != "invalid"  # an argument that does not apply to this kernel
    }
    # No argument says that a `gemm` has a sparse input, or which type its block scales have.
    kernel = row.text("operation")
    implied = {
        "sparse": row.text("op_class") == "sptensorop" or "spgemm" in kernel or None,
        "scales": " ".join(re.findall(r"_(ue\dm\d)x", kernel)),
    }
    return Parameters.of(arguments, implied)


def _tuning(row: Cells) -> dict[str, str]:
    """The arguments that describe the kernel. Three sizes make one shape, as in `cta=64x64x32`."""
    tuning = {name: row.setting(name) for name in row if name in _TUNING}
    for shape, names in _SHAPES.items():
        if sizes := [tuning.pop(name) for name in names if name in tuning]:
            tuning[shape] = "x".join(sizes)
    return {name: value for name, value in tuning.items() if value not in _AT_LAUNCH.get(name, ())}


def _entrant(row: Cells, operation: Operation, project: str | None) -> builders.Entrant:
    provider, kernel = row.required("provider"), row.required("operation")
    if re.search("blas|dnn|reference", provider.lower()):
        # A library's row repeats the name and the tiles of the kernel that it was compared with.
        return builders.named_entrant(provider, operation, project)
    tuning = _tuning(row)
    # A cluster of 0x0x1 in the kernel's name means that the cluster is chosen at launch too.
    clusters = ("cluster", "cluster_fallback") if "_0x0x" in kernel else ()
    shown = [name for name in tuning if name in _AT_LAUNCH or name in clusters]
    return tuned_entrant(kernel, operation, project or provider, tuning, shown)


def _measured(row: Cells) -> Measured:
    """The profiler writes a runtime of 0 for a kernel that it did not time."""
    if not (runtime := row.number("runtime")):
        return Measured()
    figures = measured(runtime, "ms", "mean")
    for name, unit in (("bytes", "bytes"), ("flops", "flop")):
        if count := row.number(name):
            figures = figures.plus(
                ReportedMeasurement(metric=name, statistic="count", value=count, unit=unit)
            )
    return figures


@cache
def _protocol() -> Protocol:
    method = Method(timer="cuda_events", primary_statistic="mean")
    spec = ProtocolSpec(harness=Harness(name="CUTLASS profiler"), measurement=method)
    return builders.protocol("CUTLASS profiler", spec)


def _row(
    table: Table, tags: set[str], place: Place, cells: list[str], reading: Reading
) -> Iterator[Found]:
    row = Cells(table, cells)
    if (status := _status(row)) is None:
        yield Skipped("kernels that were not run, or do not support their problem")
        return
    figures = _measured(row)
    if status is RunStatus.PASSED and not figures.timing:
        yield Skipped("kernels that were not timed")
        return
    operation = _operation(row)
    yield from Result(
        operation=operation,
        workload=builders.case(operation, _problem(row, tags)),
        protocol=_protocol(),
        environment=environments.named(reading, _gpu(row, tags, reading.hints.gpu or "")),
        entrant=_entrant(row, operation, reading.hints.project),
        observed_at=None,
        measured=figures,
        status=status,
        labels={token(name): cut(row.text(name)) or None for name in ("disposition", *tags)},
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.headed(file, *_REQUIRED)
    if table is None:
        raise Invalid(f"needs the CUTLASS profiler's columns {', '.join(_REQUIRED)}")
    if not reading.hints.gpu:
        raise Unclear(WHICH_GPU)
    tags = _tags(table)
    if listed := cut(", ".join(sorted(filterfalse(_GPU_TAG.fullmatch, tags)))):
        yield Note(f"These columns of {file.name} become labels, and keep no runs apart: {listed}.")
    rows = rows_of_one_header(table, "disposition")
    yield from each_entry(rows, partial(_row, table, tags), reading)


FORMAT = Format(
    "cutlass",
    "the CUTLASS profiler's CSV",
    lambda file: Table.headed(file, *_REQUIRED) is not None,
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=(),
)
