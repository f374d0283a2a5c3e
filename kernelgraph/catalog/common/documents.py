"""The base of every document that holds a manifest, with the facts that are kept beside it."""

from dataclasses import dataclass, field
from operator import itemgetter
from threading import Lock
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import orjson
from cachetools import LRUCache, cached
from pydantic import Field

from kernelgraph.catalog.common.garbage import cached_property, untrack
from kernelgraph.catalog.common.limits import MANIFEST_BYTES
from kernelgraph.catalog.common.validation import TooLong
from kernelgraph.catalog.runs.manifests import Manifest, parse_cut_short, parse_manifest

M = TypeVar("M", bound=Manifest)
_PARSED_CHARACTERS = 3_000_000


def stored_as(name: str) -> object:
    """Gives a field the name that it has in MongoDB, where nothing is ever renamed."""
    return Field(alias=name)


class Heading(NamedTuple):
    name: str
    title: str | None

    def __str__(self) -> str:
        return self.title or self.name


_PARSED = LRUCache[str, tuple[Manifest | None, int]](_PARSED_CHARACTERS, itemgetter(1))
_PARSED_LOCK = Lock()


@cached(_PARSED, key=lambda manifest_json, _: manifest_json, lock=_PARSED_LOCK)
def _parse(manifest_json: str, kinds: tuple[type[Manifest], ...]) -> tuple[Manifest | None, int]:
    """Gives None for a manifest that is over a limit.

    A parsed manifest is eight times the size of its text, so only the recent ones are kept.
    """
    try:
        return untrack((parse_manifest(orjson.loads(manifest_json), *kinds), len(manifest_json)))
    except TooLong:
        return None, len(manifest_json)


@cached(LRUCache(16), key=lambda document: (document.id, hash(document.manifest_json)), lock=Lock())
def _parse_cut_short(document: "ManifestDocument[Any]") -> Manifest:
    """A huge document may be read anew for each request. The key does not keep its text alive."""
    return untrack(parse_cut_short(document.json(), *document.kinds))


@dataclass(frozen=True, kw_only=True)
class ManifestDocument(Generic[M]):
    kinds: ClassVar[tuple[type[Manifest], ...]]

    id: str
    # The manifest is kept as JSON text, since BSON cannot hold every key that it may have.
    manifest_json: Annotated[str, stored_as("document")] = field(repr=False)
    # A held token brought it, so it gives way if a trusted importer brings the same document.
    provisional: bool = False

    @classmethod
    def of(cls, manifest: M, *, limited: bool = True, **facts: Any) -> Self:
        digest, manifest_json = manifest.sealed(limited=limited)
        if limited:  # Whoever reads a file soon asks for the manifests again.
            with _PARSED_LOCK:
                _PARSED[manifest_json] = untrack((manifest, len(manifest_json)))
        return cls(manifest_json=manifest_json, **{"id": digest, **cls.derive(manifest), **facts})

    @classmethod
    def parse(cls, data: object, *, limited: bool = True, **facts: Any) -> Self:
        """A manifest from an export may be older than the limits, so it is not `limited`."""
        manifest = cast(M, parse_manifest(data, *cls.kinds, limited=limited))
        return cls.of(manifest, limited=limited, **facts)

    @classmethod
    def derive(cls, manifest: M) -> dict[str, Any]:
        """The fields that follow from the manifest alone."""
        return {}

    @property
    def manifest(self) -> M:
        """The whole manifest, which digests are made from. To show a part of it, use `shown`."""
        return self._within_limits() or self._whole

    @property
    def shown(self) -> M:
        """The manifest, cut short if it is over a limit."""
        return self._within_limits() or self._cut_short

    def _within_limits(self) -> M | None:
        if len(self.manifest_json) > MANIFEST_BYTES:
            return None
        return cast("M | None", _parse(self.manifest_json, self.kinds)[0])

    # A manifest that is over a limit may not fit in the shared cache, so its document keeps it.
    @cached_property
    def _whole(self) -> M:
        return cast(M, parse_manifest(self.json(), *self.kinds, limited=False))

    @cached_property
    def _cut_short(self) -> M:
        return cast(M, _parse_cut_short(self))

    @cached_property
    def heading(self) -> Heading:
        """All that a list needs of the manifest, without the cost of parsing it."""
        metadata = self.json()["metadata"]
        return Heading(metadata["name"], metadata.get("title"))

    def json(self) -> Any:
        return orjson.loads(self.manifest_json)
