"""Standard input, read so that a signal can end the process."""

import asyncio
import os
from concurrent.futures import Future
from threading import Thread

from anyio import AsyncFile


class Stdin(AsyncFile[str]):
    """The SDK waits for its reading thread, and so outlives Ctrl-C until another line arrives."""

    def __init__(self) -> None:
        # Python aborts if it exits while a thread reads `sys.stdin`, so this is a file of our own.
        super().__init__(os.fdopen(0, encoding="utf-8", errors="replace", closefd=False))

    async def readline(self) -> str:
        line = Future[str]()
        line.set_running_or_notify_cancel()

        def read() -> None:
            try:
                line.set_result(self.wrapped.readline())
            except OSError as error:
                line.set_exception(error)

        Thread(target=read, daemon=True).start()
        return await asyncio.wrap_future(line)
