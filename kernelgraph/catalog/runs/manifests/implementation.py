"""ImplementationRevision and SoftwareProject: the code that was measured, and whose it is."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from kernelgraph.catalog.runs.manifests.base import (
    ByToken,
    Commit,
    Digest,
    ListOf,
    Manifest,
    Model,
    Name,
    PositiveCount,
    T,
    Text50,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)


def _as_set(values: list[str]) -> list[str]:
    """Sorted by UTF-16 code unit, as canonical JSON sorts keys."""
    return sorted(set(values), key=lambda value: value.encode("utf-16-be"))


SetOf = Annotated[ListOf[T], AfterValidator(_as_set)]


class ProjectRevision(Model):
    repository: Text2000 | None = None
    commit: Commit | None = None
    version: Text100 | None = None
    tree_digest: Digest | None = None


class OperationRef(Model):
    spec_digest: Digest


class EntryPoint(Model):
    language: Token
    path: Text500 | None = None
    symbol: Text200 | None = None
    interface: Token | None = None


class Support(Model):
    hardware_architectures: SetOf[Token]
    products_tested: SetOf[Text100] | None = None
    axes: SetOf[Text200] | None = None
    dtypes: SetOf[Token]
    layouts: SetOf[Text50] | None = None


class SourceFile(Model):
    content_digest: Digest
    file_name: Text200 | None = None
    size_bytes: PositiveCount | None = None


class Install(Model):
    kind: Literal["git", "pip", "package", "container", "source"]
    repository: Text2000 | None = None
    commit: Commit | None = None
    package: Text200 | None = None
    version: Text100 | None = None
    command: Text1000 | None = None


class BuildVariant(Model):
    name: Name
    install: Install
    requirements: ByToken[Text200] | None = None


class LicenseEvidence(Model):
    path: Text500
    digest: Digest | None = None


class Licensing(Model):
    declared: Text200 | None = None
    concluded: Text200 | None = None
    evidence: LicenseEvidence | None = None


class ImplementationSpec(Model):
    project_revision: ProjectRevision
    operation: OperationRef
    callable: EntryPoint
    support: Support
    source: SourceFile | None = None
    build_variants: ListOf[BuildVariant] | None = None
    licensing: Licensing


class ImplementationRevision(Manifest):
    kind: Literal["ImplementationRevision"]
    spec: ImplementationSpec


class Host(Model):
    kind: Literal["github", "huggingface", "gitlab", "other"]
    id: Text200


class Package(Model):
    ecosystem: Token
    name: Text200


class ProjectSpec(Model):
    name: Text200
    kind: Literal["library", "individual", "vendor"] | None = None
    repository: Text2000 | None = None
    homepage: Text2000 | None = None
    host: Host | None = None
    packages: ListOf[Package] | None = None


class SoftwareProject(Manifest):
    kind: Literal["SoftwareProject"]
    spec: ProjectSpec
