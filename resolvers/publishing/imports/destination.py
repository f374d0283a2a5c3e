"""Stores an import's batches as its sender's. Each is one transaction, so it can be sent again."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.catalog.publishing.batch import Item, Outcome, Refusal
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.engine.write import Work, Write
from kernelgraph.resolvers.access import subjects
from kernelgraph.resolvers.access.hidden_code import Sender
from kernelgraph.resolvers.cache.cache import Unstored
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.publishing import backfills, held_bundles, restoring, storing
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.resolvers.publishing.imports.ledger import Ledger
from kernelgraph.resolvers.runs import text_removal

T = TypeVar("T")
_HEARTBEAT_SECONDS = imports.LONGEST_SILENCE.total_seconds() / 5


class Destination:
    def __init__(
        self, context: Context, ledger: Ledger, progress: Callable[[], float], *, dry_run: bool
    ) -> None:
        self.summary, self.dry_run, self.has_begun = Summary(), dry_run, False
        # A dry run stores nothing, so it is one batch, or later documents would miss earlier ones.
        self.batch_bytes = float("inf") if dry_run else 2 << 20
        self.project: str | None = None  # the slug that `--project` or a held token gives
        self._context, self._ledger, self._progress = context, ledger, progress
        self._actor = context.viewer.id if context.viewer else None
        # A heartbeat beside a batch would make that batch look crowded.
        self._writing, self._wrote_at = asyncio.Lock(), time.monotonic()

    async def store(
        self,
        items: Sequence[Item],
        *,
        if_quiet: bool = False,
        on_sending: Sequence[Callable[[], None]] = (),
        project: str | None = None,
    ) -> Outcome:
        """With `if_quiet` it raises `Crowded` where storing this much would hold up others.

        `project` is the one that their texts are for, where that is not the import's.
        """
        context = self._context
        work = partial(
            self._add, await self._without_subjects(items), on_sending, project or self.project
        )
        if self.dry_run:
            outcome, write = await context.store.dry_run(work)
            if context.cache.dry_run is None or outcome.created:
                context.use_own_cache(Unstored(write.documents, write.patches))
        else:
            store = context.store
            send = store.write_if_quiet if if_quiet else partial(store.write, large=True)
            outcome = await self._write(send, context.charged(work))
            self.has_begun = True
            await backfills.finish(store, outcome.backfills)
            # Starting from an empty cache is quicker than following all of an import's events.
            context.use_own_cache()
        self.summary.add(outcome)
        return outcome

    async def restore(self, items: Sequence[Item]) -> list[Refusal]:
        items = await self._without_subjects(items)
        if self.dry_run:
            return []
        send = partial(self._context.store.write, large=True)
        refusals = await self._write(send, partial(restoring.restore, items=items))
        await backfills.finish_abandoned(self._context.store)  # A suspension may have begun one.
        return refusals

    async def stay_alive(self) -> None:
        """Runs until it is cancelled. Reading one file may take longer than an import may rest."""
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            if self.has_begun and time.monotonic() - self._wrote_at > _HEARTBEAT_SECONDS:
                await self._write(self._context.store.write, self._ledger.stay_alive)

    async def _write(self, send: Callable[..., Awaitable[T]], work: Work[T]) -> T:
        async with self._writing:
            result = await send(work, self._actor)
            self._wrote_at = time.monotonic()
            return result

    async def _add(
        self,
        unsigned: Sequence[Item],
        on_sending: Sequence[Callable[[], None]],
        project: str | None,
        write: Write,
    ) -> Outcome:
        write.on_sending += on_sending
        await self._ledger.check(write)
        items = list(map(self._signed, unsigned))
        viewer, refused = self._context.viewer, list[tuple[Item, Refusal]]()
        if (held := viewer.publishes_for if viewer else None) is not None:
            items, refused = await held_bundles.admit(self._context, Act.PUBLISH, items, write)
        for item, refusal in refused:
            if not isinstance(item.document, Run | SourceText):
                raise Forbidden(refusal.cause)  # The files are about another's project.
        notes = await text_removal.restore(write, items)
        outcome = await storing.add(write, items, Sender(held, project))
        outcome.notes += notes
        for item, refusal in refused:
            if isinstance(item.document, Run):
                outcome.waiting.append((item, replace(refusal, is_run=True)))
            else:
                outcome.texts_refused.append(
                    replace(refusal, cause=f"is not kept. {refusal.cause}")
                )
        if outcome.created or outcome.unchanged or not write.empty or self.has_begun:
            await self._ledger.count(write, self.summary, outcome, self._progress())
        return outcome

    def _signed(self, item: Item) -> Item:
        if not isinstance(run := item.document, Run):
            return item
        if (viewer := self._context.viewer) and not viewer.is_operator:
            run = run.as_published_by(viewer)
        return replace(item, document=replace(run, import_id=self._ledger.id))

    async def _without_subjects(self, items: Sequence[Item]) -> Sequence[Item]:
        secret = self._context.subject_secret
        if await subjects.has_strangers(secret, items):
            self.summary.note(subjects.OTHER_SECRET)
        return await subjects.hidden(secret, items, dry_run=self.dry_run)
