"""The base of every type that `node(id:)` can fetch."""

from typing import Any, ClassVar, Self

import strawberry

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.graph.common.costs import COPY, cost
from kernelgraph.graph.common.fields import Info, described
from kernelgraph.graph.common.scalars import JSON, Digest
from kernelgraph.resolvers.common.noun import AnyNoun


@strawberry.interface(description="Anything that `node(id:)` can fetch.")
class Node:
    noun: ClassVar[AnyNoun]
    id: strawberry.ID = described("Unique among all nodes. A manifest's id is its digest.")

    @classmethod
    def of(cls, document: Any) -> Self:
        """Wraps one of the noun's documents."""
        raise NotImplementedError

    def made_from(self) -> ManifestDocument[Any] | None:
        """The document that `of` wrapped, if the executor may keep answers while that lasts.

        It keeps those of the fields that are not `async`, and take no `info` and no argument.
        """
        return None

    @classmethod
    def maybe(cls, document: Any | None) -> Self | None:
        return cls.of(document) if document else None

    @classmethod
    async def find(cls, info: Info, id: str) -> Self | None:
        """None where no document has this id, or the viewer may not see it."""
        document = await info.context.find(cls.noun, id)
        return cls.of(document) if document else None

    @classmethod
    async def require(cls, info: Info, id: str) -> Self:
        """For an id that a stored document refers to."""
        document = await info.context.cache[cls.noun.table].require(id)
        if not cls.noun.is_visible(document, info.context.viewer):
            raise Forbidden(f"This is one of the {cls.noun.table.name} that you may not read")
        return cls.of(document)


@strawberry.type
class Manifested(Node):
    stored: strawberry.Private[ManifestDocument[Any]]

    def made_from(self) -> ManifestDocument[Any]:
        return self.stored

    @strawberry.field(description="The hash of its manifest, in which `metadata` never counts.")
    def digest(self) -> Digest:
        return Digest(self.stored.id)

    @strawberry.field(description="Its whole manifest.", metadata=cost(COPY))
    def manifest(self) -> JSON:
        return JSON(self.stored.json())
