"""Liger-Kernel's benchmark CSV: a run is a row."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from catalog import units
from catalog.batch import Place
from catalog.errors import Invalid, quoted
from catalog.origins import LIGER
from sources import building, hardware, text
from sources.files import File
from sources.parameters import Parameters
from sources.reading import FlagsNeeded, Format, Found, Reading, Skipped, each_record, within
from sources.rows import written_instant
from sources.tables import Table

_REQUIRED = ("kernel_name", "kernel_provider", "x_name", "x_value", "y_value_50")
_CONFIG = "extra_benchmark_config_str"


def _names(table: Table) -> list[str]:
    return [re.sub(r"[\s-]+", "_", name.lower()) for name in table.header]


def _config(table: Table, stated: str) -> dict[str, Any]:
    config = text.parse_json(stated, table.file.limits) if stated else {}
    if not isinstance(config, dict):
        raise Invalid(f"must be a JSON object, not {quoted(config)}")
    return config


def _measured(table: Table, row: dict[str, str], unit: str) -> dict[str, Any]:
    spec = building.measured(table.number("y_value_50", row["y_value_50"]), unit, "median")
    metric = "latency" if "timing" in spec else spec["measurements"][0]["metric"]
    for percentile in (20, 80):
        if cell := row.get(column := f"y_value_{percentile}"):
            value, stored_unit = table.number(column, cell), unit
            if "timing" in spec:
                value, stored_unit = building.nanoseconds(value, unit), "ns"
            figure = building.figure(metric, f"p{percentile}", value, stored_unit)
            spec.setdefault("measurements", []).append(figure)
    return spec


def _row(
    table: Table, names: list[str], place: Place, cells: list[str], reading: Reading
) -> Iterator[Found]:
    row, hints = dict(zip(names, cells, strict=True)), reading.hints
    if not row["y_value_50"]:
        yield Skipped("rows with no value")
        return
    gpu, unit = row.get("gpu_name") or hints.gpu, row.get("metric_unit") or hints.unit
    if not gpu or not unit:
        lacking = [name for name, v in (("gpu_name", gpu), ("metric_unit", unit)) if not v]
        if any(name in row for name in lacking):
            raise Invalid(f"{' and '.join(lacking)}: empty. Fill it, or pass --gpu or --unit")
        needed = {} if gpu else {"--gpu NAME": "the GPU"}
        raise FlagsNeeded(needed | ({} if unit else {"--unit UNIT": "the unit of y_value_50"}))
    if empty := [name for name in _REQUIRED if not row[name]]:
        raise Invalid(f"{empty[0]}: required, but empty")
    operation = building.named_operation(reading, row["kernel_name"].lower())
    parameters = Parameters.of(
        {row["x_name"]: table.axis_value(names.index("x_value"), row["x_value"])},
        within(_CONFIG, lambda: _config(table, row.get(_CONFIG, ""))),
        {"pass": row.get("kernel_operation_mode", "").lower()},
    )
    provider, version = row["kernel_provider"].lower(), row.get("liger_version") or None
    protocol = {
        "harness": {"name": hints.harness or "Liger-Kernel benchmarks"},
        "measurement": {"timer": building.UNKNOWN, "primaryStatistic": "median"},
    }
    native = {"source": LIGER.id, "benchmark": row["kernel_name"].lower()}
    stamp = row.get("timestamp")
    yield from building.Result(
        operation=operation,
        workload=building.case(reading, operation, parameters),
        protocol=building.protocol(reading, "Liger-Kernel benchmarks", protocol),
        environment=building.environment(reading, hardware.as_reported(gpu)),
        # The version is Liger's, and says nothing of the kernels that it is compared with.
        entrant=building.named_implementation(
            reading, provider, operation, version=version if "liger" in provider else None
        ),
        observed_at=within("timestamp", lambda: written_instant(stamp)) if stamp else None,
        spec={**_measured(table, row, units.unit_token(unit)), "sourceNative": native},
        metadata={"labels": {"liger_version": version}},
    ).found(place, reading)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    table = Table.find(file)
    if missing := [name for name in _REQUIRED if not table or name not in _names(table)]:
        raise Invalid(f"lacks the Liger columns {', '.join(missing)}")
    assert table
    table.check_names()
    return each_record(table.rows(), partial(_row, table, _names(table)), reading)


def _recognises(file: File) -> bool:
    table = Table.find(file)
    return table is not None and len(set(_names(table)) & set(_REQUIRED)) > 2


FORMAT = Format("liger", "Liger-Kernel's benchmark CSV", _recognises, _read)
