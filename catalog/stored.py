"""The base of every record that holds a manifest, with the facts that are kept beside it."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from threading import Lock
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import orjson
from cachetools import LRUCache, cached
from pydantic import Field

from catalog.manifests import Manifest, parse_manifest

M = TypeVar("M", bound=Manifest)
_PARSED_CHARACTERS = 3_000_000


class Heading(NamedTuple):
    name: str
    title: str | None

    def __str__(self) -> str:
        return self.title or self.name


@cached(LRUCache(_PARSED_CHARACTERS, itemgetter(1)), key=lambda document, _: document, lock=Lock())
def _parse(document: str, kinds: tuple[type[Manifest], ...]) -> tuple[Manifest, int]:
    """A parsed manifest is eight times the size of its text, so only the recent ones are kept."""
    return parse_manifest(orjson.loads(document), *kinds), len(document)


@dataclass(frozen=True, kw_only=True)
class Stored(Generic[M]):
    kinds: ClassVar[tuple[type[Manifest], ...]]

    id: str
    # The manifest is kept as JSON text, since BSON cannot hold every key that it may have.
    document: str = field(repr=False)

    @classmethod
    def of(cls, manifest: M, **facts: Any) -> Self:
        digest, document = manifest.sealed()
        return cls(document=document, **{"id": digest, **cls.derive(manifest), **facts})

    @classmethod
    def parse(cls, data: object, **facts: Any) -> Self:
        return cls.of(cast(M, parse_manifest(data, *cls.kinds)), **facts)

    @classmethod
    def derive(cls, manifest: M) -> dict[str, Any]:
        """The fields that follow from the manifest alone."""
        return {}

    @property
    def manifest(self) -> M:
        return cast(M, _parse(self.document, self.kinds)[0])

    @cached_property
    def heading(self) -> Heading:
        """All that a list needs of the manifest, without the cost of parsing it."""
        metadata = self.json()["metadata"]
        return Heading(metadata["name"], metadata.get("title"))

    def json(self) -> Any:
        return orjson.loads(self.document)


def stored_as(name: str) -> object:
    """Gives a field the name that it has in MongoDB, where nothing is ever renamed."""
    return Field(alias=name)
