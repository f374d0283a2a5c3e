"""Wakes the subscribers who wait for a write."""

import asyncio

_FIRST_FEW = 20
_HEAD_START_SECONDS = 0.008


class Sleepers:
    """A few get a head start, in which they work out the answers that the rest will share.

    Otherwise each of the rest would wake, wait for that answer, and have to wake a second time.
    """

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], None] = {}  # This is a set that keeps its order.

    async def wait(self) -> None:
        woken: asyncio.Future[None] = asyncio.Future()
        self._waiting[woken] = None
        try:
            await woken
        except asyncio.CancelledError:
            self._waiting.pop(woken, None)
            raise

    def wake_all(self) -> None:
        waiting, self._waiting = list(self._waiting), {}
        _wake(waiting[:_FIRST_FEW])
        if rest := waiting[_FIRST_FEW:]:
            asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, _wake, rest)


def _wake(waiting: list[asyncio.Future[None]]) -> None:
    for woken in waiting:
        if not woken.cancelled():
            woken.set_result(None)
