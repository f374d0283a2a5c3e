"""Our scalars, and the enums that several topics use."""

import re
from datetime import date, datetime
from typing import NewType

import strawberry
from graphql import GraphQLError
from strawberry.types.scalar import ScalarDefinition

from kernelgraph.catalog.common.digests import is_digest
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import format_instant, parse_instant
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER
from kernelgraph.catalog.runs.runs import EvidenceLevel
from kernelgraph.resolvers.runs.runs import RunOrder

Digest = NewType("Digest", str)
SafeInt = NewType("SafeInt", int)
JSON = NewType("JSON", object)


def safe_int(value: int | None) -> SafeInt | None:
    return None if value is None else SafeInt(value)


def _instant(value: object) -> datetime:
    try:
        return parse_instant(value if isinstance(value, str) else f"not text: {quoted(value)}")
    except Invalid as error:
        raise GraphQLError(str(error)) from None


def _date(value: object) -> date:
    if not isinstance(value, str) or not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        raise GraphQLError(f"{quoted(value)} is not a date such as 2026-08-01")
    return _instant(value).date()


def _digest(value: object) -> str:
    if not isinstance(value, str) or not is_digest(value):
        raise GraphQLError(f"{quoted(value)} is not 'sha256:' and 64 lowercase hex digits")
    return value


def _safe_integer(value: object) -> int:
    if type(value) is not int or abs(value) > SAFE_INTEGER:
        raise GraphQLError(f"{quoted(value)} is not an integer up to 2^53 - 1")
    return value


SCALARS: dict[object, ScalarDefinition] = {
    datetime: strawberry.scalar(
        name="DateTime",
        description="An RFC 3339 time in UTC, to the millisecond.",
        serialize=format_instant,
        parse_value=_instant,
    ),
    date: strawberry.scalar(
        name="Date",
        description="A date such as 2026-08-01.",
        serialize=date.isoformat,
        parse_value=_date,
    ),
    Digest: strawberry.scalar(
        name="Digest", description="`sha256:` and 64 lowercase hex digits.", parse_value=_digest
    ),
    SafeInt: strawberry.scalar(
        name="SafeInt",
        description="An integer up to 2^53 - 1. Bytes, seeds and axes overflow Int.",
        parse_value=_safe_integer,
    ),
    JSON: strawberry.scalar(name="JSON", description="Any JSON value."),
}


# An enum must be described before its first use, and every type imports this module first.
strawberry.enum(RunStatus, description="How a run ended. Only one that passed can rank.")
strawberry.enum(
    EvidenceLevel,
    description="Derived, never submitted. REPORTED is the default. REPRODUCIBLE has source code, "
    "and logs or raw samples. VERIFIED has one confirming rerun, and REPLICATED those of two "
    "holders.",
)
strawberry.enum(RunOrder, description="By when runs were measured, or by when they were published.")
