"""Imports."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.publishing import imports as catalog_imports
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.imports import ImportState
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.review.moderation import ModerationAct
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.publishing.imports import imports

strawberry.enum(
    ImportState,
    description="Sending an INTERRUPTED import again completes it. A RETRACTED one was undone.",
)
ImportId: TypeAlias = Annotated[strawberry.ID, about("The import's id.")]


@strawberry.type(description="A file, or a part of one, that was not taken.")
class Refusal:
    file: str | None = described("The name that its sender gave it.")
    line: int | None = described("Null where the whole file is meant, or it has no lines.")
    path: str | None = described("The place within its JSON, such as `benchmarks.3.stats`.")
    cause: str = described("Why. Any advice follows on further lines.")

    @classmethod
    def of(cls, refusal: replies.Refusal) -> Self:
        file, path = refusal["file"] or None, refusal["path"] or None
        return cls(file=file, line=refusal["line"], path=path, cause=refusal["cause"])


@strawberry.type(description="One use of `kernelgraph import`, `importCreate` or `POST /imports`.")
class Import(Node):
    noun = imports.NOUN
    document: strawberry.Private[catalog_imports.Import]
    state: ImportState = described("How it stands.")
    created_at: datetime = described("When it began.")
    by: str | None = described("Its sender's name. Null as for `Run.publishedBy`.")
    progress: float = described("The share of its files that has been read, from 0 to 1.")
    created: int = described("How many runs it has created.")
    unchanged: int = described("How many of its runs were stored already.")
    refused: int = described("How many of its runs were refused.")
    projects: list[str] = described(
        "The slugs of its runs' projects, up to 100.", metadata=cost(items=2)
    )
    gpus: list[str] = described("Its runs' GPUs, up to 100.", metadata=cost(items=2))

    @classmethod
    def of(cls, document: catalog_imports.Import) -> Self:
        return cls(
            document=document,
            id=strawberry.ID(document.id),
            state=document.state,
            created_at=document.created_at,
            by=cut(document.by),
            progress=document.progress,
            created=document.created,
            unchanged=document.unchanged,
            refused=document.refused,
            projects=list(document.projects),
            gpus=list(document.gpus),
        )

    @strawberry.field(
        description="The runs that it created. A dry run has those that it would create.",
        metadata=cost(QUERY, counting=SCAN),
    )
    async def runs(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyRun]:
        paging = Paging(first, after, last, before)
        page = await imports.runs_of(info.context, self.document, paging)
        return Connection(page=page, wrap=graph_runs.Run.of)

    @strawberry.field(
        description="Each time that it was undone or reinstated, oldest first.",
        metadata=cost(items=2),
    )
    def moderation(self) -> list[ModerationAct]:
        return list(map(ModerationAct.of, self.document.moderation))

    @strawberry.field(
        description="Its first 1,000 refusals, for a day after it has ended. They quote its files, "
        "so only its sender and moderators get them. An import without a server keeps none.",
        metadata=cost(AGGREGATE, items=25),
    )
    async def refusals(self, info: Info) -> list[Refusal]:
        reply = await imports.reply_of(info.context, self.document.id)
        return list(map(Refusal.of, reply["refusals"]))

    @strawberry.field(
        description="Its warnings, which are shown as `refusals` are.",
        metadata=cost(AGGREGATE, items=25),
    )
    async def warnings(self, info: Info) -> list[str]:
        return (await imports.reply_of(info.context, self.document.id))["warnings"]

    @strawberry.field(
        description="What interrupted it. It is shown as `refusals` are, and is null where its "
        "server died.",
        metadata=cost(AGGREGATE),
    )
    async def error(self, info: Info) -> str | None:
        return (await imports.reply_of(info.context, self.document.id))["error"]

    @strawberry.field(description="Its page. A dry run has none, and leads to the form.")
    def url(self, info: Info) -> str:
        if imports.is_dry_run(info.context, self.document):
            return info.context.url("/import")
        return imports.url(info.context, self.document.id)


@strawberry.type(
    description="An import has stored a batch, has ended, or was undone or reinstated."
)
class ImportEvent(LoggedEvent):
    import_id: strawberry.Private[str]

    @strawberry.field(name="import", description="As it stands now.", metadata=cost(LOOKUP))
    async def import_(self, info: Info) -> Import:
        return await Import.require(info, self.import_id)


@strawberry.type
class ImportQueries:
    @strawberry.field(name="import", description="One import.", metadata=cost(LOOKUP))
    async def import_(self, info: Info, id: ImportId) -> Import | None:
        return Import.maybe(await imports.named(info.context, id))

    @strawberry.field(description="Imports, newest first.", metadata=cost(QUERY, counting=SCAN))
    async def imports(
        self,
        info: Info,
        project: Annotated[str | None, about("Only those with a run of this slug.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Import]:
        page = await imports.newest(info.context, project, Paging(first, after, last, before))
        return Connection(page=page, wrap=Import.of)


@strawberry.type
class ImportSubscriptions:
    @strawberry.subscription(
        description="An import's progress. Without `after`, it first says how the import stands."
    )
    async def import_changed(
        self, info: Info, id: ImportId, after: Since = None
    ) -> AsyncGenerator[ImportEvent, None]:
        async for offset in imports.changes(info.context, id, after):
            yield ImportEvent(offset=offset, import_id=imports.as_id(id))
