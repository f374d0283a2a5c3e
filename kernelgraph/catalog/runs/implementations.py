"""An implementation: one revision of a kernel's code."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.garbage import cached_property
from kernelgraph.catalog.common.validation import is_web_address
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.runs import manifests


@dataclass(frozen=True, kw_only=True)
class Implementation(ManifestDocument[manifests.ImplementationRevision]):
    kinds = (manifests.ImplementationRevision,)

    source_available: bool
    # A licence that the manifest lacks is kept beside it, so gaining one changes no digest.
    license: str | None = None
    licensed_at: datetime | None = None  # when a publisher gave it, if one did
    project: str | None = None

    @classmethod
    def derive(cls, manifest: manifests.ImplementationRevision) -> dict[str, Any]:
        spec = manifest.spec
        stated = spec.licensing.concluded or spec.licensing.declared
        return {
            "source_available": bool(spec.source or spec.project_revision.repository),
            **({"license": stated} if stated else {}),
        }

    @property
    def manifest_license(self) -> str | None:
        stated: dict[str, str] = self.json()["spec"]["licensing"]
        return stated.get("concluded") or stated.get("declared")

    def with_license(self, license: str | None, at: datetime | None) -> Self:
        """Its manifest's licence stands. Of two others, that which was given later does."""
        if license in (None, self.license) or self.manifest_license:
            return self
        is_later = at is not None and (self.licensed_at is None or at > self.licensed_at)
        if is_later or self.license is None:
            return replace(self, license=license, licensed_at=at)
        return self

    @property
    def commit(self) -> str | None:
        sha: str | None = self.json()["spec"]["projectRevision"].get("commit")
        return sha

    @cached_property
    def content_digest(self) -> str | None:
        """The digest of its code, if it states one."""
        digest: str | None = self.json()["spec"].get("source", {}).get("contentDigest")
        return digest

    @property
    def file_name(self) -> str:
        spec = self.shown.spec
        return (spec.source and spec.source.file_name) or spec.callable.path or "source"

    @property
    def source_url(self) -> str | None:
        """The first web address that its manifest gives for it, or else for its repository."""
        described, spec = self.shown.metadata, self.shown.spec
        pages = (each.url for each in described.source_refs or ())
        installs = (each.install.repository for each in spec.build_variants or ())
        remotes = filter(None, (spec.project_revision.repository, *installs))
        return next(filter(is_web_address, (*pages, *map(commits.web_address, remotes))), None)


@dataclass(frozen=True, kw_only=True)
class ImplementationLicensed(Event, kind="implementation_licensed"):
    implementation: About
    license: str
