"""Protocols, environments, implementations and projects."""

from typing import Any, Self

import strawberry

from catalog import names, records
from graph.scalars import JSON, Digest, Info, SafeInt, described
from graph.values import KeyValue, Node, key_values

PROJECT_PREFIX = "project:"


@strawberry.type
class Manifested(Node):
    stored: strawberry.Private[records.Stored[Any]]

    @strawberry.field(description="The hash of its manifest, in which `metadata` never counts.")
    def digest(self) -> Digest:
        return Digest(self.stored.id)

    @strawberry.field(description="Its whole manifest.")
    def manifest(self) -> JSON:
        return JSON(self.stored.json())


@strawberry.type(description="The program that took a measurement.")
class Harness:
    name: str = described("Its name, or `unknown`.")
    version: str | None = described("Its version.")
    repository: str | None = described("Where its code is.")
    commit: str | None = described("The commit that was run.")


@strawberry.type(description="How a measurement was taken.")
class Protocol(Manifested):
    name: str = described("Its manifest's name.")
    title: str | None = described("Its manifest's title.")
    harness: Harness = described("The program that took the measurement.")
    timer: str = described("The clock that it read, or `unknown`.")
    primary_statistic: str = described("The statistic that it ranks by.")
    correctness_reference: str | None = described("What outputs were compared with.")
    comparator: str | None = described("How outputs were compared.")
    comparability_family: str | None = described("The protocols that it resembles.")
    comparability_notes: str | None = described("What to know before comparing its results.")

    @classmethod
    def of(cls, record: records.Protocol) -> Self:
        metadata, spec = record.manifest.metadata, record.manifest.spec
        check, family = spec.correctness, spec.comparability
        return cls(
            stored=record,
            id=strawberry.ID(record.id),
            name=metadata.name,
            title=metadata.title,
            harness=Harness(**vars(spec.harness)),
            timer=spec.measurement.timer,
            primary_statistic=spec.measurement.primary_statistic,
            correctness_reference=check.reference if check else None,
            comparator=check.comparator if check else None,
            comparability_family=family.family if family else None,
            comparability_notes=family.notes if family else None,
        )


@strawberry.type(description="A GPU.")
class Hardware:
    vendor: str = described("Its maker, as a token.")
    product: str = described('Its name: "NVIDIA B200".')
    architecture: str = described("Such as `sm_100`, or `unknown`.")
    form_factor: str | None = described("Such as SXM or PCIe.")
    memory_bytes: SafeInt | None = described("Its memory.")
    display: str = described('For people: "NVIDIA B200 (sm_100)".')


@strawberry.type(description="The hardware and software under a measurement.")
class Environment(Manifested):
    stored: strawberry.Private[records.Environment]
    name: str = described("Its manifest's name.")
    title: str | None = described("Its manifest's title.")

    @classmethod
    def of(cls, record: records.Environment) -> Self:
        named = record.manifest.metadata
        return cls(stored=record, id=strawberry.ID(record.id), name=named.name, title=named.title)

    @strawberry.field(description="The GPU.")
    def hardware(self) -> Hardware:
        stated = self.stored.manifest.spec.hardware
        return Hardware(
            vendor=stated.vendor,
            product=stated.product,
            architecture=stated.architecture,
            form_factor=stated.form_factor,
            memory_bytes=SafeInt(stated.memory_bytes) if stated.memory_bytes else None,
            display=names.hardware_label(stated),
        )

    @strawberry.field(description="Driver, toolkit, framework and libraries, with their versions.")
    def software(self) -> list[KeyValue]:
        return key_values(names.software_versions(self.stored.manifest.spec.software).items())


@strawberry.type(description="A library, a vendor or a person whose kernels are measured.")
class Project(Node):
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")

    @classmethod
    def named(cls, slug: str, name: str) -> Self:
        return cls(id=strawberry.ID(PROJECT_PREFIX + slug), slug=slug, name=name)


@strawberry.type(description="One revision of a kernel's code.")
class Implementation(Manifested):
    stored: strawberry.Private[records.Implementation]

    @classmethod
    def of(cls, record: records.Implementation) -> Self:
        return cls(stored=record, id=strawberry.ID(record.id))

    @strawberry.field(description='For people: "submission 383905".')
    def name(self) -> str:
        return names.implementation_name(self.stored)

    @strawberry.field(description="Its version, or else its commit.")
    def revision(self) -> str | None:
        revision = self.stored.manifest.spec.project_revision
        return revision.version or revision.commit

    @strawberry.field(description="What it is written in, or `unknown`.")
    def language(self) -> str:
        return self.stored.manifest.spec.callable.language

    @strawberry.field(description="Its licence, as concluded or else as declared.")
    def license(self) -> str | None:
        return self.stored.license

    @strawberry.field(description="Whether it names its source file or its repository.")
    def source_available(self) -> bool:
        return self.stored.source_available

    @strawberry.field(description="The first install command that its manifest states.")
    def install_command(self) -> str | None:
        variants = self.stored.manifest.spec.build_variants or ()
        return next(filter(None, (variant.install.command for variant in variants)), None)

    @strawberry.field(description="Whose it is. Null where it came without a project.")
    async def project(self, info: Info) -> Project | None:
        slug = self.stored.project
        if slug is None:
            return None
        known = await info.context.library.projects.load(slug)
        return Project.named(slug, known.name if known else slug)
