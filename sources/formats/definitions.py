"""The definition that a FlashInfer-Bench or SOL-ExecBench trace refers to: an operation."""

import re
from collections.abc import Iterator
from typing import Any

from catalog.batch import Item, Place
from catalog.names import slugify
from catalog.records import Operation
from catalog.validation import validated
from sources import building
from sources.parameters import token
from sources.reading import Format, Found, Note, NotRead, Reading, each_record
from sources.rows import Row, Text, Whole

_ROLES = {"const": "constant", "var": "variable", "expr": "derived"}
_DTYPES = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e5m2": "fp8_e5m2",
}


class _Axis(Row):
    type: str
    value: Whole | None = None
    expression: str | None = None


class _Argument(Row):
    dtype: Text
    shape: list[int | str] = []


class _Definition(Row):
    name: Text
    op_type: str | None = None
    type: str | None = None  # an older spelling
    description: str | None = None
    tags: list[str] = []
    axes: dict[str, _Axis]
    inputs: dict[str, _Argument]
    outputs: dict[str, _Argument]
    reference: Any = None


def _size(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else token(text)


def _arguments(stated: dict[str, _Argument]) -> list[dict[str, Any]]:
    found = []
    for name, argument in stated.items():
        dtype = token(argument.dtype.removeprefix("torch."))
        typed: dict[str, Any] = {"dtype": _DTYPES.get(dtype, dtype)}
        if argument.shape:
            typed["shape"] = [_size(str(size)) for size in argument.shape]
        found.append({"name": token(name), "tensor" if argument.shape else "scalar": typed})
    return found


def _operation(row: _Definition, expression: str | None) -> Operation:
    axes = {
        token(name): {
            "role": _ROLES.get(axis.type.lower(), axis.type),
            "type": "integer",
            "value": axis.value,
            "expression": axis.expression and axis.expression.lower(),
        }
        for name, axis in row.axes.items()
    }
    spec = {
        "family": slugify(row.op_type or row.type or building.UNKNOWN),
        "axes": axes,
        "inputs": _arguments(row.inputs),
        "outputs": _arguments(row.outputs),
        "semantics": {"mutation": "none", "determinism": "unspecified", "expression": expression},
        "reference": {"language": "python"} if row.reference else None,
    }
    description = (row.description or "")[:2000] or None
    built = building.manifest("OperationSpec", row.name, spec, description=description)
    return Operation.parse(built, aliases=(row.name,), tags=tuple(row.tags))


def _signature(operation: Operation) -> object:
    spec = operation.manifest.spec
    inputs = {argument.name: (argument.tensor, argument.scalar) for argument in spec.inputs}
    return spec.constants(), inputs


def _definition(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    row = validated(_Definition, data)
    built, stored = _operation(row, None), reading.operation(row.name, slugify(row.name))
    if stored and _signature(stored) == _signature(built):
        reading.define(place.file, row.name, stored)
        return
    twin = reading.operation(built.id)
    if twin and slugify(row.name) not in map(slugify, (twin.slug, *twin.aliases)):
        # Another operation has this very signature, so only the name can tell them apart.
        built = _operation(row, row.name)
    if stored is None:
        yield building.not_in_catalog(row.name)
    elif stored.id != built.id:
        yield Note(
            f"The stored operation {stored.slug} has other inputs than {place.file} defines, so "
            "these runs rank apart from its runs."
        )
    reading.define(place.file, row.name, built)
    yield Item(place, built)


FORMAT = Format(
    "definition",
    "the definition that a trace refers to",
    lambda file: file.has_keys("name", "axes", "inputs", "outputs"),
    lambda file, reading: each_record(file.records(), _definition, reading, is_run=False),
)
SOLUTIONS = Format(
    "solution",
    "a trace's solution, which is passed over",
    lambda file: file.has_keys("name", "definition", "sources"),
    lambda file, reading: iter([NotRead("solutions")]),
)
