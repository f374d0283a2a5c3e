"""Stores what readers find, a batch at a time, and keeps count."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from catalog import units
from catalog.batch import Annotation, Item, Outcome, Refusal
from catalog.records import Stored
from catalog.runs import Run
from db import annotations, publishing
from db.changes import Changes
from resolvers import ranks, runs
from resolvers.context import Context
from resolvers.identity import OPERATOR
from sources.reading import Found, Note, NotRead, Skipped

_KEPT = 1000
SHOWN = 20


@dataclass(frozen=True)
class Placed:
    """How a run ranks."""

    id: str
    implementation: str
    value: str | None
    group: str
    rank: int | None
    of: int


@dataclass
class Summary:
    created: int = 0
    unchanged: int = 0
    refused: int = 0  # runs
    references_created: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    not_read: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)  # the first thousand
    refusal_count: int = 0
    may_supersede: dict[str, str] = field(default_factory=dict)
    sample: list[str] = field(default_factory=list)  # the first runs that were created
    placed: list[Placed] = field(default_factory=list)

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
        self.sample += [run.id for run in outcome.created[: SHOWN - len(self.sample)]]
        for unit in {run.primary.unit for run in outcome.created if run.primary}:
            if doubt := units.doubt_about(unit):
                self.notes[doubt] = None


class Target(Protocol):
    batch_bytes: float

    async def store(self, items: Sequence[Item]) -> Outcome: ...

    async def annotate(self, items: Sequence[Item]) -> list[Refusal]: ...

    async def place(self, ids: Sequence[str]) -> list[Placed]: ...


class Database:
    """Each batch is one transaction, so an interrupted import can simply be run again."""

    def __init__(self, context: Context, *, dry_run: bool) -> None:
        self._context, self._dry_run = context, dry_run
        # A dry run is one rehearsed write, so that its later records see its earlier ones.
        self.batch_bytes = float("inf") if dry_run else 2 << 20

    async def store(self, items: Sequence[Item]) -> Outcome:
        async def work(changes: Changes) -> Outcome:
            return await publishing.publish(changes, items)

        if not self._dry_run:
            return await self._context.store.write(work, OPERATOR)
        outcome, changes = await self._context.store.rehearse(work)
        if not changes.empty:
            self._context.read_afresh(changes)
        return outcome

    async def annotate(self, items: Sequence[Item]) -> list[Refusal]:
        if self._dry_run:
            return []
        return await self._context.store.write(
            lambda changes: annotations.restore(changes, items), OPERATOR
        )

    async def place(self, ids: Sequence[str]) -> list[Placed]:
        context = self._context
        if not self._dry_run:
            context.read_afresh()  # quicker than following all of the import's events
        library, placed = context.library, []
        for run in await library.runs.require_many(ids):
            group = await library.groups.require(run.group)
            placed.append(
                Placed(
                    run.id,
                    await runs.implementation_name(context, run),
                    run.primary.display if run.primary else None,
                    await runs.group_title(context, group),
                    await ranks.rank_of(context, run),
                    group.ranked_count,
                )
            )
        return placed


class Importer:
    def __init__(self, target: Target, progress: Callable[[Summary], None] = lambda _: None):
        self.summary = Summary()
        self._target, self._progress = target, progress
        self._waiting: list[Item] = []
        self._annotations: list[Item] = []

    async def run(self, found: Iterator[Found]) -> Summary:
        # Files are read in a thread, one batch ahead of the database.
        batch = await asyncio.to_thread(self._next_batch, found)
        while batch:
            outcome, batch = await asyncio.gather(
                self._target.store(batch), asyncio.to_thread(self._next_batch, found)
            )
            self.summary.add(outcome)
            self._waiting += [item for item, _ in outcome.waiting]
            self._progress(self.summary)
        # Their protocols and environments may have come in a later file.
        waiting = iter(self._waiting)
        while batch := self._next_batch(waiting):
            outcome = await self._target.store(batch)
            self.summary.add(outcome)
            for _, refusal in outcome.waiting:
                self.summary.refuse(refusal)
        for start in range(0, len(self._annotations), 200):
            for refusal in await self._target.annotate(self._annotations[start : start + 200]):
                self.summary.refuse(refusal)
        self.summary.placed = await self._target.place(self.summary.sample)
        return self.summary

    def _next_batch(self, found: Iterator[Found]) -> list[Item]:
        batch: list[Item] = []
        shared: set[int] = set()
        size = 0
        for each in found:
            match each:
                case Item(record=record) if isinstance(record, Annotation):
                    self._annotations.append(each)
                case Item(record=record) if id(record) not in shared:
                    shared.add(id(record))
                    batch.append(each)
                    size += len(record.document) if isinstance(record, Stored) else 200
                    # A result file's run comes last, after all that it names.
                    ends_a_row = isinstance(record, Run) or size > 2 * self._target.batch_bytes
                    if size > self._target.batch_bytes and ends_a_row:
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
