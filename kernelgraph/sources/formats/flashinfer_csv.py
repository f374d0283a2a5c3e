"""The CSV of FlashInfer's `flashinfer_benchmark.py`: a run is a backend on a case."""

import re
from collections.abc import Iterator
from functools import partial

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.publishing.batch import Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.protocol import Comparability, Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import FLASHINFER_HARNESS, Protocol
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, deviation, measured, nanoseconds
from kernelgraph.sources.building.tuning import tuned_entrant
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Format, Found, Hints, Needs, Reading
from kernelgraph.sources.refusals import Unclear, each_entry
from kernelgraph.sources.tables.cells import Cells, key_of, rows_of_one_header
from kernelgraph.sources.tables.tables import Table

_REQUIRED = ("routine", "median_time", "backend")
_NO_VALUE = ("", "none", "nan", "n/a")
_RATES = {"tflops": ("throughput", "tflops"), "tb_per_sec": ("bandwidth", "tb_s")}
_TIMERS = {"true": "cupti", "false": "cuda_events"}

# A setting belongs to the workload unless it is listed below. FlashInfer often adds columns, and
# this way a new one keeps runs apart.
_RESULTS = re.compile(
    r"tflops|.*_(time|ms|us|per_sec)|.*(speedup|relative_l2|refcheck_passed)"
    r"|conv_workspace_bytes|conv_cuda_ops"
)
_BOOKKEEPING = re.compile(
    r"routine|backends?|case_tag|(generate_)?repro_command|refcheck|validate|allow_output_mismatch"
    r"|verbose|.*_path|num_iters|dry_run_iters|use_cuda_events|timing_mode_request|sm_count"
    r"|autotune_(cache|winner|tactic)|tactic|runner_backend_key|kda_variant_policy|mode_name"
    r"|ar_backend|strategy|capture_telemetry|measurement_rank"
)
_PROTOCOL = (
    "no_cuda_graph",
    "cold_l2_cache",
    "l2_cache",
    "timing_metric",
    "calls_per_sample",
    "rank_aggregation",
)
_TUNING = (
    "resolved_backend",
    "autotune",
    "autotuned",
    "enable_pdl",
    "mma_sm",
    "block_m",
    "cute_dsl_impl",
    "kda_variant",
    "row_activity_mode",
    "strategy_request",
)


def _options(command: str) -> Iterator[tuple[str, str]]:
    """The long options of a command line. One without a value is `true`."""
    for option in re.split(r"\s-(?=[-A-Za-z])", command)[1:]:
        if found := re.fullmatch(r"-([\w-]+)[=\s]?(.*)", option, re.S):
            yield key_of(found[1]), found[2].strip() or "true"


def _settings(row: Cells) -> dict[str, str]:
    """Some options change the work but have no column, and only the command shows them."""

    def matters(name: str, value: str) -> bool:
        ignored = _RESULTS.fullmatch(name) or _BOOKKEEPING.fullmatch(name)
        return not ignored and value.lower() not in _NO_VALUE

    options = {name: v for name, v in _options(row.text("repro_command")) if matters(name, v)}
    settings = options | {name: row.setting(name) for name in row if matters(name, row.text(name))}
    # The seed decides how much work there is only where it draws the lengths of the sequences.
    if settings.get("random_actual_seq_len") != "true":
        settings.pop("random_seed", None)
    return settings


def _take(settings: dict[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: settings.pop(name) for name in names if name in settings}


def _protocol(cupti: str, settings: dict[str, str]) -> Protocol:
    notes = ", ".join(f"{name}={value}" for name, value in settings.items())
    spec = ProtocolSpec(
        harness=Harness(name=FLASHINFER_HARNESS),
        measurement=Method(timer=_TIMERS.get(cupti, builders.UNKNOWN), primary_statistic="median"),
        comparability=Comparability(family="flashinfer_benchmark", notes=notes or None),
    )
    return builders.protocol("FlashInfer benchmark", spec)


def _entrant(
    row: Cells, settings: dict[str, str], operation: Operation, hints: Hints
) -> builders.Entrant:
    # The first releases left the backend of a GEMM empty.
    is_unnamed = not row.text("backend") and "gemm" in row.text("routine")
    backend = "flashinfer" if is_unnamed else row.required("backend").lower()
    # A setting that is off, or that the backend's name repeats, makes no other implementation.
    tuning = {
        name: value
        for name, value in settings.items()
        if value.lower() not in ("false", backend) and not backend.endswith(name)
    }
    return tuned_entrant(backend, operation, hints.project or backend, tuning, list(tuning))


def _figure(row: Cells, name: str) -> float | None:
    return None if row.text(name).lower() in _NO_VALUE else row.number(name)


def _measured(row: Cells, median: float) -> Measured:
    figures = measured(median, "ms", "median")
    if (spread := _figure(row, "std_time")) is not None:
        figures = figures.plus(deviation(nanoseconds(spread, "ms")))
    for name, (metric, unit) in _RATES.items():
        # A routine that does not count its arithmetic reports a rate of 0.
        if rate := _figure(row, name):
            figures = figures.plus(
                ReportedMeasurement(metric=metric, statistic="median", value=rate, unit=unit)
            )
    return figures


def _row(table: Table, place: Place, cells: list[str], reading: Reading) -> Iterator[Found]:
    row = Cells(table, cells)
    if (median := _figure(row, "median_time")) is None:
        yield Skipped("backends that gave no time", crashed=True)
        return
    operation, settings = builders.named_operation(row.required("routine")), _settings(row)
    protocol = _protocol(settings.pop("use_cupti", ""), _take(settings, _PROTOCOL))
    entrant = _entrant(row, _take(settings, _TUNING), operation, reading.hints)
    wrong = row.text("refcheck_passed").lower() == "false"
    tag = row.text("case_tag")
    yield from Result(
        operation=operation,
        workload=builders.case(operation, Parameters.of(settings)),
        protocol=protocol,
        environment=environments.named(reading, reading.hints.gpu or ""),
        entrant=entrant,
        observed_at=None,
        measured=_measured(row, median),
        status=RunStatus.INCORRECT_NUMERICAL if wrong else RunStatus.PASSED,
        description=row.text("repro_command"),
        labels={"case_tag": None if tag.lower() in _NO_VALUE else cut(tag)},
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.headed(file, *_REQUIRED)
    if table is None:
        raise Invalid(f"needs FlashInfer's columns {', '.join(_REQUIRED)}")
    if not reading.hints.gpu:
        raise Unclear(WHICH_GPU)
    yield from each_entry(rows_of_one_header(table, "median_time"), partial(_row, table), reading)


FORMAT = Format(
    "flashinfer-csv",
    "the CSV of FlashInfer's flashinfer_benchmark.py",
    lambda file: Table.headed(file, *_REQUIRED) is not None,
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=(),
)
