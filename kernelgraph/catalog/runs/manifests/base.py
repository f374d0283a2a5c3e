"""The envelope and the field types that every kind of manifest shares."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Final, Literal, TypeVar

import orjson
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.functional_serializers import PlainSerializer
from pydantic_core import PydanticCustomError

from kernelgraph.catalog.common.digests import digest_of
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME, MANIFEST_BYTES, MOST_ENTRIES, over_limit
from kernelgraph.catalog.common.validation import RAW_INPUT
from kernelgraph.catalog.runs.manifests.limited import AtMost
from kernelgraph.catalog.runs.units import UNITS

API_VERSION: Final = "kernelindex.dev/v1alpha1"
SAFE_INTEGER = 2**53 - 1
_DURATION = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?)\s?(ns|us|µs|ms|s)")


def _whole(value: object) -> object:
    """Accepts 4.0 as an integer, because JSON makes no difference between 4.0 and 4."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain(value: float) -> float:
    """Prints 16.0 as 16, the way canonical JSON does."""
    return int(value) if math.isfinite(value) and value % 1 == 0 and abs(value) < 2**53 else value


def _nanoseconds(value: object) -> object:
    if not isinstance(value, str):
        return _whole(value)
    match = _DURATION.fullmatch(value)
    if match is None:
        raise ValueError(f"{quoted(value)} is not a duration such as '1.1 us'")
    exact = Fraction(Decimal(match[1])) * UNITS[match[2].replace("µ", "u")].scale
    if exact.denominator != 1:
        raise ValueError(f"{quoted(value)} is not a whole number of nanoseconds")
    return exact.numerator


Integer = Annotated[int, Field(ge=-SAFE_INTEGER, le=SAFE_INTEGER), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=0, le=SAFE_INTEGER), BeforeValidator(_whole)]
PositiveCount = Annotated[int, Field(gt=0, le=SAFE_INTEGER), BeforeValidator(_whole)]
Duration = Annotated[int, Field(ge=0, le=SAFE_INTEGER), BeforeValidator(_nanoseconds)]
Number = Annotated[float, Field(allow_inf_nan=False), PlainSerializer(_plain, return_type=Any)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Ratio = Annotated[Number, Field(ge=0, le=1)]

Token = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$"), AtMost(LONGEST_NAME)]
Name = Annotated[str, StringConstraints(max_length=200, pattern=r"^[a-z0-9][a-z0-9._-]*$")]
Slug = Annotated[str, StringConstraints(max_length=100, pattern=r"^[a-z0-9][a-z0-9-]*$")]
Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
Text50 = Annotated[str, StringConstraints(max_length=50)]
Text100 = Annotated[str, StringConstraints(max_length=100)]
Text200 = Annotated[str, StringConstraints(max_length=200)]
Text500 = Annotated[str, StringConstraints(max_length=500)]
Text1000 = Annotated[str, StringConstraints(max_length=1000)]
Text2000 = Annotated[str, StringConstraints(max_length=2000)]

T = TypeVar("T")
ListOf = Annotated[list[T], AtMost(MOST_ENTRIES)]
NonEmpty = Annotated[list[T], Field(min_length=1), AtMost(MOST_ENTRIES)]
ByToken = Annotated[dict[Token, T], AtMost(MOST_ENTRIES)]


class Model(BaseModel):
    """A part of a manifest. A field that is None is absent, and is left out of the JSON.

    Code builds one with Python's field names. Raw input goes through `validated`, which accepts
    only the camelCase names, and refuses a null because dropping it would change the digest.
    """

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,  # A command starts sooner, since most use few of the models.
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_nulls(cls, data: object, info: ValidationInfo) -> object:
        if info.context is RAW_INPUT and isinstance(data, dict) and None in data.values():
            name = next(key for key, value in data.items() if value is None)
            raise PydanticCustomError("null", "must not be null", {"field": name})
        return data

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class Artifact(Model):
    uri: Text2000
    digest: Digest


class Author(Model):
    name: Text200 | None = None
    github: Text100 | None = None


class SourceRef(Model):
    url: Text2000


class Metadata(Model):
    name: Name
    title: Text200 | None = None
    description: Text2000 | None = None
    labels: ByToken[Text200] | None = None
    authors: ListOf[Author] | None = None
    source_refs: ListOf[SourceRef] | None = None


class Manifest(Model):
    api_version: Literal["kernelindex.dev/v1alpha1"]
    kind: str
    metadata: Metadata
    spec: Model

    def sealed(self, *, limited: bool = False) -> tuple[str, str]:
        """Returns its digest and its whole JSON text. The digest leaves out `metadata`."""
        whole = self.as_json()
        text = orjson.dumps(whole)
        # The size is checked first, because hashing is the slow part.
        if limited and len(text) > MANIFEST_BYTES:
            raise Invalid(f"the {self.kind} {over_limit(len(text), 'bytes', MANIFEST_BYTES)}")
        identity = {key: whole[key] for key in ("apiVersion", "kind", "spec")}
        return digest_of(identity), text.decode()
