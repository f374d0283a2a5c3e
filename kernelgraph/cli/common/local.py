"""The API in this process, over the database itself."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from importlib import import_module
from typing import TypeVar

from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.catalog.publishing import table_lines
from kernelgraph.catalog.publishing.flat import ExportFilter
from kernelgraph.catalog.publishing.replies import CheckReply, ImportReply
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.cli.common.database import with_store
from kernelgraph.client.api import Api, Json, OnProgress, unheard
from kernelgraph.client.inputs import Reach
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.history.check import checking
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing import exporting, flat_export
from kernelgraph.resolvers.publishing.imports import imports, sending
from kernelgraph.resolvers.runs import text_removal
from kernelgraph.resolvers.service import Service
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings

T = TypeVar("T")
Asking = Callable[[str, Json], Awaitable[Json]]


def reach() -> Reach:
    settings = Settings.load()
    return Reach(settings.catalog_pointer, settings.max_file_bytes)


def export_snapshot(write: Callable[[bytes], object], show: ShowProgress) -> int:
    return with_store(lambda store: exporting.export(store, write, show))


def put_back(content: str, reason: str) -> str:
    """Gives the text's digest."""
    text = SourceText.of(content)
    with_store(lambda store: text_removal.put_back(store, text, reason))
    return text.id


@asynccontextmanager
async def asking(
    settings: Settings, *, as_operator: bool = False, caught_up: bool = False
) -> AsyncIterator[Asking]:
    """With `caught_up`, it first does what a server would have done after an import was killed."""
    token = settings.token.get_secret_value().strip() if settings.token else None
    # Strawberry is slow to load, and an import or a check has no need of it.
    build_schema = import_module("kernelgraph.graph.schema").build_schema
    async with configured_service(settings) as service:
        if caught_up:
            await imports.mark_abandoned(service.store)
            await detection.catch_up(service.store)
        schema = build_schema(service, settings.limits())
        written = service.follower.signal_writes_to(SERIES.name)

        async def ask(query: str, variables: Json) -> Json:
            asker = await _operator(service) if as_operator else Caller(token=token)
            answer: Json = await schema.answer(query, variables, asker)
            return answer

        yield ask
        if written.is_set():  # There may be no server to search these series.
            await detection.catch_up(service.store)


async def _operator(service: Service) -> Context:
    return replace(await service.context(Caller()), viewer=Viewer.operator())


class Local(Api):
    """It opens the database only once that is needed."""

    def __init__(self, *, as_operator: bool, caught_up: bool) -> None:
        self._settings = Settings.load()
        self._opening = asking(self._settings, as_operator=as_operator, caught_up=caught_up)
        self._ask: Asking | None = None
        self._runner, self._opened = asyncio.Runner(), AsyncExitStack()

    def close(self) -> None:
        with self._runner:
            self._run(self._opened.aclose())

    def answer(self, query: str, variables: Json) -> Json:
        self._ask = self._ask or self._run(self._opened.enter_async_context(self._opening))
        return self._run(self._ask(query, variables))

    def import_files(self, upload: Upload, on_progress: OnProgress = unheard) -> ImportReply:
        job = self._job(stores=not upload.is_on("dry_run"))
        job = replace(job, tell=lambda news: on_progress(news.progress, news.runs))
        return self._run(sending.import_files(upload, job))

    def check_files(self, upload: Upload, on_progress: OnProgress = unheard) -> CheckReply:
        return self._run(checking.check_files(upload, self._job(stores=False))).reply

    @contextmanager
    def table(self, filters: Mapping[str, str]) -> Iterator[table_lines.Table]:
        service = self._run(self._opened.enter_async_context(configured_service(self._settings)))
        lines = flat_export.lines(self._run(_operator(service)), ExportFilter.of(filters.items()))
        self._opened.push_async_callback(lines.aclose)
        yield table_lines.read(iter(lambda: self._run(anext(lines, b"")), b""))

    def _job(self, *, stores: bool) -> Job:
        @asynccontextmanager
        async def opened() -> AsyncIterator[Context]:
            async with configured_service(self._settings) as service:
                yield await _operator(service)
                if stores:  # There may be no server to search the new runs' series.
                    await detection.catch_up(service.store)

        return Job(opened, Viewer.operator(), self._settings.file_limits())

    def _run(self, work: Awaitable[T]) -> T:
        """After a signal, the work must unwind before the database is closed under it."""
        loop = self._runner.get_loop()
        task = asyncio.ensure_future(work, loop=loop)
        try:
            return loop.run_until_complete(task)
        finally:
            if task.cancel():
                loop.run_until_complete(asyncio.gather(task, return_exceptions=True))
