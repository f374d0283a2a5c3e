"""Our scalars."""

import re
from datetime import date, datetime
from typing import NewType

import strawberry
from graphql import GraphQLError
from strawberry.types.scalar import ScalarDefinition

from catalog.digests import is_digest
from catalog.errors import Invalid, quoted
from catalog.manifests.base import SAFE_INTEGER
from catalog.times import format_instant, parse_instant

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
