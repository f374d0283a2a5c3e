"""OperationSpec: what is computed."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from kernelgraph.catalog.runs.manifests.base import (
    Artifact,
    ByToken,
    Count,
    Integer,
    Manifest,
    Model,
    NonEmpty,
    Slug,
    Text2000,
    Token,
)

Expression = Annotated[str, StringConstraints(max_length=200, pattern=r"^[a-z0-9_+\-*%/() ]+$")]


class Axis(Model):
    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"]
    value: Integer | None = None
    minimum: Integer | None = None
    maximum: Integer | None = None
    expression: Expression | None = None


class TensorType(Model):
    shape: NonEmpty[Count | Token]
    dtype: Token
    layout: Literal["row_major", "col_major", "contiguous", "strided"] | None = None


class ScalarType(Model):
    dtype: Token


class Argument(Model):
    name: Token
    tensor: TensorType | None = None
    scalar: ScalarType | None = None


class Semantics(Model):
    expression: Text2000 | None = None
    mutation: Literal["none", "in_place", "destination"]
    determinism: Literal["deterministic", "nondeterministic", "unspecified"]


class Reference(Model):
    language: Token
    artifact: Artifact | None = None


class Signature(Model):
    family: Slug
    axes: ByToken[Axis]
    inputs: NonEmpty[Argument]
    outputs: NonEmpty[Argument]
    semantics: Semantics
    reference: Reference | None = None

    def constants(self) -> dict[str, int]:
        return {name: axis.value for name, axis in self.axes.items() if axis.value is not None}


class OperationSpec(Manifest):
    kind: Literal["OperationSpec"]
    spec: Signature
