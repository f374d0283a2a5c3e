"""Implementations."""

from typing import Self

import strawberry

import catalog.implementations
from catalog import names
from catalog.digests import as_digest
from graph.common.costs import LOOKUP, cost
from graph.common.fields import ByDigest, Info
from graph.common.nodes import Manifested
from graph.projects import Project
from resolvers import implementations


@strawberry.type(description="One revision of a kernel's code.")
class Implementation(Manifested):
    noun = implementations.NOUN
    stored: strawberry.Private[catalog.implementations.Implementation]

    @classmethod
    def of(cls, record: catalog.implementations.Implementation) -> Self:
        return cls(stored=record, id=strawberry.ID(record.id))

    @strawberry.field(description='For people: "submission 383905".')
    def name(self) -> str:
        return names.implementation_name(self.stored)

    @strawberry.field(description="Its version, or else its commit.")
    def revision(self) -> str | None:
        revision = self.stored.shown.spec.project_revision
        return revision.version or revision.commit

    @strawberry.field(description="What it is written in, or `unknown`.")
    def language(self) -> str:
        return self.stored.shown.spec.callable.language

    @strawberry.field(description="Its licence, as concluded or else as declared.")
    def license(self) -> str | None:
        return self.stored.license

    @strawberry.field(description="Whether it names its source file or its repository.")
    def source_available(self) -> bool:
        return self.stored.source_available

    @strawberry.field(description="The first install command that its manifest states.")
    def install_command(self) -> str | None:
        variants = self.stored.shown.spec.build_variants or ()
        return next(filter(None, (variant.install.command for variant in variants)), None)

    @strawberry.field(
        description="Whose it is. Null where it came without a project.", metadata=cost(LOOKUP)
    )
    async def project(self, info: Info) -> Project | None:
        slug = self.stored.project
        return await Project.with_slug(info, slug) if slug else None

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return info.context.url(f"/implementations/{self.stored.id}")


@strawberry.type
class ImplementationQueries:
    @strawberry.field(description="One implementation.", metadata=cost(LOOKUP))
    async def implementation(self, info: Info, id: ByDigest) -> Implementation | None:
        return await Implementation.find(info, as_digest(id))
