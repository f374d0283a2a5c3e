"""Liger-Kernel's benchmark CSV: a run is a row."""

from collections.abc import Iterator
from functools import cache, partial

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Note, Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU, Question
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement, SourceNative
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.sources import LIGER
from kernelgraph.sources.building import builders, environments
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, measured, nanoseconds
from kernelgraph.sources.files import text
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import Unclear, each_entry, in_field
from kernelgraph.sources.rows import Row, written_instant
from kernelgraph.sources.tables.cells import key_of
from kernelgraph.sources.tables.tables import Table

_REQUIRED = ("kernel_name", "kernel_provider", "x_name", "x_value", "y_value_50")
_EXPORTED_SOURCE = "liger-kernel-bench"
_STORED_AGAIN = Note(
    f"KernelIndex's export holds Liger's runs already, under the source {_EXPORTED_SOURCE}. Rows "
    f"of the CSV that it has too are stored again, under {LIGER.id}, and rank apart from them."
)


class _Row(Row):
    """Numbers stay text here, because only their whole column shows which decimal mark it uses."""

    kernel_name: str = ""
    kernel_provider: str = ""
    kernel_operation_mode: str = ""
    metric_unit: str = ""
    x_name: str = ""
    x_value: str = ""
    y_value_50: str = ""
    y_value_20: str = ""
    y_value_80: str = ""
    extra_benchmark_config_str: str = ""
    gpu_name: str = ""
    timestamp: str = ""
    liger_version: str | None = None


def _names(table: Table) -> list[str]:
    return list(map(key_of, table.header))


def _table(file: File) -> Table | None:
    return Table.where(file, lambda cells: len(set(map(key_of, cells)) & set(_REQUIRED)) > 2)


def _config(table: Table, stated: str) -> dict[str, object]:
    with in_field("extra_benchmark_config_str"):
        config = text.parse_json(stated, table.file.limits) if stated not in ("", "null") else {}
        if not isinstance(config, dict):
            raise Invalid(f"must be a JSON object, not {quoted(config)}")
    return config


def _measured(table: Table, names: list[str], row: _Row, unit: str) -> Measured:
    figures = measured(table.number(names.index("y_value_50"), row.y_value_50), unit, "median")
    metric = "latency" if figures.timing else figures.measurements[0].metric
    for percentile, cell in ((20, row.y_value_20), (80, row.y_value_80)):
        if cell:
            value = table.number(names.index(f"y_value_{percentile}"), cell)
            figure = ReportedMeasurement(
                metric=metric,
                statistic=f"p{percentile}",
                value=nanoseconds(value, unit) if figures.timing else value,
                unit="ns" if figures.timing else unit,
            )
            figures = figures.plus(figure)
    return figures


@cache
def _protocol(harness: str | None) -> Protocol:
    spec = ProtocolSpec(
        harness=Harness(name=harness or "Liger-Kernel benchmarks"),
        measurement=Method(timer=builders.UNKNOWN, primary_statistic="median"),
    )
    return builders.protocol("Liger-Kernel benchmarks", spec)


def _row(
    table: Table, names: list[str], place: Place, cells: list[str], reading: Reading
) -> Iterator[Found]:
    row, hints = validated(_Row, dict(zip(names, cells, strict=True))), reading.hints
    if not row.y_value_50:
        yield Skipped("rows with no value")
        return
    gpu, unit = row.gpu_name or hints.gpu, row.metric_unit or hints.unit
    if not gpu or not unit:
        lacking = [name for name, v in (("gpu_name", gpu), ("metric_unit", unit)) if not v]
        if any(name in names for name in lacking):
            raise Invalid(f"{' and '.join(lacking)}: empty. Fill it, or pass --gpu or --unit")
        answers = {WHICH_GPU: gpu, Question("--unit", "Which unit is y_value_50 in?"): unit}
        raise Unclear(*(question for question, answer in answers.items() if not answer))
    if empty := [name for name in _REQUIRED if not getattr(row, name)]:
        raise Invalid(f"{empty[0]}: required, but empty")
    kernel, provider = row.kernel_name.lower(), row.kernel_provider.lower()
    operation = builders.named_operation(kernel)
    parameters = Parameters.of(
        {row.x_name: table.axis_value(names.index("x_value"), row.x_value)},
        _config(table, row.extra_benchmark_config_str),
        {"pass": row.kernel_operation_mode.lower()},
    )
    with in_field("timestamp"):
        observed_at = written_instant(row.timestamp) if row.timestamp else None
    # The version is Liger's own, and says nothing about the kernels that Liger is compared with.
    version = row.liger_version if "liger" in provider else None
    yield from Result(
        operation=operation,
        workload=builders.case(operation, parameters),
        protocol=_protocol(hints.harness),
        environment=environments.without_architecture(reading, gpu),
        entrant=builders.named_entrant(provider, operation, hints.project, version=version),
        observed_at=observed_at,
        measured=_measured(table, names, row, units.unit_token(unit)),
        source_native=SourceNative(source=LIGER.id, benchmark=kernel),
        labels={"liger_version": row.liger_version},
    ).documents(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = _table(file)
    if missing := [name for name in _REQUIRED if not table or name not in _names(table)]:
        raise Invalid(f"lacks the Liger columns {', '.join(missing)}")
    assert table
    table.check_names()
    if reading.has_source(_EXPORTED_SOURCE):
        yield _STORED_AGAIN
    yield from each_entry(table.rows(), partial(_row, table, _names(table)), reading)


FORMAT = Format(
    "liger",
    "Liger-Kernel's benchmark CSV",
    lambda file: _table(file) is not None,
    _read,
    needs=Needs.ENVIRONMENTS,
    takes=("unit", "harness"),
)
