"""Scalars and enums, and the two helpers that every type uses."""

import re
from datetime import date, datetime
from enum import Enum
from typing import Any, NewType, TypeAlias

import strawberry
from graphql import GraphQLError
from strawberry.types.scalar import ScalarDefinition

from catalog import access, community, manifests, runs, units
from catalog.digests import is_digest
from catalog.errors import Invalid, quoted
from catalog.manifests.base import SAFE_INTEGER
from catalog.times import format_instant, parse_instant
from resolvers.context import Context

Info: TypeAlias = strawberry.Info[Context, None]
Digest = NewType("Digest", str)
SafeInt = NewType("SafeInt", int)
JSON = NewType("JSON", object)


def described(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


def about(description: str) -> Any:
    return strawberry.argument(description=description)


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


class ComparisonProfile(Enum):
    SOURCE_NATIVE = "source_native"
    STRICT_EXACT = "strict_exact"


class WorkloadKind(Enum):
    CASE = "case"
    SUITE = "suite"


class UserErrorCode(Enum):
    UNAUTHENTICATED = "UNAUTHENTICATED"
    FORBIDDEN = "FORBIDDEN"
    NOT_FOUND = "NOT_FOUND"
    INVALID = "INVALID"
    CONFLICT = "CONFLICT"
    RATE_LIMITED = "RATE_LIMITED"


_ENUMS: dict[type[Enum], str] = {
    manifests.RunStatus: "How a run ended. Only one that passed can rank.",
    runs.EvidenceLevel: (
        "Derived, never submitted. REPORTED is the default. REPRODUCIBLE has source code, and logs "
        "or raw samples. VERIFIED has one confirming rerun, and REPLICATED those of two holders."
    ),
    runs.IneligibleReason: "Why a run has no rank.",
    units.Direction: "Which way is better, which follows from the unit.",
    ComparisonProfile: (
        "How a group ties. In SOURCE_NATIVE only equal values do. In STRICT_EXACT so do values "
        "whose 95% intervals all overlap."
    ),
    WorkloadKind: "One case, or a suite of cases with one aggregate result.",
    access.Scope: "What a token lets its holder do.",
    community.AttestationType: "What an attestation says. All but ENVIRONMENT_NOTE are verdicts.",
    community.ReportReason: "What a report is about.",
    community.ReportState: "Whether a moderator has dealt with a report, and how.",
    UserErrorCode: "Why a mutation was refused.",
}
for _enum, _description in _ENUMS.items():
    strawberry.enum(_enum, description=_description)
