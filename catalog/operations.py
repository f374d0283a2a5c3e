"""An operation: what a kernel computes."""

from dataclasses import dataclass
from typing import Any

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Operation(Stored[manifests.OperationSpec]):
    kinds = (manifests.OperationSpec,)

    slug: str
    family: str
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # An export gave it its slug and tags, so a manifest that arrives alone does not change them.
    curated: bool = False
    # This rises with each operation that is stored. Of two with one slug, the older keeps it.
    arrival: int = 0

    @classmethod
    def derive(cls, manifest: manifests.OperationSpec) -> dict[str, Any]:
        return {"slug": manifest.metadata.name, "family": manifest.spec.family}
