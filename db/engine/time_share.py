"""Makes work that computes for long give way to the requests on its event loop.

A loop that grows with the data iterates over `time_share.over(items)`. One call that cannot be cut
up, and whose input has no bound, runs in `asyncio.to_thread`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import ClassVar, TypeVar

from kernelgraph.db.engine.tasks import Waiters

T = TypeVar("T")
SLICE_SECONDS = 0.008
# A normal request needs about ten passes of the loop, and each has a slice of a costly one in it.
_LATER_SLICE_SECONDS = 0.002
_LONGEST_REST_SECONDS = 0.05
_WOKEN_AT_ONCE = 32


class TimeShare:
    """The time of one piece of work. On each pass of the event loop, its tasks share one slice.

    Long work awaits `take` between its steps. A hot loop may first compare `ends_at` with
    `perf_counter`, which is quicker.
    """

    # The requests that are giving way divide one slice, so many hold others up no more than one.
    _giving_way: ClassVar[set["TimeShare"]] = set()

    def __init__(self, *, is_request: bool) -> None:
        """Other work, such as the writer's, has many waiting for it, so it gets whole slices."""
        self._is_request = is_request
        # This is 0 until the work first runs in a pass. A write has many short loops, each with a
        # share of its own, so those begin with a slice and never touch the event loop.
        self.ends_at = 0.0 if is_request else perf_counter() + SLICE_SECONDS
        self._waiting = 0  # how many of its tasks have given way
        self._overrun = 0.0
        self._longest_slice = SLICE_SECONDS
        self._afterwards: list[Callable[[], None]] = []
        self._waiters: Waiters | None = None
        self._next_pass: asyncio.Handle | None = None

    async def take(self) -> None:
        """Returns at once while the slice lasts, and else after other requests have run."""
        while (moment := perf_counter()) > self.ends_at:
            if not self.ends_at:
                rivals = len(self._giving_way) if self._is_request else 0
                self.ends_at = moment + min(self._longest_slice, SLICE_SECONDS / (1 + rivals))
                self._await_next_pass()
                return
            self._overrun = max(self._overrun, moment - self.ends_at)
            if self._is_request:
                self._longest_slice = _LATER_SLICE_SECONDS
            await self._give_way()

    def once_idle(self, callback: Callable[[], None]) -> None:
        """Calls back once the request waits for something other than its next slice."""
        self._afterwards.append(callback)
        self._await_next_pass()

    async def _give_way(self) -> None:
        if self._waiters is None:
            self._waiters = Waiters()
        self._await_next_pass()
        self._giving_way.add(self)
        self._waiting += 1
        try:
            await self._waiters.wait()
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._giving_way.remove(self)

    def _await_next_pass(self) -> None:
        if self._next_pass is None:
            self._next_pass = asyncio.get_running_loop().call_soon(self._end_slice)

    def _end_slice(self) -> None:
        if self._is_request and self._overrun > SLICE_SECONDS:
            # One step took far too long. Others need many passes to finish, so they get as long.
            rest = min(self._overrun, _LONGEST_REST_SECONDS)
            self._next_pass = asyncio.get_running_loop().call_later(rest, self._resume)
        else:
            self._resume()

    def _resume(self) -> None:
        self.ends_at, self._overrun, self._next_pass = 0.0, 0.0, None
        if self._waiters:
            self._waiters.wake(_WOKEN_AT_ONCE)
            self._await_next_pass()
        else:
            while self._afterwards:
                self._afterwards.pop()()


_current = ContextVar[TimeShare | None]("time_share", default=None)


@contextmanager
def of_one_request() -> Iterator[None]:
    """All the tasks that start inside it have one share."""
    token = _current.set(TimeShare(is_request=True))
    try:
        yield
    finally:
        _current.reset(token)


def current() -> TimeShare:
    """The request's share, or a new one outside any request."""
    return _current.get() or TimeShare(is_request=False)


async def over(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, giving way between them."""
    share = current()
    for item in items:
        if perf_counter() > share.ends_at:
            await share.take()
        yield item
