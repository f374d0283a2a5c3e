"""Failures that we expect, whose messages are written for the person who meets them."""

from collections.abc import Sequence


class ExpectedError(Exception):
    """Safe to show. Any other exception is a fault of ours, and is logged and masked."""

    code = "FAILED"

    def __init__(self, message: str, *, field: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.field = tuple(field)


class Invalid(ExpectedError):
    code = "INVALID"


class NotFound(ExpectedError):
    code = "NOT_FOUND"


class Conflict(ExpectedError):
    code = "CONFLICT"


class Unauthenticated(ExpectedError):
    code = "UNAUTHENTICATED"


class Forbidden(ExpectedError):
    code = "FORBIDDEN"


class RateLimited(ExpectedError):
    code = "RATE_LIMITED"


class LimitExceeded(ExpectedError):
    code = "LIMIT_EXCEEDED"


class Unavailable(ExpectedError):
    code = "UNAVAILABLE"


class Busy(RateLimited):
    """The same request may succeed in a few seconds."""


def of_code(code: str, message: str, field: Sequence[str] = ()) -> ExpectedError:
    """An error that another process has reported."""
    kinds = (Invalid, NotFound, Conflict, Unauthenticated, Forbidden, RateLimited, LimitExceeded)
    kind = next((each for each in (*kinds, Unavailable) if each.code == code), ExpectedError)
    return kind(message, field=field)


class Several(ExpectedError):
    """Several faults at once. It reads as the first."""

    def __init__(self, causes: Sequence[ExpectedError]) -> None:
        super().__init__(str(causes[0]), field=causes[0].field)
        self.code, self.causes = causes[0].code, causes


def quoted(value: object) -> str:
    """A value for a message, cut short so that a huge input cannot make a huge error."""
    text = repr(value)
    return text if len(text) <= 90 else f"{text[:87]}..."
