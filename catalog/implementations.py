"""An implementation: one revision of a kernel's code."""

from dataclasses import dataclass
from typing import Any

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Implementation(Stored[manifests.ImplementationRevision]):
    kinds = (manifests.ImplementationRevision,)

    source_available: bool
    license: str | None = None
    project: str | None = None

    @classmethod
    def derive(cls, manifest: manifests.ImplementationRevision) -> dict[str, Any]:
        spec = manifest.spec
        return {
            "source_available": bool(spec.source or spec.project_revision.repository),
            "license": spec.licensing.concluded or spec.licensing.declared,
        }

    @property
    def commit(self) -> str | None:
        sha: str | None = self.json()["spec"]["projectRevision"].get("commit")
        return sha
