"""A run is a library, or one of its solutions, on one GEMM."""

import math
import re
from collections.abc import Iterator, Mapping

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.hardware.work import BYTES_LABEL, FLOPS_LABEL
from kernelgraph.catalog.publishing.batch import Note, Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import Comparability, Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Result, measured
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.rocm_blas import log, problems
from kernelgraph.sources.formats.rocm_blas.log import Line
from kernelgraph.sources.reading import Format, Found, Hints, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.tables.numbers import looks_numeric

_LIBRARIES = {"rocblas": "rocBLAS", "hipblaslt": "hipBLASLt"}
_SIZES = ("m", "n", "k", "batch_count")
_NUMERIC = re.compile(r"[mnk]|batch_count|alpha|beta|(ld|stride_)[a-e]")
_COMPLEX = re.compile(r"\([^:]+:[^:]+\)")
_GEMM = re.compile(r"(rocblas_)?([hsdcz]?gemm((_strided)?_batched)?(_ex3?)?|matmul)")
_TIMERS = {"0": "host_clock", "1": "hip_events"}
_CACHES = ("rotating_buffer", "flush", "flush_batch_count", "flush_memory_size")
_TUNING = ("splitk", "wgm")
# A column is the problem's unless it is listed here, so a new one keeps runs apart.
_NOT_THE_PROBLEM = re.compile(
    r"function|gpu|host(_?name)?|(cold|hot)_iters|use_gpu_timer|" + "|".join((*_CACHES, *_TUNING))
)
_RESULTS = re.compile(
    r"(rocblas|hipblaslt|cpu)_.*|(.*_)?us|.*(error|freq|clk|efficiency|granularity|_index).*"
    r"|[ar]tol|gcnarchname|cus|batch|samples|cv|rel_iqr|status"
)


def _number(line: Line, name: str) -> float:
    column = line.header.names.index(name)
    return float(line.numbers.plain(column, line.cells[column], is_axis=False))


def _settings(line: Line) -> dict[str, str]:
    """The cells that describe the problem, with numbers in one spelling."""
    names, found = line.header.names, {}
    for column, (name, cell) in enumerate(zip(names, line.cells, strict=False)):
        if not name or _NOT_THE_PROBLEM.fullmatch(name) or _RESULTS.fullmatch(name):
            continue
        if looks_numeric(cell) or (_NUMERIC.fullmatch(name) and not _COMPLEX.fullmatch(cell)):
            is_axis = name not in ("alpha", "beta")
            cell = units.format_number(float(line.numbers.plain(column, cell, is_axis=is_axis)))
        if name in _SIZES and not (cell.isdecimal() and int(cell)):
            raise Invalid(f"{name}: {quoted(cell)} is not a size")
        if name in ("transa", "transb") and cell.upper() not in ("N", "T", "C"):
            raise Invalid(f"{name}: {quoted(cell)} is not N, T or C")
        found[name] = cell
    return found


def _is_gemm(line: Line, row: Mapping[str, str]) -> bool:
    names = set(line.header.names)
    if function := row.get("function") or line.command.get("function"):
        is_gemm = bool(_GEMM.fullmatch(function.lower()))
    else:
        # `geam_ex` has the sizes and the rate of `gemm_ex`, but no count of batches.
        is_gemm = line.header.library != "rocblas" or "ldd" not in names or "batch_count" in names
    needed = {"transa", "transb", "m", "n", "k", f"{line.header.library}_gflops"}
    return is_gemm and needed <= names and row.get("grouped_gemm", "0") == "0"


def _check_rate(line: Line, flops: int, shape: Mapping[str, str]) -> None:
    """The tools count 2·m·n·k operations, and more for an activation."""
    rate, us = _number(line, f"{line.header.library}_gflops"), _number(line, "us")
    expected = flops / rate / 1000 if rate else math.inf
    is_close = math.isclose(expected, us, rel_tol=0.1, abs_tol=0.5)
    if not (is_close or (expected < us and "activation_type" in shape)):
        raise Invalid(
            f"{rate:g} GFLOPS for {us:g} µs is not the work of this GEMM. A cell or a column may "
            "be wrong or missing. For complex numbers, pass --axes dtype=f32_c or dtype=f64_c"
        )


