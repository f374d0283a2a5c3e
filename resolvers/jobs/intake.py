"""Takes in a request's job: its rights, its limits, its place in line, and where it runs."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.history.check.replying import Checked
from kernelgraph.catalog.publishing.imports import Import
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.resolvers.cache.cache import Unstored
from kernelgraph.resolvers.common.context import Caller, Context, Options
from kernelgraph.resolvers.history.check import checking
from kernelgraph.resolvers.jobs import folders, processes
from kernelgraph.resolvers.jobs.job import Job, unheard
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.publishing.imports import imports, sending, undoing
from kernelgraph.resolvers.publishing.imports.sending import Advanced, Rehearsed
from kernelgraph.resolvers.service import open_service, open_store

T = TypeVar("T")
_TABLES = {noun.table.name: noun.table for noun in NOUNS}


class Intake:
    """Enter it before the files are received, so that a refusal costs no upload."""

    def __init__(self, context: Context, *, stores: Act | None) -> None:
        """A job that stores nothing needs no right. Without a publisher's, its limits are lower."""
        viewer, allowances = context.viewer, context.options.allowances
        if stores:
            context.require(stores)
        is_known = stores or rights.allows(viewer, Act.PUBLISH)

        def of_its_kind(storing: T, judging: T, anonymous: T) -> T:
            return storing if stores else judging if is_known else anonymous

        self._context, self._workshop = context, context.options.workshop
        self._sender = viewer.account if viewer and is_known else context.caller.address
        shop = self._workshop
        self._lane = of_its_kind(shop.storing, shop.judging, shop.anonymous) if shop else None
        self.allowance = of_its_kind(allowances.storing, allowances.judging, allowances.anonymous)
        self._advice = "" if is_known else " without a token that may publish"
        self._held = ExitStack()

    def __enter__(self) -> Self:
        if self._lane:
            self._held.enter_context(self._lane.place(self._sender))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @cached_property
    def folder(self) -> Path:
        """For the job's files. It is removed when the job ends."""
        return self._held.enter_context(folders.temporary())

    def check_size(self, size: int) -> None:
        if size > (most := self.allowance.upload_bytes):
            name = "MAX_ANONYMOUS_UPLOAD_BYTES" if self._advice else "MAX_UPLOAD_BYTES"
            raise LimitExceeded(
                f"The files have more than {most:,} bytes, which is the limit{self._advice} "
                f"(KERNELGRAPH_{name}). They may be compressed"
            )

    async def import_files(self, upload: Upload, patience: float) -> ImportReply:
        """An import that goes on for `patience` seconds past its first batch is left running."""
        begun = asyncio.get_running_loop().create_future()

        def told(news: Advanced) -> None:
            if news.import_id and not begun.done():
                begun.set_result(news.import_id)

        task = self._start(partial(sending.import_files, upload), told)
        try:
            await asyncio.wait([task, begun], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([task], timeout=patience if self._workshop else None)
        finally:
            if not (begun.done() and self._workshop):
                task.cancel()
        await self._context.follower.catch_up()
        if task.done():
            return task.result()
        return await imports.reply_of(self._context, begun.result())

    async def rehearse(self, upload: Upload) -> tuple[ImportReply, Import | None]:
        """A dry run, after which the request reads the database as if it had been stored."""
        unstored = Unstored(defaultdict(dict), [])

        def told(news: Advanced | Rehearsed) -> None:
            if isinstance(news, Rehearsed):
                unstored.documents[_TABLES[news.table]] |= news.documents
                unstored.patches.extend(news.patches)

        self._hold_in_worker()
        reply = await self._start(partial(sending.import_files, upload, tell_all=True), told)
        await self._context.follower.catch_up()
        self._context.use_own_cache(unstored)
        return reply, next(iter(unstored.documents[imports.NOUN.table].values()), None)

    async def check(self, upload: Upload, *, figures: bool) -> Checked:
        if figures:
            self._hold_in_worker()
        checked = await self._start(partial(checking.check_files, upload, figures=figures))
        await self._context.follower.catch_up()
        return checked

    async def moderate(self, change: undoing.Change, id: str, reason: str) -> None:
        await self._start(partial(undoing.carry_out, change, id, reason))
        await self._context.follower.catch_up()

    def _hold_in_worker(self) -> None:
        """What comes back has a part for each run, and takes the worker's own memory."""
        most = self._context.options.allowances.anonymous.runs
        self.allowance = replace(self.allowance, runs=most)

    def _start(
        self,
        work: Callable[[Job], Coroutine[Any, Any, T]],
        told: processes.Tell = unheard,
    ) -> asyncio.Task[T]:
        """The task takes over the folder and the place in line, since it may outlast us."""
        context, allowance = self._context, self.allowance
        job = Job(
            lambda: nullcontext(replace(context)),
            context.viewer,
            context.options.allowances.files_within(allowance),
            allowance.runs,
            told,
        )
        if self._workshop:
            apart = replace(job, opened=_Database.of(context).opened, tell=unheard)
            task = self._workshop.start(self._in_turn(partial(_with_line, work, apart), told))
        else:
            task = asyncio.create_task(work(job))
        held = self._held.pop_all()
        task.add_done_callback(lambda _: held.close())
        return task

    async def _in_turn(
        self, work: Callable[[processes.Tell], Awaitable[T]], told: processes.Tell
    ) -> T:
        assert self._lane
        async with self._lane.turn(self._sender):
            return await processes.run(work, self.allowance, told)


async def _with_line(work: Callable[[Job], Awaitable[T]], job: Job, tell: processes.Tell) -> T:
    return await work(replace(job, tell=tell))


@dataclass(frozen=True)
class _Database:
    """All that another process needs to open a request's context again."""

    url: str
    suffix: str
    options: Options
    viewer: Viewer | None

    @classmethod
    def of(cls, context: Context) -> Self:
        options = replace(context.options, issuer=None, renew=None, workshop=None)
        connection = context.store.connection
        return cls(connection.url, connection.suffix, options, context.viewer)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Context]:
        async with (
            open_store(self.url, self.suffix) as store,
            open_service(store, self.options, live=False) as service,
        ):
            yield replace(await service.context(Caller()), viewer=self.viewer)
