"""Keeps the replies to anonymous reads until the next write, and sends them again as they were."""

from collections.abc import Hashable
from typing import NamedTuple

from cachetools import TTLCache
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resolvers.cache.feed import Feed, Write
from resolvers.nouns import NOUNS
from server.metrics import Metrics
from server.transport.requests import BadRequest, read_body

_LIFETIME_SECONDS = 60  # A reply can go stale without a write, since a citation has today's date.
_ENTRY_BYTES = 1500
_PRIVATE_TABLES = {noun.table.name for noun in NOUNS if noun.wholly_private}
_MAY_CACHE = "kernelgraph.may_cache"
# A reply may depend on these headers, as well as on the method, the address and the body.
_HEADERS = (b"accept", b"accept-encoding", b"content-type", b"if-none-match")


class _Kept(NamedTuple):
    start: Message
    body: Message
    size: int


def allow_caching(scope: Scope) -> None:
    """Says that every anonymous client who sends this request may get the same reply."""
    scope[_MAY_CACHE] = True


class ResponseCache:
    def __init__(self, feed: Feed, megabytes: int | None, metrics: Metrics) -> None:
        self._feed, self._metrics = feed, metrics
        self._capacity = (megabytes or 0) << 20
        self._replies = self._empty()
        feed.on_write.append(self._on_write)

    async def serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        headers, is_post = dict(scope["headers"]), scope["method"] == "POST"
        is_anonymous_read = b"authorization" not in headers and (
            not is_post or scope["path"] == "/graphql"
        )
        if not self._capacity or not is_anonymous_read:
            await app(scope, receive, send)
            return
        try:
            body = await read_body(scope, receive) if is_post else b""
        except BadRequest as error:
            await error.reply(scope, receive, send)
            return
        except ClientDisconnect:
            return
        asked = (scope["raw_path"], scope["query_string"], body)
        key = (scope["method"], *asked, *map(headers.get, _HEADERS))
        if self._feed.fresh and (kept := self._replies.get(key)):
            self._metrics.cache_hits.inc()
            await send(dict(kept.start))  # The CORS middleware changes the message that it gets.
            await send(kept.body)
        else:
            self._metrics.cache_misses.inc()
            await app(scope, receive, self._keeping(key, scope, send))

    def _keeping(self, key: tuple[str | bytes | None, ...], scope: Scope, send: Send) -> Send:
        # A write replaces the whole cache. A reply that was begun before it goes into the old one.
        replies = self._replies
        start: dict[str, object] = {}

        async def keep_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif scope.get(_MAY_CACHE):
                size = _ENTRY_BYTES + sum(map(len, filter(None, key))) + len(message["body"])
                if size < self._capacity // 16:
                    replies[key] = _Kept(start, message, size)
            await send(message)

        return keep_and_send

    def _empty(self) -> TTLCache[Hashable, _Kept]:
        return TTLCache(self._capacity, _LIFETIME_SECONDS, getsizeof=lambda kept: kept.size)

    def _on_write(self, write: Write) -> None:
        if write.hints.stale.keys() - _PRIVATE_TABLES:
            self._replies = self._empty()