def _protocol(library: str, row: Mapping[str, str], harness: str | None) -> Protocol:
    timer = _TIMERS.get(row.get("use_gpu_timer", "0" if library == "rocblas" else ""))
    notes = ", ".join(f"{name}={row[name]}" for name in _CACHES if row.get(name, "0") != "0")
    spec = ProtocolSpec(
        harness=Harness(name=harness or f"{library}-bench"),
        measurement=Method(timer=timer or builders.UNKNOWN, primary_statistic="mean"),
        comparability=Comparability(family="rocm_blas", notes=notes) if notes else None,
    )
    return builders.protocol(spec.harness.name, spec)


def _entrant(
    line: Line, row: Mapping[str, str], operation: Operation, hints: Hints
) -> builders.Entrant:
    tuning = [f"{name}={row[name]}" for name in _TUNING if name in row]
    if line.is_winner:
        tuning.insert(0, "winner")
    elif line.is_one_of_several:
        position = f"candidate {line.header.position}"
        tuning.insert(0, f"solution {line.solution}" if line.solution else position)
    library = hints.implementation or _LIBRARIES[line.header.library]
    name = cut(f"{library} ({', '.join(tuning)})" if tuning else library)
    return builders.named_entrant(name, operation, hints.project or library, version=line.version)


def _run(place: Place, line: Line, reading: Reading) -> Iterator[Found]:
    hints, names = reading.hints, line.header.names
    # With verification, old releases call the CPU's time `us` too. The first one is the GPU's.
    row = {name: cell for name, cell in reversed([*zip(names, line.cells, strict=False)]) if cell}
    if not _is_gemm(line, row):
        yield Skipped("rows of functions other than a dense GEMM")
        return
    if len(line.cells) < len(names) or any(line.cells[len(names) :]):
        raise Invalid(f"the row has {len(line.cells)} cells, and its header has {len(names)}")
    if line.is_repeat:
        yield Skipped("winners, which repeat one of the solutions above them")
        return
    if not (us := _number(line, "us")):
        yield Skipped("GEMMs that took no time, and so did not run", crashed=True)
        return
    if not (gpu := row.get("gpu") or line.gpu or hints.gpu):
        raise Unclear(WHICH_GPU)
    axes = {name.lower(): value for name, value in hints.fixed_axes.items()}
    flag = axes.pop("dtype", "")
    shape, types = problems.shape_of(_settings(line)), problems.types_of(row, line.command, flag)
    if not ("dtype" in types or {"a_type", "b_type"} <= types.keys()):
        yield Note(
            f"{place.file} does not state the types of some GEMMs, so they have no efficiency, "
            "and rank together whatever their types. Pass one, as in --axes dtype=fp16, or run "
            "rocblas-bench with --log_datatype."
        )
    elif flag and types.get("dtype") != problems.types_of({}, {}, flag).get("dtype"):
        yield Note(f"{place.file} states the types of some GEMMs, which overrule --axes dtype.")
    flops, moved = problems.flops_of(shape, types), problems.bytes_of(shape, types)
    _check_rate(line, flops, shape)
    operation = builders.named_operation("gemm")
    if hints.operation:
        operation = builders.hinted_operation(reading, hints.operation)
    error = row.get("norm_error") or row.get("norm_error_1")
    is_wrong = "failed" in (row.get("atol"), row.get("rtol")) or "nan" in (error or "").lower()
    yield from Result(
        operation=operation,
        workload=builders.case(operation, Parameters.of(shape, types, axes)),
        protocol=_protocol(line.header.library, row, hints.harness),
        environment=environments.named(reading, gpu),
        entrant=_entrant(line, row, operation, hints),
        observed_at=None,
        measured=measured(us, "us", "mean"),
        status=RunStatus.INCORRECT_NUMERICAL if is_wrong else RunStatus.PASSED,
        labels={
            "solution_index": cut(line.solution or row.get("solution_index")),
            "norm_error": cut(error),
            FLOPS_LABEL: str(flops) if moved else None,
            BYTES_LABEL: units.format_number(moved) if moved else None,
        },
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    if not any(log.lines(file)):
        raise Invalid("has no row of results under a header with rocblas-Gflops or the like")
    return each_entry(log.lines(file), _run, reading)


FORMAT = Format(
    "rocm-blas",
    "the output of rocblas-bench or hipblaslt-bench",
    log.is_log,
    _read,
    takes=("operation", "axes", "implementation", "harness"),
    is_table_with=("value", "columns", "axis_columns"),
)
