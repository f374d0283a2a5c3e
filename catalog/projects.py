"""A project: the library, vendor or person whose kernels are measured."""

from dataclasses import dataclass
from typing import Any

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Project(Stored[manifests.SoftwareProject]):
    """Its id is its slug."""

    kinds = (manifests.SoftwareProject,)

    name: str
    curated: bool = False

    @classmethod
    def derive(cls, manifest: manifests.SoftwareProject) -> dict[str, Any]:
        return {"id": manifest.metadata.name, "name": manifest.spec.name}
