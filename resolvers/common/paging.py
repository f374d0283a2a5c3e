"""Keyset cursors, signed so that a client can neither forge one nor move it to another list."""

import base64
import hashlib
import hmac
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import orjson

from catalog.errors import Invalid, quoted
from catalog.runs import Run
from catalog.times import parse_instant

T = TypeVar("T")
U = TypeVar("U")
Key = list[Any]
LARGEST_PAGE = 100
_SIGNATURE_BYTES = 9


@dataclass(frozen=True)
class Cursors:
    """The cursors of one list."""

    secret: bytes
    scope: str

    def issue(self, key: Key) -> str:
        body = orjson.dumps(key)
        return base64.urlsafe_b64encode(self._signature(body) + body).decode().rstrip("=")

    def read(self, cursor: str) -> Key:
        try:
            body = base64.urlsafe_b64decode(cursor + "==")[_SIGNATURE_BYTES:]
            key: Key = orjson.loads(body)
            if hmac.compare_digest(self.issue(key), cursor):
                return key
        except (ValueError, TypeError):
            pass
        raise Invalid(f"after: {quoted(cursor)} is not a cursor that this list gave out")

    def _signature(self, body: bytes) -> bytes:
        signed = self.scope.encode() + b"\0" + body
        return hashlib.blake2b(signed, key=self.secret, digest_size=_SIGNATURE_BYTES).digest()


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    cursor_of: Callable[[T], str]
    has_next: bool
    has_previous: bool
    total: int | Callable[[], Awaitable[int]]  # A function defers the count until it is asked for.

    def with_items(self, items: Sequence[U], stands_for: Callable[[U], T]) -> "Page[U]":
        """The same page and cursors with other items, such as records in place of their ids."""
        return Page(
            items,
            lambda item: self.cursor_of(stands_for(item)),
            self.has_next,
            self.has_previous,
            self.total,
        )


class Window:
    """The part of a list that a client asked for."""

    def __init__(self, secret: bytes, scope: str, first: int, after: str | None) -> None:
        if not 0 <= first <= LARGEST_PAGE:
            raise Invalid(f"first: must be from 0 to {LARGEST_PAGE}, not {first}")
        self._cursors = Cursors(secret, scope)
        self.first = first
        self.limit = first + 1  # The extra item shows whether there is a next page.
        self.after = None if after is None else self._cursors.read(after)

    def page(
        self,
        fetched: Sequence[T],
        key: Callable[[T], Key],
        total: int | Callable[[], Awaitable[int]],
    ) -> Page[T]:
        return Page(
            fetched[: self.first],
            lambda item: self._cursors.issue(key(item)),
            has_next=len(fetched) > self.first,
            has_previous=self.after is not None,
            total=total,
        )

    def over(self, whole: Sequence[T], key: Callable[[T], Key]) -> Page[T]:
        """For a list that is cached whole, and sorted by `key`."""
        start = 0 if self.after is None else bisect_right(whole, self.after, key=key)
        return self.page(whole[start : start + self.limit], key, len(whole))

    @property
    def after_id(self) -> str | None:
        return self.after[0] if self.after else None

    @property
    def after_observation(self) -> tuple[datetime, str] | None:
        return (parse_instant(self.after[0]), self.after[1]) if self.after else None


def by_observation(run: Run) -> Key:
    return [run.observed_at, run.id]
