"""A cache that batches its misses, shared by every request of a process."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from cachetools import LRUCache

from db.engine.client import deadline
from db.engine.tasks import detached

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_SMALLEST_ENTRY_BYTES = 500
_LONGEST_FETCH_SECONDS = 60


class Loader(Generic[K, V]):
    """It also remembers that a key is absent. Its owner calls `forget` after each write."""

    def __init__(
        self,
        fetch: Callable[[list[K]], Awaitable[Mapping[K, V]]],
        capacity: float,
        weigh: Callable[[V], int] = lambda value: 2000,
    ) -> None:
        self._fetch = fetch
        self._cache: LRUCache[K, V | None] = LRUCache(
            capacity, lambda value: _SMALLEST_ENTRY_BYTES + (0 if value is None else weigh(value))
        )
        self._loading: dict[K, asyncio.Task[Mapping[K, V]]] = {}
        self._edits: dict[K, list[Callable[[V], V | None]]] = {}
        self._gathering: tuple[list[K], asyncio.Task[Mapping[K, V]]] | None = None

    async def load(self, key: K) -> V | None:
        try:
            return self._cache[key]
        except KeyError:
            # The fetch is shielded from cancellation, since other requests may be waiting for it.
            return (await asyncio.shield(self._request(key))).get(key)

    async def require(self, key: K) -> V:
        """Loads a key that must exist, because a stored record refers to it."""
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
        awaited: dict[asyncio.Task[Mapping[K, V]], list[K]] = {}
        for key in keys:
            try:
                found[key] = self._cache[key]
            except KeyError:
                found[key] = None
                awaited.setdefault(self._request(key), []).append(key)
        for task, wanted in awaited.items():
            fetched = await asyncio.shield(task)
            found.update({key: fetched.get(key) for key in wanted})
        return {key: value for key, value in found.items() if value is not None}

    def forget(self, keys: Iterable[K] | None = None) -> None:
        """A fetch under way may have read the old value, so it is forgotten too."""
        for key in [*self._cache, *self._loading] if keys is None else keys:
            self._cache.pop(key, None)
            self._loading.pop(key, None)
            self._edits.pop(key, None)

    def edit(self, key: K, change: Callable[[V], V | None]) -> None:
        """Patches a value that is cached or on its way. Where `change` gives None, forgets it."""
        if key in self._loading:
            self._edits.setdefault(key, []).append(change)
        elif (cached := self._cache.pop(key, None)) is not None and (edited := change(cached)):
            self._keep(key, edited)

    def _request(self, key: K) -> asyncio.Task[Mapping[K, V]]:
        if key not in self._loading:
            if self._gathering is None:
                keys: list[K] = []
                # The fetch gets a new context, so that it does not inherit one request's deadline.
                self._gathering = keys, detached(self._run(keys), contextvars.Context())
            self._gathering[0].append(key)
            self._loading[key] = self._gathering[1]
        return self._loading[key]

    async def _run(self, keys: list[K]) -> Mapping[K, V]:
        # The executor starts a field's siblings only once that field waits. One more turn of the
        # event loop lets them join this batch.
        await asyncio.sleep(0)
        self._gathering, task = None, asyncio.current_task()
        try:
            with deadline(_LONGEST_FETCH_SECONDS):
                found = dict(await self._fetch(keys))
        except BaseException:
            self.forget([key for key in keys if self._loading.get(key) is task])
            raise
        for key in keys:
            if self._loading.get(key) is not task:
                continue
            del self._loading[key]
            for change in self._edits.pop(key, ()):
                if key not in found or (edited := change(found[key])) is None:
                    break
                found[key] = edited
            else:
                self._keep(key, found.get(key))
        return found

    def _keep(self, key: K, value: V | None) -> None:
        if self._cache.getsizeof(value) <= self._cache.maxsize:
            self._cache[key] = value


class Memo(Generic[V]):
    """A loader of one value."""

    def __init__(self, compute: Callable[[], Awaitable[V]]) -> None:
        async def fetch(keys: list[None]) -> dict[None, V]:
            return {None: await compute()}

        self._loader = Loader(fetch, capacity=float("inf"))

    async def get(self) -> V:
        return await self._loader.require(None)

    def forget(self) -> None:
        self._loader.forget()
