"""How a noun's documents are kept in a collection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from pydantic import TypeAdapter
from pymongo import IndexModel

from kernelgraph.catalog.common.digests import PREFIX
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.compression import ZSTD


class Identified(Protocol):
    @property
    def id(self) -> Any: ...


R = TypeVar("R", bound=Identified)
Sort = list[tuple[str, int]]

META = "meta"
FORMAT = {"_id": "format"}  # the document in META that has the storage format's version
COUNTERS = {"_id": "counts"}  # the one that counts the events, and each table that is `counted`
# A large table's indexes hold this in place of the digest, which takes eight times the room.
ID_START = "id_start"


def id_start(digest: str) -> int:
    """It sorts as the digests do. Its 60 bits tell apart the few that a list's first key ties."""
    return int(digest.removeprefix(PREFIX)[:15], 16)


def keys(*names: str) -> Sort:
    """`-name` is descending."""
    return [(name.lstrip("-"), -1 if name.startswith("-") else 1) for name in names]


def index(*names: str, having: str | None = None, compressed: bool = False) -> IndexModel:
    """Compress only an index in which a write's entries lie together.

    In any other, MongoDB would compress a whole page again for each new entry.
    """
    partial: Bson = {"partialFilterExpression": {having: {"$exists": True}}} if having else {}
    return IndexModel(keys(*names), **partial, **(ZSTD if compressed else {}))


@dataclass(frozen=True, eq=False)
class CacheKey(Generic[R]):
    """Tells which entry of a cached lookup a document belongs to. The log stores its name."""

    name: str
    of: Callable[[R], str | None]


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    document: type[R]
    indexes: Sequence[IndexModel] = ()
    # This gives the fields that are stored only for the sake of an index.
    computed: Callable[[R], Bson] = field(default=lambda document: {})
    streamed_at_once: int = 1000  # A table of large documents is gone through in smaller steps.
    counted: bool = False  # whether the counters say how many documents it has
    compressed: bool = False  # It is for a table that grows with every run.
    cache_keys: list[CacheKey[R]] = field(default_factory=list, init=False)

    def cache_key(self, name: str, of: Callable[[R], str | None]) -> CacheKey[R]:
        """From now on, writing a document makes this key stale, by its old value and its new."""
        self.cache_keys.append(CacheKey(name, of))
        return self.cache_keys[-1]

    @cached_property
    def adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.document)

    def dump(self, document: R) -> Bson:
        return self.own_fields(document) | self.computed(document)

    def own_fields(self, document: R) -> Bson:
        bson: Bson = self.adapter.dump_python(document, exclude_none=True, by_alias=True)
        return {"_id": bson.pop("id"), **bson}

    def load(self, bson: Bson) -> R:
        return self.adapter.validate_python({**bson, "id": bson["_id"]})
