"""Answers the fields of an object, or the items of a list, with as few tasks as it can."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import Context, copy_context
from operator import length_hint
from typing import Any, TypeVar

from kernelgraph.db.engine.time_share import TimeShare

T = TypeVar("T")
MOST_TASKS = 400


class _Group:
    """Siblings of which some are yet to start."""

    __slots__ = ("arguments", "context", "rest", "tasks", "work")

    def __init__(
        self, rest: Iterator[Any], work: Callable[..., Awaitable[None]], arguments: tuple[Any, ...]
    ) -> None:
        self.rest, self.work, self.arguments = rest, work, arguments
        self.context: Context = copy_context()
        self.tasks: list[asyncio.Task[None]] = []

    async def help(self) -> None:
        try:
            for item in self.rest:
                await self.work(item, *self.arguments)
        except Exception:
            for _ in self.rest:  # Their parent has failed, so nobody need start them.
                pass
            raise


class Siblings:
    """Runs all the siblings of one operation.

    Most find their document in the cache and never wait, so they are awaited in turn. Only if one
    does wait do other tasks take on the rest, so that their reads go out together. Each runs from
    start to end in one task, so its context variables stay its own.
    """

    def __init__(self, time_share: TimeShare) -> None:
        self._time_share = time_share
        self._groups: dict[_Group, None] = {}  # This is a set that keeps its order.
        self._spare_tasks = MOST_TASKS
        self._adding = False

    async def each(
        self, items: Iterable[T], work: Callable[..., Awaitable[None]], *arguments: Any
    ) -> None:
        """Awaits `work(item, *arguments)` for each item. The first error stops the others."""
        rest = iter(items)
        group = _Group(rest, work, arguments)
        self._groups[group] = None
        if not self._adding:
            self._add_tasks_soon()
        try:
            for item in rest:
                await work(item, *arguments)
            while group.tasks:
                await group.tasks.pop()
        finally:
            # A stopped task's traceback leads to its group, so a group must not keep its tasks.
            while group.tasks:
                group.tasks.pop().cancel()
            self._groups.pop(group, None)

    def _add_tasks_soon(self) -> None:
        self._adding = True
        self._time_share.once_idle(self._add_tasks)

    def _add_tasks(self) -> None:
        self._adding = False
        for group in list(self._groups):
            wanted = length_hint(group.rest)
            if wanted <= self._spare_tasks:
                del self._groups[group]
            for _ in range(min(wanted, self._spare_tasks)):
                self._spare_tasks -= 1
                group.tasks.append(asyncio.create_task(group.help(), context=group.context.copy()))
                group.tasks[-1].add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._spare_tasks += 1
        if not task.cancelled():
            task.exception()  # Only one error of a group is raised, and asyncio would log the rest.
        if self._groups and not self._adding:
            self._add_tasks_soon()
