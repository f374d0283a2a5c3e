"""A cache that batches its misses, shared by every request of a process."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import LRUCache

from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import deadline
from kernelgraph.db.engine.tasks import Shared
from kernelgraph.db.engine.throttle import one_read

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_SMALLEST_ENTRY_BYTES = 500
_LONGEST_KEY = 1000
_BATCHES_AT_ONCE = 3
_QUICK_TO_UNTRACK_BYTES = 2 << 20


@dataclass(frozen=True)
class _Outdated(Generic[V]):
    """What was fetched for a key, where a write since then could not be patched into it."""

    value: V | None


_Fetched = dict[K, V | _Outdated[V] | None]


class Loader(Generic[K, V]):
    """It also remembers that a key is absent. Its owner calls `forget` after each write.

    Requests that want the same key share one fetch, which stops once all of them have left.
    """

    def __init__(
        self,
        fetch: Callable[[list[K]], Awaitable[Mapping[K, V]]],
        capacity: float,
        weigh: Callable[[V], int] = lambda value: 2000,
        seconds: float = 60,
    ) -> None:
        """`capacity` and what `weigh` gives are bytes. `seconds` is the limit on one fetch."""

        def size(value: V | None) -> float:
            # The largest values are the dearest to fetch, so none is too large to be kept.
            return min(_SMALLEST_ENTRY_BYTES + (0 if value is None else weigh(value)), capacity / 2)

        self._fetch, self._seconds = fetch, seconds
        self._cache: LRUCache[K, V | None] = LRUCache(capacity, size)
        self._loading: dict[K, _Batch[K, V]] = {}
        self._edits: dict[K, list[Callable[[V], V | None]]] = {}
        self._gathering: _Batch[K, V] | None = None
        self._batches = asyncio.Semaphore(_BATCHES_AT_ONCE)

    def __iter__(self) -> Iterator[K]:
        """The keys that are cached or on their way."""
        return iter([*self._cache, *self._loading])

    async def load(self, key: K) -> V | None:
        try:
            return self._cache[key]
        except KeyError:
            pass
        return (await self._load_missing([key])).get(key)

    async def require(self, key: K) -> V:
        """Loads a key that must exist, because a stored document refers to it."""
        found = await self.load(key)
        if found is None:
            # It may have been stored since we cached its absence.
            self.forget([key])
            found = await self.load(key)
        if found is None:
            raise LookupError(f"{key} is referred to, but is not stored")
        return found

    async def require_many(self, keys: Sequence[K]) -> list[V]:
        found = await self.load_many(keys)
        return [found[key] if key in found else await self.require(key) for key in keys]

    async def load_many(self, keys: Iterable[K]) -> dict[K, V]:
        found: dict[K, V | None] = {}
        missing = []
        for key in keys:
            try:
                found[key] = self._cache[key]
            except KeyError:
                found[key] = None
                missing.append(key)
        if missing:
            found |= await self._load_missing(missing)
        return {key: value for key, value in found.items() if value is not None}

    def forget(self, keys: Iterable[K] | None = None) -> None:
        """A fetch under way may have read the old value, so it is forgotten too."""
        for key in self if keys is None else keys:
            self._cache.pop(key, None)
            self._loading.pop(key, None)
            self._edits.pop(key, None)

    def edit(self, key: K, change: Callable[[V], V | None]) -> None:
        """Patches a value that is cached or on its way. Where `change` gives None, forgets it.

        A fetch under way may or may not have read the write, so `change` must suit both cases.
        """
        if key in self._loading:
            self._edits.setdefault(key, []).append(change)
        elif (cached := self._cache.pop(key, None)) is not None and (edited := change(cached)):
            self._cache[key] = untrack(edited)

    async def _load_missing(self, keys: list[K]) -> dict[K, V | None]:
        found = await self._fetched(keys)
        # We may have joined after that write. A second fetch begins after we did, so it will do.
        if outdated := [key for key, each in found.items() if isinstance(each, _Outdated)]:
            found |= await self._fetched(outdated)
        return {k: each.value if isinstance(each, _Outdated) else each for k, each in found.items()}

    async def _fetched(self, keys: list[K]) -> _Fetched[K, V]:
        wanted: dict[Shared[_Fetched[K, V]], list[K]] = {}
        for key in keys:
            wanted.setdefault(self._batch_for(key).fetch, []).append(key)
        found: _Fetched[K, V] = {}
        with ExitStack() as stack:
            for fetch in wanted:
                stack.enter_context(fetch)
            for fetch, its_keys in wanted.items():
                fetched = await fetch.result()
                found |= {key: fetched.get(key) for key in its_keys}
        return found

    def _batch_for(self, key: K) -> "_Batch[K, V]":
        if key not in self._loading:
            self._gathering = self._gathering or _Batch(self)
            self._gathering.keys.append(key)
            self._loading[key] = self._gathering
        return self._loading[key]

    async def _gather_and_fetch(self, batch: "_Batch[K, V]") -> _Fetched[K, V]:
        # The executor starts a field's siblings only once that field waits. One more pass of the
        # event loop lets them join this batch.
        await asyncio.sleep(0)
        async with self._batches:
            self._gathering = None
            return await self._fetch_and_keep(batch)

    async def _fetch_and_keep(self, batch: "_Batch[K, V]") -> _Fetched[K, V]:
        try:
            # A request asked for this work, so it gives way to the others as a request does.
            with deadline(self._seconds), time_share.of_one_request():
                found = dict(await self._fetch(batch.keys))
            if sum(map(self._cache.getsizeof, found.values())) > _QUICK_TO_UNTRACK_BYTES:
                await asyncio.to_thread(untrack, found)
        except BaseException:
            self._drop(batch)
            raise
        outdated: _Fetched[K, V] = {}
        for key in batch.keys:
            if self._loading.get(key) is not batch:
                continue
            del self._loading[key]
            for change in self._edits.pop(key, ()):
                if key not in found or (edited := change(found[key])) is None:
                    outdated[key] = _Outdated(found.get(key))
                    break
                found[key] = edited
            else:
                # A key may be a client's own text, and only values are weighed.
                if len(str(key)) <= _LONGEST_KEY:
                    self._cache[untrack(key)] = untrack(found.get(key))
        return {**found, **outdated}

    def _drop(self, batch: "_Batch[K, V]") -> None:
        if self._gathering is batch:
            self._gathering = None
        self.forget([key for key in batch.keys if self._loading.get(key) is batch])


class _Batch(Generic[K, V]):
    def __init__(self, loader: Loader[K, V]) -> None:
        self.keys: list[K] = []
        # The fetch gets a new context, so that it does not inherit one request's deadline.
        self.fetch = Shared(
            loader._gather_and_fetch(self), lambda: loader._drop(self), contextvars.Context()
        )


class OneByOneLoader(Loader[K, V]):
    """For keys that each take a query of their own.

    In one batch, a request that wants one key would wait for another request's hundreds. Here each
    fetch counts among the reads of the request that started it, and only those in progress are
    shared.
    """

    async def _fetched(self, keys: list[K]) -> _Fetched[K, V]:
        return {key: await self._load_one(key) for key in keys}

    async def _load_one(self, key: K) -> V | _Outdated[V] | None:
        if key not in self._loading:
            async with one_read():
                if key not in self._loading and key not in self._cache:
                    batch = self._loading[key] = _Batch(self)
                    batch.keys.append(key)
                    return (await batch.fetch.result()).get(key)
        if key in self._cache:
            return self._cache[key]
        return (await self._loading[key].fetch.result()).get(key)

    async def _gather_and_fetch(self, batch: _Batch[K, V]) -> _Fetched[K, V]:
        return await self._fetch_and_keep(batch)
