"""Implementations."""

from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.runs import implementations as catalog_implementations
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.filters import RunFilter
from kernelgraph.graph.access import projects as graph_projects
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.graph.common.lazy import LazyProject, LazyRun
from kernelgraph.graph.common.nodes import Manifested
from kernelgraph.graph.common.scalars import Digest
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.graph.runs.source_texts import SourceFile
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.runs import implementations, runs, source_texts
from kernelgraph.resolvers.runs.runs import RunOrder


@strawberry.type(description="One revision of a kernel's code.")
class Implementation(Manifested):
    noun = implementations.NOUN
    stored: strawberry.Private[catalog_implementations.Implementation]

    @classmethod
    def of(cls, document: catalog_implementations.Implementation) -> Self:
        return cls(stored=document, id=strawberry.ID(document.id))

    @strawberry.field(description='For people: "submission 383905".')
    def name(self) -> str:
        return names.implementation_name(self.stored)

    @strawberry.field(description="Its name as its manifest gives it, often with its operation.")
    def title(self) -> str:
        return str(self.stored.heading)

    @strawberry.field(description="Its version, or else its commit.")
    def revision(self) -> str | None:
        revision = self.stored.shown.spec.project_revision
        return revision.version or revision.commit

    @strawberry.field(description="What it is written in, or `unknown`.")
    def language(self) -> str:
        return self.stored.shown.spec.callable.language

    @strawberry.field(
        description="Its licence: its manifest's, or else the one that its publisher gave, or else "
        "its code's `SPDX-License-Identifier`."
    )
    def license(self) -> str | None:
        return self.stored.license

    @strawberry.field(description="Whether it names its source file or its repository.")
    def source_available(self) -> bool:
        return self.stored.source_available

    @strawberry.field(description="The http or https address that its manifest gives for its code.")
    def source_url(self) -> str | None:
        return self.stored.source_url

    @strawberry.field(
        description="Its code: the stored text that has its `contentDigest`. Empty without one, "
        "and while a contest hides it from you.",
        metadata=cost(LOOKUP, items=1),
    )
    async def files(self, info: Info) -> list[SourceFile]:
        stored = self.stored
        if digest := await source_texts.readable_digest(info.context, stored):
            return [
                SourceFile(name=stored.file_name, digest=Digest(digest), license=stored.license)
            ]
        return []

    @strawberry.field(
        description="When its code was removed from this server, if it was.", metadata=cost(LOOKUP)
    )
    async def source_removed_at(self, info: Info) -> datetime | None:
        return await source_texts.removed_at(info.context, self.stored)

    @strawberry.field(
        description="The close of a contest, until which only the project that entered this code "
        "and moderators get its `files`. Null where it is not hidden.",
        metadata=cost(LOOKUP),
    )
    async def source_hidden_until(self, info: Info) -> datetime | None:
        return await source_texts.hidden_until(info.context, self.stored)

    @strawberry.field(description="The first install command that its manifest states.")
    def install_command(self) -> str | None:
        variants = self.stored.shown.spec.build_variants or ()
        return next(filter(None, (variant.install.command for variant in variants)), None)

    @strawberry.field(
        description="Whose it is. Null where it came without a project.", metadata=cost(LOOKUP)
    )
    async def project(self, info: Info) -> LazyProject | None:
        slug = self.stored.project
        return await graph_projects.Project.with_slug(info, slug) if slug else None

    @strawberry.field(
        description="Its runs on every shape and GPU, newest observation first.",
        metadata=cost(QUERY, counting=AGGREGATE),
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
        own = RunFilter(implementation=self.stored.id)
        page = await runs.page(info.context, own, RunOrder.NEWEST_OBSERVED, paging)
        return Connection(page=page, wrap=graph_runs.Run.of)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return implementations.url(info.context, self.stored)


@strawberry.type
class ImplementationQueries:
    @strawberry.field(description="One implementation.", metadata=cost(QUERY))
    async def implementation(
        self, info: Info, id: Annotated[strawberry.ID, about("Its digest, or 12 or more digits.")]
    ) -> Implementation | None:
        return Implementation.maybe(await implementations.named(info.context, id))

    @strawberry.field(
        description=f"Up to {source_texts.MOST_NAMING} implementations with this `contentDigest`.",
        metadata=cost(QUERY, items=source_texts.MOST_NAMING),
    )
    async def implementations_by_content(
        self, info: Info, digest: Annotated[Digest, about("The SHA-256 of a file of code.")]
    ) -> list[Implementation]:
        found = await source_texts.implementations_naming(info.context, digest)
        return [Implementation.of(each) for each in found]
