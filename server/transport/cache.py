"""Replies to anonymous reads, kept until the next write."""

from collections.abc import Awaitable, Callable, Hashable

from cachetools import TTLCache

from catalog.events import Event
from db import tables
from resolvers.feed import Feed
from server.metrics import Metrics
from server.transport.replies import Reply

_LIFETIME_SECONDS = 60  # since a citation has today's date
_ENTRY_BYTES = 1000
_PRIVATE = {tables.REPORTS.name, tables.TOKENS.name}
Key = tuple[Hashable, bytes]  # how it was asked, and the request's text
Make = Callable[[], Awaitable[tuple[Reply, bool]]]


class ResponseCache:
    def __init__(self, feed: Feed, megabytes: int | None, metrics: Metrics) -> None:
        self._feed, self._metrics = feed, metrics
        self._capacity = (megabytes or 0) << 20
        self._replies = self._empty()
        feed.listeners.append(self._on_write)

    async def serve(self, key: Key, make: Make) -> Reply:
        """`make` gives a reply, and whether it may be kept."""
        if not self._capacity:
            return (await make())[0]
        replies = self._replies
        if self._feed.fresh and (found := replies.get(key)):
            self._metrics.cache_hits.inc()
            return found[0]
        self._metrics.cache_misses.inc()
        reply, keep = await make()
        size = _ENTRY_BYTES + len(key[1]) + len(reply.body) * 5 // 4  # and a compressed copy
        if keep and size < self._capacity // 16:
            # After a write this is a discarded cache, so a reply that straddled it is not served.
            replies[key] = reply, size
        return reply

    def _empty(self) -> TTLCache[Key, tuple[Reply, int]]:
        return TTLCache(self._capacity, _LIFETIME_SECONDS, getsizeof=lambda entry: entry[1])

    def _on_write(self, event: Event) -> None:
        if event.stale.keys() - _PRIVATE:
            self._replies = self._empty()
