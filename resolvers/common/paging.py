"""Keyset cursors, signed so that a client can neither forge one nor move it to another list."""

import base64
import hashlib
import hmac
from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import orjson

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.spans import Span

T = TypeVar("T")
U = TypeVar("U")
Key = list[Any]
DEFAULT_PAGE, LARGEST_PAGE = 25, 100
_SIGNATURE_BYTES = 9


@dataclass(frozen=True)
class Cursors:
    """The cursors of one list."""

    secret: bytes
    scope: str

    def issue(self, key: Key) -> str:
        body = orjson.dumps(key)
        return base64.urlsafe_b64encode(self._signature(body) + body).decode().rstrip("=")

    def read(self, cursor: str, argument: str = "after") -> Key:
        try:
            body = base64.urlsafe_b64decode(cursor + "==")[_SIGNATURE_BYTES:]
            key: Key = orjson.loads(body)
            if hmac.compare_digest(self.issue(key), cursor):
                return key
        except (ValueError, TypeError):
            pass
        raise Invalid(f"{argument}: {quoted(cursor)} is not a cursor that this list gave out")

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
        """The same page and cursors with other items, such as documents in place of their ids."""
        return Page(
            items,
            lambda item: self.cursor_of(stands_for(item)),
            self.has_next,
            self.has_previous,
            self.total,
        )


class Paging(NamedTuple):
    """The four arguments of a paged list, as the Relay specification has them."""

    first: int | None = None
    after: str | None = None
    last: int | None = None
    before: str | None = None

    def or_else(self, outer: "Paging") -> "Paging":
        """Takes the size from `outer` if it has none, and likewise `after`."""
        sized = self if (self.first, self.last) != (None, None) else outer
        after = outer.after if self.after is None else self.after
        return Paging(sized.first, after, sized.last, self.before)


class Window:
    """The part of a list that a client asked for."""

    def __init__(self, secret: bytes, scope: str, paging: Paging) -> None:
        first, after, last, before = paging
        for name, size in (("first", first), ("last", last)):
            if size is not None and not 0 <= size <= LARGEST_PAGE:
                raise Invalid(f"{name}: must be from 0 to {LARGEST_PAGE}, not {size}")
        self._cursors, self._last = Cursors(secret, scope), last
        only_before = before is not None and after is None
        backwards = first is None and (last is not None or only_before)
        self.size = next(size for size in (first, last, DEFAULT_PAGE) if size is not None)
        self.span = Span(
            limit=max(self.size, last or 0) + 1,  # The extra item shows whether there are more.
            after=None if after is None else tuple(self._cursors.read(after, "after")),
            before=None if before is None else tuple(self._cursors.read(before, "before")),
            backwards=backwards,
        )

    def span_by_time(self) -> Span:
        """For a list that is sorted by a time, which a cursor holds as text."""
        after, before = (
            key and (parse_instant(key[0]), *key[1:]) for key in (self.span.after, self.span.before)
        )
        return replace(self.span, after=after, before=before)

    def page(
        self,
        read: Sequence[T],
        key: Callable[[T], Key],
        total: int | Callable[[], Awaitable[int]],
    ) -> Page[T]:
        """`read` has the items of the span, in the order of reading."""
        items, has_more = read[: self.size], len(read) > self.size
        if self.span.backwards:
            items, has_previous, has_next = items[::-1], has_more, self.span.before is not None
        elif self._last is None:
            has_previous, has_next = self.span.after is not None, has_more
        else:
            items = items[max(len(items) - self._last, 0) :]
            has_previous, has_next = len(read) > self._last, has_more
        return Page(
            items, lambda item: self._cursors.issue(key(item)), has_next, has_previous, total
        )

    def over(self, whole: Sequence[T], key: Callable[[T], Key]) -> Page[T]:
        """For a list that is cached whole, and sorted by `key`."""
        span = self.span
        start = bisect_right(whole, list(span.after), key=key) if span.after else 0
        end = bisect_left(whole, list(span.before), key=key) if span.before else len(whole)
        places = range(start, end)[:: -1 if span.backwards else 1][: span.limit]
        return self.page([whole[place] for place in places], key, len(whole))


def by_date(run: Run) -> Key:
    return [run.counts_from, run.id]
