"""A project: the library, vendor or person whose kernels are measured."""

from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.runs import manifests
from kernelgraph.catalog.runs.manifests.base import Name

_SLUG: TypeAdapter[str] = TypeAdapter(Name, config={"defer_build": True})


def is_project_slug(text: str) -> bool:
    try:
        return bool(_SLUG.validate_python(text))
    except ValidationError:
        return False


@dataclass(frozen=True, kw_only=True)
class Project(ManifestDocument[manifests.SoftwareProject]):
    """Its id is its slug."""

    kinds = (manifests.SoftwareProject,)

    name: str
    curated: bool = False
    renamed_at: datetime | None = None

    @classmethod
    def derive(cls, manifest: manifests.SoftwareProject) -> dict[str, Any]:
        return {"id": manifest.metadata.name, "name": manifest.spec.name}

    def merged_with(self, offered: Self) -> Self:
        """An export gives it its name, unless somebody has renamed it since."""
        merged = offered if offered.curated else self
        renamed = [each for each in (self, offered) if each.renamed_at]
        last = max(renamed, key=attrgetter("renamed_at"), default=merged)
        return replace(merged, name=last.name, renamed_at=last.renamed_at)


@dataclass(frozen=True, kw_only=True)
class ProjectRenamed(Event, kind="project_renamed"):
    project: About
    name: str
