"""An operation: what a kernel computes."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.limits import MOST_ENTRIES
from kernelgraph.catalog.runs import manifests

UNSPECIFIED = "unspecified"  # the one argument of an operation that a file only names


@dataclass(frozen=True, kw_only=True)
class Operation(ManifestDocument[manifests.OperationSpec]):
    kinds = (manifests.OperationSpec,)

    slug: str
    family: str
    aliases: tuple[str, ...] = ()
    removed_aliases: tuple[str, ...] = ()  # No import adds these again.
    tags: tuple[str, ...] = ()
    # An export gave it its slug and tags, so a manifest that arrives alone does not change them.
    curated: bool = False
    # This rises with each operation that is stored. Of two with one slug, the older keeps it.
    arrival: int = 0
    # It is being read from an export, all of whose aliases and tags are kept. This is not stored.
    restored: Annotated[bool, Field(exclude=True)] = field(default=False, compare=False)

    @classmethod
    def derive(cls, manifest: manifests.OperationSpec) -> dict[str, Any]:
        return {"slug": manifest.metadata.name, "family": manifest.spec.family}

    @property
    def only_name(self) -> str | None:
        """The name that it was built from, if its file did not describe its inputs."""
        spec = self.shown.spec
        is_described = [argument.name for argument in spec.inputs] != [UNSPECIFIED]
        return None if is_described else spec.semantics.expression

    @property
    def inputs(self) -> object:
        """What another operation of its name must share with it, to stand for it."""
        spec = self.manifest.spec
        return spec.constants(), {each.name: (each.tensor, each.scalar) for each in spec.inputs}

    @cached_property
    def signature_key(self) -> Hashable:
        """Its fixed sizes and its tensors, without the names and layouts that harnesses vary."""
        spec = self.shown.spec
        tensors = (
            tuple((each.tensor.dtype, *each.tensor.shape) for each in arguments if each.tensor)
            for arguments in (spec.inputs, spec.outputs)
        )
        return frozenset(spec.constants().items()), tuple(tensors)

    def merged_with(self, offered: Self) -> Self:
        """Adds the names that the same operation has come with again, while there is room."""

        def joined(stored: tuple[str, ...], *added: str) -> tuple[str, ...]:
            names = tuple(dict.fromkeys([*stored, *added]))
            return names if offered.restored else names[: max(MOST_ENTRIES, len(stored))]

        kept = replace(offered, arrival=self.arrival) if offered.curated else self
        slugs = sorted({self.slug, offered.slug} - {kept.slug})
        merged = replace(
            kept,
            aliases=joined(self.aliases, *offered.aliases, *slugs),
            removed_aliases=self.removed_aliases,
            tags=joined(self.tags, *offered.tags),
        )
        return merged.without_aliases(*offered.removed_aliases)

    def without_aliases(self, *names: str) -> Self:
        removed = dict.fromkeys([*self.removed_aliases, *names])
        aliases = tuple(alias for alias in self.aliases if alias not in removed)
        return replace(self, aliases=aliases, removed_aliases=tuple(removed))


@dataclass(frozen=True, kw_only=True)
class AliasRemoved(Event, kind="alias_removed"):
    operation: About
    alias: str
