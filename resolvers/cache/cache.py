"""The cache of one process: each noun's documents, and the answers worked out from them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, overload

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.log import CacheHints
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import CacheKey, R, Table
from kernelgraph.resolvers.cache.loader import Loader, OneByOneLoader
from kernelgraph.resolvers.cache.memo import Memo
from kernelgraph.resolvers.common.noun import AnyNoun

K = TypeVar("K", bound=Hashable)
Q = TypeVar("Q", bound=Hashable)
V = TypeVar("V")


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup(Generic[K, V]):
    """Answers that are cached by key, such as the groups of each operation."""

    fetch: Callable[["Cache", list[K]], Awaitable[Mapping[K, V]]]  # or `OneByOne`, `Together`
    # None is for keys that hold a version, since their answers can never go stale.
    stale_by: CacheKey[Any] | Callable[[Loader[K, V], CacheHints], None] | None
    cache_share: float
    weigh: Callable[[V], int]  # This gives roughly the bytes that an answer takes in memory.


@dataclass(frozen=True)
class OneByOne(Generic[K, V]):
    """The `fetch` of a lookup whose keys cannot be fetched with one query."""

    fetch: Callable[["Cache", K], Awaitable[V]]

    async def __call__(self, cache: "Cache", keys: list[K]) -> dict[K, V]:
        return {key: await self.fetch(cache, key) for key in keys}


@dataclass(frozen=True)
class Together(Generic[K, Q, V]):
    """The `fetch` for keys that are an item and a question. It sends one query a question."""

    fetch: Callable[["Cache", list[K], Q], Awaitable[Mapping[K, V]]]

    async def __call__(self, cache: "Cache", keys: list[tuple[K, Q]]) -> dict[tuple[K, Q], V]:
        items = defaultdict[Q, list[K]](list)
        for item, question in keys:
            items[question].append(item)
        return {
            (item, question): answer
            for question, asked in items.items()
            for item, answer in (await self.fetch(cache, asked, question)).items()
        }


@dataclass(frozen=True, eq=False)
class Overview(Generic[V]):
    """One answer about a whole table, which any write to that table makes stale."""

    table: Table[Any]
    compute: Callable[["Cache"], Awaitable[V]]


class Unstored(NamedTuple):
    """What a dry run would have stored."""

    documents: dict[Table[Any], dict[Any, Any]]  # It has every table, as a `defaultdict` does.
    patches: list[Any]


class Cache:
    def __init__(
        self,
        reader: Reader,
        nouns: Sequence[AnyNoun],
        capacity: float,
        seconds: float,
        dry_run: Unstored | None = None,
    ) -> None:
        """`capacity` is in bytes, and `seconds` is the limit on one fetch.

        With `dry_run`, it reads as though that write were stored.
        """
        self.reader, self.dry_run = reader, dry_run
        self._nouns, self._capacity, self._seconds = nouns, capacity, seconds
        self._loaders: dict[Table[Any] | Lookup[Any, Any], Loader[Any, Any]] = {
            noun.table: Loader(
                partial(self._by_id, noun.table),
                noun.cache_share * capacity,
                _weigh_document,
                seconds,
            )
            for noun in nouns
        }
        self._overviews: dict[Overview[Any], Memo[Any]] = {}

    def empty_copy(self, dry_run: Unstored | None) -> "Cache":
        return Cache(self.reader, self._nouns, self._capacity, self._seconds, dry_run)

    @overload
    def __getitem__(self, what: Table[R]) -> Loader[str, R]: ...

    @overload
    def __getitem__(self, what: Lookup[K, V]) -> Loader[K, V]: ...

    def __getitem__(self, what: Table[Any] | Lookup[Any, Any]) -> Loader[Any, Any]:
        if what not in self._loaders:
            if isinstance(what, Table):
                raise LookupError(f"The table {what.name} has no noun in resolvers/nouns.py")
            capacity = what.cache_share * self._capacity
            kind = OneByOneLoader if isinstance(what.fetch, OneByOne) else Loader
            self._loaders[what] = kind(
                partial(what.fetch, self), capacity, what.weigh, self._seconds
            )
        return self._loaders[what]

    async def get(self, overview: Overview[V]) -> V:
        if overview not in self._overviews:
            self._overviews[overview] = Memo(partial(overview.compute, self))
        memo: Memo[V] = self._overviews[overview]
        return await memo.get()

    def last(self, overview: Overview[V]) -> V | None:
        """The overview as it was before it went stale, for working out the next one from."""
        memo: Memo[V] | None = self._overviews.get(overview)
        return memo.last if memo else None

    def apply(self, hints: CacheHints) -> None:
        """Forgets or patches whatever a write has made stale."""
        for what, loader in self._loaders.items():
            cause = what if isinstance(what, Table) else what.stale_by
            if isinstance(cause, Table | CacheKey):
                if cause.name in hints.stale:
                    loader.forget(hints.stale[cause.name])
            elif cause:
                cause(loader, hints)
        for overview, memo in self._overviews.items():
            if overview.table.name in hints.stale:
                memo.forget()

    def pending(self, table: Table[R]) -> dict[str, R]:
        """The documents that the dry run would write."""
        return self.dry_run.documents[table] if self.dry_run else {}

    async def read_all(self, table: Table[R]) -> dict[str, R]:
        """Reads a whole table in the order of its ids, for an overview. This is not cached."""
        stored = {document.id: document for document in await self.reader.find(table, {})}
        return dict(sorted((stored | self.pending(table)).items()))

    async def _by_id(self, table: Table[R], ids: list[str]) -> dict[str, R]:
        pending = self.pending(table)
        stored = await self.reader.by_id(table, (id for id in ids if id not in pending))
        return stored | {id: pending[id] for id in ids if id in pending}


def any_write_to(*tables: Table[Any]) -> Callable[[Loader[Any, Any], CacheHints], None]:
    """A `stale_by` for a lookup that is cheap to fill again: any write to a table empties it."""
    names = {table.name for table in tables}
    return lambda loader, hints: None if names.isdisjoint(hints.stale) else loader.forget()


def _weigh_document(document: object) -> int:
    if not isinstance(document, ManifestDocument):
        return 2200
    return len(document.manifest_json) + (3000 if isinstance(document, Run) else 1000)
