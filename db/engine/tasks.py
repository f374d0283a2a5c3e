"""Work that several tasks wait for."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
_WOKEN_AT_ONCE = 100


def detached(work: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """Its failure reaches whoever still waits, and asyncio does not log it if nobody does."""
    task = asyncio.create_task(work, context=context)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


class Waiters:
    """Tasks that wait to be woken, in the order in which they came.

    With `asyncio.Event` or `asyncio.shield`, each task that is cancelled searches a list of all
    the others, and those that are woken all run before any other request does.
    """

    def __init__(self) -> None:
        self._waiting: OrderedDict[asyncio.Future[None], None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._waiting)

    async def wait(self) -> None:
        woken: asyncio.Future[None] = asyncio.Future()
        self._waiting[woken] = None
        try:
            await woken
        except asyncio.CancelledError:
            self._waiting.pop(woken, None)
            raise

    def wake(self, count: int) -> None:
        for _ in range(min(count, len(self._waiting))):
            woken, _ = self._waiting.popitem(last=False)
            if not woken.cancelled():
                woken.set_result(None)

    def wake_all(self) -> None:
        """Wakes some on each pass of the event loop. Nobody may start to wait after this."""
        self.wake(_WOKEN_AT_ONCE)
        if self._waiting:
            asyncio.get_running_loop().call_soon(self.wake_all)


class Shared(Generic[T]):
    """One task that works for all who are inside a `with` block on it.

    When the last of them leaves early, it calls `abandoned` and is cancelled. Without that
    function it runs to its end.
    """

    def __init__(
        self,
        work: Coroutine[Any, Any, T],
        abandoned: Callable[[], object] | None,
        context: Context | None = None,
    ) -> None:
        self._abandoned, self._users, self._waiters = abandoned, 0, Waiters()
        self.task = detached(work, context)
        self.task.add_done_callback(self._ended)

    def _ended(self, _: object) -> None:
        self._abandoned = None  # It refers to our owner, and that cycle would keep the result.
        self._waiters.wake_all()

    def __enter__(self) -> Self:
        self._users += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if self._abandoned and not self._users and not self.task.done():
            self._abandoned()
            self.task.cancel()

    async def finished(self) -> None:
        if not self.task.done():
            with self:
                await self._waiters.wait()

    async def result(self) -> T:
        await self.finished()
        return self.task.result()
