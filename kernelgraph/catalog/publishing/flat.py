"""A run as one row of a table, for notebooks and spreadsheets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import NamedTuple, Self, get_args

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.operations import Operation

MOST_AXIS_COLUMNS = 100
_AXIS = "axis_"  # No other column begins with this, so an axis may have any name.
_BASE_UNITS = {unit.kind: name for name, unit in units.UNITS.items() if unit.scale == 1}

Axes = Mapping[str, Sequence[int]]


class Row(NamedTuple):
    """The columns that every table has. Programs read them by name, so none is ever renamed."""

    run: str
    operation: str | None
    family: str | None
    workload: str | None
    dtype: str | None
    gpu: str | None
    implementation: str | None
    project: str | None
    license: str | None
    rank: int | None
    tied: bool
    ranked_in_group: int
    value: float | None
    unit: str | None
    metric: str | None
    statistic: str | None
    lower_is_better: bool | None
    efficiency: float | None
    bound: str | None
    status: str
    unranked_because: str | None
    evidence: str
    harness: str
    source_available: bool
    source: str | None
    source_license: str | None
    commit: str | None
    observed_at: datetime
    published_at: datetime
    group: str
    workload_digest: str
    implementation_digest: str
    suite: bool | None
    axes: str | None
    branch: str | None
    committed_at: datetime | None
    software: str


@dataclass(frozen=True)
class ExportFilter:
    """`branch` keeps the runs whose commit is on it. The others mean what `RunFilter`'s do."""

    project: str | None = None
    operation: str | None = None
    gpu: str | None = None
    source: str | None = None
    branch: str | None = None

    @classmethod
    def of(cls, parameters: Iterable[tuple[str, str]]) -> Self:
        known = [each.name for each in fields(cls)]
        given: dict[str, str] = {}
        for name, value in parameters:
            if name not in known:
                raise Invalid(f"An export has no filter {quoted(name)}. Use {', '.join(known)}")
            if name in given:
                raise Invalid(f"The filter {name} is given twice, and takes one value")
            if not value.strip():
                raise Invalid(f"The filter {name} is empty. Give it a value, or leave it out")
            given[name] = value
        return cls(**given)


def columns(axis_names: Sequence[str]) -> dict[str, type]:
    """Each column's name, and the type of those of its cells that are not empty."""
    fixed = {name: (get_args(hint) or [hint])[0] for name, hint in Row.__annotations__.items()}
    return fixed | {_AXIS + name: int for name in axis_names}


def axes_with_constants(axes: Axes, operation: Operation | None) -> Axes:
    """One harness makes a size an axis of the workload, and another a constant of the operation."""
    constants = operation.shown.spec.constants() if operation else {}
    return {name: [value] for name, value in constants.items()} | dict(axes)


def axis_cells(axes: Axes, axis_names: Sequence[str]) -> list[int | None]:
    """A cell is empty where a suite's cases differ, so that the column stays one of numbers."""
    return [axes[name][0] if len(axes.get(name, ())) == 1 else None for name in axis_names]


def in_base_unit(measured: Measurement) -> tuple[float, str]:
    """An unknown unit is kept, and so is one in which alone the value does not overflow."""
    base = _BASE_UNITS.get(units.kind_of(measured.unit), measured.unit)
    value = units.convert(measured.value, measured.unit, base)
    return (float(measured.value), measured.unit) if value is None else (float(value), base)
