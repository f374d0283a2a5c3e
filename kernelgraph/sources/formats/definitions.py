"""FlashInfer-Bench and SOL-ExecBench definitions, each of which describes a trace's operation."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME, MOST_ENTRIES
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Item, Note, Place
from kernelgraph.catalog.runs.manifests.operation import (
    Argument,
    Axis,
    Reference,
    ScalarType,
    Semantics,
    Signature,
    TensorType,
)
from kernelgraph.catalog.runs.names import token
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.sources.building import builders
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import each_entry, in_field
from kernelgraph.sources.rows import Row, Text, Whole, tidied

_Role = Literal["constant", "variable", "derived"]
_ROLES: dict[str, _Role] = {"const": "constant", "var": "variable", "expr": "derived"}
_DTYPES = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e5m2": "fp8_e5m2",
}
_DECIMAL = re.compile(r"(?<![\w.])([0-9]{1,15}\.[0-9]{0,15}|\.[0-9]{1,15})(e[-+]?[0-9])?(?![\w.])")
_Alias = Annotated[str, Field(max_length=LONGEST_NAME)]


class _Axis(Row):
    type: str
    value: Whole | None = None
    expression: str | None = None


class _Argument(Row):
    dtype: Text
    shape: list[int | str] = []


class _Definition(Row):
    name: Annotated[_Alias, Field(min_length=1), AfterValidator(tidied)]
    op_type: str | None = None
    type: str | None = None  # the older name of op_type
    description: str | None = None
    tags: Annotated[list[_Alias], Field(max_length=MOST_ENTRIES)] = []
    axes: dict[str, _Axis]
    inputs: dict[str, _Argument]
    outputs: dict[str, _Argument]
    reference: object = None


def _size(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else token(text)


def _role(stated: str) -> _Role:
    for short, role in _ROLES.items():
        if stated.lower() == short or stated == role:
            return role
    raise Invalid(f"role: the type {quoted(stated)} is not const, var or expr", field=["role"])


def _expression(stated: str) -> str:
    """A manifest's expression cannot hold a decimal point, so 1.5 is written as (3/2)."""
    return _DECIMAL.sub(lambda number: f"({Fraction(number[0])})", stated.lower())


def _by_token(stated: dict[str, _Axis]) -> dict[str, _Axis]:
    """Refuses two names such as `H` and `h`, of which one would take the other's size."""
    names: dict[str, str] = {}
    for name in stated:
        first = names.setdefault(token(name), name)
        if stated[first] != stated[name]:
            raise Invalid(
                f"axes: {quoted(first)} and {quoted(name)} differ, but names are compared in "
                "lower case. Rename one",
                field=["axes"],
            )
    return {key: stated[name] for key, name in names.items()}


def _axes(stated: dict[str, _Axis]) -> dict[str, Axis]:
    axes = {}
    for name, axis in _by_token(stated).items():
        with in_field("spec", "axes", name):
            axes[name] = Axis(
                role=_role(axis.type),
                type="integer",
                value=axis.value,
                expression=axis.expression and _expression(axis.expression),
            )
    return axes


def _arguments(side: str, stated: dict[str, _Argument]) -> list[Argument]:
    arguments = []
    for index, (name, argument) in enumerate(stated.items()):
        dtype = token(argument.dtype.removeprefix("torch."))
        dtype = _DTYPES.get(dtype, dtype)
        if argument.shape:
            with in_field("spec", side, str(index), "tensor"):
                tensor = TensorType(dtype=dtype, shape=[_size(str(n)) for n in argument.shape])
            arguments.append(Argument(name=token(name), tensor=tensor))
        else:
            arguments.append(Argument(name=token(name), scalar=ScalarType(dtype=dtype)))
    return arguments


def _operation(row: _Definition, expression: str | None) -> Operation:
    signature = Signature(
        family=slugify(row.op_type or row.type or builders.UNKNOWN),
        axes=_axes(row.axes),
        inputs=_arguments("inputs", row.inputs),
        outputs=_arguments("outputs", row.outputs),
        semantics=Semantics(expression=expression, mutation="none", determinism="unspecified"),
        reference=Reference(language="python") if row.reference else None,
    )
    described = builders.metadata(row.name, description=row.description)
    manifest = builders.operation_manifest(described, signature)
    return Operation.of(manifest, aliases=(row.name,), tags=tuple(row.tags))


def _definition(place: Place, data: object, reading: Reading) -> Iterator[Found]:
    row = validated(_Definition, data)
    built, stored = _operation(row, None), reading.operation(row.name, slugify(row.name))
    if stored and stored.inputs == built.inputs:
        reading.define(place.file, row.name, stored)
        return
    same_digest = reading.operation(built.id)
    if same_digest and slugify(row.name) not in map(
        slugify, (same_digest.slug, *same_digest.aliases)
    ):
        # Another operation has the same signature, so the name must go into the digest.
        built = _operation(row, row.name)
    if stored is None:
        yield builders.not_in_catalog(row.name)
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
    lambda file, reading: each_entry(file.entries(), _definition, reading, is_run=False),
)
