"""Runs a coroutine in a process of its own, within limits of memory and time.

A thread would not do. A parser holds Python's lock for a whole file, a thread cannot be stopped,
and the memory that it took would stay with the worker.
"""

import asyncio
import multiprocessing
import os
import resource
import signal
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, TypeAlias, TypeVar

import anyio

from kernelgraph.catalog.common import errors, stopping
from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.db.engine.client import explained
from kernelgraph.resolvers.jobs.allowances import Allowance

T = TypeVar("T")
Tell: TypeAlias = Callable[[Any], None]
# Each process is a fork of one that has imported this and done nothing else, so it starts at once.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["kernelgraph.resolvers.jobs.preloaded"])
_SECONDS_TO_STOP = 3
_NICENESS = 5
_TOLD, _DONE, _REFUSED, _FAILED = range(4)


async def run(work: Callable[[Tell], Awaitable[T]], allowance: Allowance, told: Tell) -> T:
    """`work` must be picklable. What it tells along the way is passed to `told`."""
    ours, its = _FORKS.Pipe()
    process = _FORKS.Process(target=_serve, args=(work, allowance, its))
    starting = asyncio.ensure_future(asyncio.to_thread(process.start))
    try:
        await asyncio.shield(starting)
        its.close()
        async with asyncio.timeout(allowance.seconds):
            result: T = await _follow(ours, allowance, told)
            return result
    except TimeoutError:
        raise LimitExceeded(
            f"This took more than the server's {allowance.seconds:g} seconds "
            f"(KERNELGRAPH_{allowance.timeout_setting}). Send fewer results at a time"
        ) from None
    finally:
        await asyncio.shield(_end(process, starting, ours, its))


async def _follow(line: Connection, allowance: Allowance, told: Tell) -> Any:
    while True:
        await anyio.wait_readable(line.fileno())
        os.set_blocking(line.fileno(), True)  # uvloop turns this off for whatever it watches.
        try:
            kind, value = await asyncio.to_thread(line.recv)
        except (EOFError, OSError):
            # A library that is written in Rust ends the process when it runs out of memory.
            cause = f"The job's process ended early. Perhaps it {_over_memory(allowance)}"
            raise LimitExceeded(cause) from None
        if kind == _DONE:
            return value
        if kind == _REFUSED:
            raise errors.of_code(*value)
        if kind == _FAILED:
            raise RuntimeError(f"A job failed in its own process:\n{value}")
        told(value)


def _over_memory(allowance: Allowance) -> str:
    most = allowance.memory_bytes
    return f"needed more than {most:,} bytes of memory (KERNELGRAPH_IMPORT_MEMORY_BYTES)"


async def _end(process: BaseProcess, starting: Awaitable[None], *ends: Connection) -> None:
    """Closing the line asks it to stop, so that it leaves no transaction open."""
    try:
        await starting
    finally:
        for end in ends:
            end.close()
    with anyio.move_on_after(_SECONDS_TO_STOP):
        await anyio.wait_readable(process.sentinel)
    if process.is_alive():
        process.kill()


def _serve(work: Callable[[Tell], Awaitable[Any]], allowance: Allowance, line: Connection) -> None:
    os.nice(_NICENESS)
    os.environ["RUST_BACKTRACE"] = "0"  # Out of memory, Rust would hang while it prints one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server gets it too, and closes the line.
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (allowance.memory_bytes,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(asyncio.CancelledError, SystemExit, OSError):
        asyncio.run(_answer(work, allowance, line))
    os._exit(0)  # Python would spend a long time freeing what nobody needs.


async def _answer(
    work: Callable[[Tell], Awaitable[Any]], allowance: Allowance, line: Connection
) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop_once_alone() -> None:
        line.poll(None)  # The server sends nothing, so this returns once it has hung up or died.
        signal.alarm(_SECONDS_TO_STOP)
        stopping.asked.set()
        with suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(task.cancel)

    Thread(target=stop_once_alone, daemon=True).start()
    loop.add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        line.send((_DONE, await work(lambda value: line.send((_TOLD, value)))))
    except MemoryError:
        line.send((_REFUSED, (LimitExceeded.code, f"The job {_over_memory(allowance)}")))
    except Exception as error:
        if expected := explained(error):
            line.send((_REFUSED, (expected.code, str(expected), expected.field)))
        else:
            line.send((_FAILED, traceback.format_exc()))
