"""A limit on time for work that seldom waits, as most of a request's does not."""

import asyncio
import time
from typing import Self


class TimeLimit:
    """Like `asyncio.timeout`, but it sets its timer only once the work inside it has waited."""

    def __init__(self, seconds: float) -> None:
        task = asyncio.current_task()
        assert task
        self.expired = False
        self._task, self._cancelling = task, task.cancelling()
        self._due = time.monotonic() + seconds
        self._pending: asyncio.Handle | asyncio.Task[None]

    def __enter__(self) -> Self:
        self._pending = self._task.get_loop().call_soon(self._set_timer)
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        self._pending.cancel()
        # If someone else has cancelled the task too, it stays cancelled.
        is_ours = self.expired and self._task.uncancel() <= self._cancelling
        if is_ours and kind is asyncio.CancelledError:
            raise TimeoutError from error

    def _set_timer(self) -> None:
        left = self._due - time.monotonic()
        self._pending = self._task.get_loop().call_later(left, self._when_due)

    def _when_due(self) -> None:
        self.expired = True
        self._task.cancel()
