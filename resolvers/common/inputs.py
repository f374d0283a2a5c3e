"""Checks on the text that people send with a write."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.errors import Invalid, Several, quoted
from kernelgraph.resolvers.common.paging import LARGEST_PAGE

LONGEST_TEXT = 4000
_LONGEST_URL, _LONGEST_LINE, _LONGEST_SLUG = 2000, 200, 64


class Checks:
    """Each `with` block checks one input, and `finish` then names all that were wrong."""

    def __init__(self) -> None:
        self._causes: list[Invalid] = []

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Invalid):
            self._causes.append(error)
        return isinstance(error, Invalid)

    @property
    def failed(self) -> bool:
        return bool(self._causes)

    def finish(self) -> None:
        if self._causes:
            raise Several(self._causes)


def text(value: str, field: str, longest: int = LONGEST_TEXT) -> str:
    value = value.strip()
    if not 1 <= len(value) <= longest:
        cause = f"{field} must have 1 to {longest:,} characters, not {len(value):,}"
        raise Invalid(cause, field=[field])
    if "\0" in value:
        raise Invalid(f"{field} must not hold a NUL character", field=[field])
    return value


def line(value: str, field: str) -> str:
    value = text(value, field, _LONGEST_LINE)
    if not value.isprintable():
        raise Invalid(f"{field} must be one line of printable characters", field=[field])
    return value


def slug(value: str, field: str) -> str:
    value = text(value, field, _LONGEST_SLUG)
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", value):
        cause = f"{field} must be small letters and digits, with hyphens between words"
        raise Invalid(f"{cause}, and not {quoted(value)}", field=[field])
    return value


def optional_text(value: str | None, field: str, longest: int = LONGEST_TEXT) -> str | None:
    return text(value, field, longest) if value and value.strip() else None


def https_url(value: str | None, field: str) -> str | None:
    url = optional_text(value, field, _LONGEST_URL)
    if url is None:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme == "https" and parts.hostname and url.isprintable() and " " not in url:
            return url
    except ValueError:
        pass
    raise Invalid(f"{field} must be an address that starts with https://", field=[field])


def digests(ids: Sequence[str], argument: str) -> list[str]:
    if len(ids) > LARGEST_PAGE:
        raise Invalid(f"{argument}: give at most {LARGEST_PAGE}, not {len(ids):,}")
    return list(map(as_digest, ids))


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Names the argument in what is refused meanwhile."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{field}: {error}", field=[field]) from None
