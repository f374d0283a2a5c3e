"""Sends what readers find to a destination, a batch at a time, and keeps count."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from catalog import units
from catalog.batch import FollowUp, Item, Outcome, PlainRow, Refusal
from catalog.runs import Run
from catalog.stored import Stored
from resolvers import restoring, storing
from resolvers.common.context import Context
from resolvers.tokens import OPERATOR
from sources.reading import Found, Note, NotRead, Skipped

_KEPT = 1000
_BATCHES_AHEAD = 2
SHOWN = 20


@dataclass
class Summary:
    created: int = 0
    unchanged: int = 0
    refused: int = 0  # This counts runs, and `refusal_count` counts every kind of record.
    references_created: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    not_read: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)  # the first thousand
    refusal_count: int = 0
    may_supersede: dict[str, str] = field(default_factory=dict)
    sample: list[str] = field(default_factory=list)  # the first runs that were created

    def refuse(self, refusal: Refusal) -> None:
        self.refused += refusal.is_run
        self.refusal_count += 1
        if len(self.refusals) < _KEPT:
            self.refusals.append(refusal)

    def add(self, outcome: Outcome) -> None:
        self.created += len(outcome.created)
        self.unchanged += len(outcome.unchanged)
        self.references_created += outcome.references_created
        self.may_supersede |= outcome.may_supersede
        self.notes |= dict.fromkeys(outcome.notes)
        self.sample += [run.id for run in outcome.created[: SHOWN - len(self.sample)]]
        for unit in {run.primary.unit for run in outcome.created if run.primary}:
            if doubt := units.doubt_about(unit):
                self.notes[doubt] = None


class Destination(Protocol):
    """A database, or a server that writes to one. Either way, `storing.add` does the storing."""

    batch_bytes: float

    async def store(self, items: Sequence[Item]) -> Outcome: ...

    async def restore(self, items: Sequence[Item]) -> list[Refusal]: ...


class DatabaseDestination:
    """Each batch is one transaction, so an interrupted import can simply be run again."""

    def __init__(self, context: Context, *, dry_run: bool) -> None:
        self._context, self._dry_run = context, dry_run
        # A dry run stores nothing, so it is one batch, or later records would miss earlier ones.
        self.batch_bytes = float("inf") if dry_run else 2 << 20

    async def store(self, items: Sequence[Item]) -> Outcome:
        work = partial(storing.add, items=items)
        if self._dry_run:
            outcome, changes = await self._context.store.dry_run(work)
            if not changes.empty:
                self._context.use_own_cache(changes)
            return outcome
        outcome = await self._context.store.write(work, OPERATOR)
        # Starting from an empty cache is quicker than following all of an import's events.
        self._context.use_own_cache()
        return outcome

    async def restore(self, items: Sequence[Item]) -> list[Refusal]:
        if self._dry_run:
            return []
        return await self._context.store.write(partial(restoring.restore, items=items), OPERATOR)


class Importer:
    def __init__(
        self, destination: Destination, progress: Callable[[Summary], None] = lambda _: None
    ):
        self.summary = Summary()
        self._destination, self._progress = destination, progress
        self._waiting: list[Item] = []
        self._follow_ups: list[Item] = []

    async def run(self, found: Iterator[Found]) -> Summary:
        async with aclosing(self._batches(found)) as batches:
            async for batch in batches:
                outcome = await self._destination.store(batch)
                self.summary.add(outcome)
                self._waiting += [item for item, _ in outcome.waiting]
                self._progress(self.summary)
        # These runs lacked a protocol or an environment, which a later file may have brought.
        waiting = iter(self._waiting)
        while batch := self._next_batch(waiting):
            outcome = await self._destination.store(batch)
            self.summary.add(outcome)
            for _, refusal in outcome.waiting:
                self.summary.refuse(refusal)
        for start in range(0, len(self._follow_ups), 200):
            for refusal in await self._destination.restore(self._follow_ups[start : start + 200]):
                self.summary.refuse(refusal)
        return self.summary

    async def _batches(self, found: Iterator[Found]) -> AsyncGenerator[list[Item], None]:
        """One thread reads a few batches ahead, so that it keeps busy while MongoDB works."""
        thread = ThreadPoolExecutor(1)
        read = partial(asyncio.get_running_loop().run_in_executor, thread, self._next_batch, found)
        ahead = deque(read() for _ in range(_BATCHES_AHEAD))
        try:
            while batch := await ahead.popleft():
                ahead.append(read())
                yield batch
        finally:
            for reading in ahead:
                reading.cancel()
            thread.shutdown()

    def _next_batch(self, found: Iterator[Found]) -> list[Item]:
        batch: list[Item] = []
        shared: set[int] = set()
        size = 0
        for each in found:
            match each:
                case Item(record=PlainRow(table)) if table not in restoring.PLAIN_TABLES:
                    self.summary.not_read[table] += 1
                case Item(record=record) if isinstance(record, FollowUp):
                    self._follow_ups.append(each)
                case Item(record=record) if id(record) not in shared:
                    shared.add(id(record))
                    batch.append(each)
                    size += len(record.document) if isinstance(record, Stored) else 200
                    # Ending after a run keeps it with the records before it, which it names.
                    ends_a_row = isinstance(record, Run) or size > 2 * self._destination.batch_bytes
                    if size > self._destination.batch_bytes and ends_a_row:
                        break
                case Refusal():
                    self.summary.refuse(each)
                case Skipped(why):
                    self.summary.skipped[why] += 1
                case NotRead(kind):
                    self.summary.not_read[kind] += 1
                case Note(text):
                    self.summary.notes[text] = None
        return batch
