"""Keeps the replies to anonymous reads until the next write, and sends them again as they were."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from cachetools import TTLCache
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.db.engine.tasks import Waiters
from kernelgraph.resolvers.cache.follower import Follower, Write
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.server.metrics import Metrics
from kernelgraph.server.transport.cookies import sign_in_sent
from kernelgraph.server.transport.headers import headers_of
from kernelgraph.server.transport.requests import BadRequest, read_body

_LIFETIME_SECONDS = 60  # A reply can go stale without a write, since a citation has today's date.
_ENTRY_BYTES = 1500
_PRIVATE_TABLES = {noun.table.name for noun in NOUNS if noun.wholly_private}
_MAY_CACHE = "kernelgraph.may_cache"
# A reply may depend on these headers, as well as on the method, the address and the body.
_HEADERS = (b"accept", b"accept-encoding", b"content-type", b"if-none-match")
_Key = tuple[str | bytes | None, ...]


class _Kept(NamedTuple):
    start: Message
    body: Message
    size: int


@dataclass
class _Pending:
    """A request that is being answered, and the identical ones that wait for its reply."""

    waiters: Waiters = field(default_factory=Waiters)
    replied: bool = False  # This stays false if its client leaves first.
    reply: _Kept | None = None  # This stays None if the reply may not be shared.


def allow_caching(scope: Scope) -> None:
    """Says that every anonymous client who sends this request may get the same reply."""
    scope[_MAY_CACHE] = True


class ResponseCache:
    def __init__(self, follower: Follower, megabytes: int | None, metrics: Metrics) -> None:
        self._follower, self._metrics = follower, metrics
        self._capacity = (megabytes or 0) << 20
        self._start_afresh()
        follower.on_write.append(self._on_write)

    async def serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        headers, is_post = headers_of(scope), scope["method"] == "POST"
        is_read = not is_post or scope["path"] == "/graphql"
        if not (self._capacity and is_read) or b"authorization" in headers or sign_in_sent(scope):
            await app(scope, receive, send)
            return
        try:
            body = await read_body(scope, receive) if is_post else b""
        except BadRequest as error:
            await error.reply(scope, receive, send)
            return
        asked = (scope["raw_path"], scope["query_string"], body)
        key = (scope["method"], *asked, *map(headers.get, _HEADERS))
        is_fresh = self._follower.fresh or await self._catches_up()
        if is_fresh and (kept := self._replies.get(key) or await self._wait_for(key)):
            self._metrics.cache_hits.inc()
            await send(dict(kept.start))  # The CORS middleware changes the message that it gets.
            await send(kept.body)
        else:
            self._metrics.cache_misses.inc()
            await self._answer(key, app, scope, receive, send)

    async def _catches_up(self) -> bool:
        try:
            await self._follower.catch_up()
        except Unavailable:
            return False  # Each route has its own way to say so.
        return True

    async def _wait_for(self, key: _Key) -> _Kept | None:
        """The reply to an identical request that is under way, if it may be shared."""
        while pending := self._pending.get(key):
            await pending.waiters.wait()
            if pending.replied:
                return pending.reply
        return None

    async def _answer(
        self, key: _Key, app: ASGIApp, scope: Scope, receive: Receive, send: Send
    ) -> None:
        # A write replaces both of these. A reply that was begun before it goes into the old ones.
        replies, all_pending = self._replies, self._pending
        all_pending.setdefault(key, pending := _Pending())
        start: dict[str, object] = {}

        def finish() -> None:
            if all_pending.get(key) is pending:
                del all_pending[key]
                pending.waiters.wake_all()

        async def keep_and_send(message: Message) -> None:
            """Sending waits for a client that does not read, so the others are released first."""
            if not scope.get(_MAY_CACHE):
                pending.replied = True
                finish()
                await send(message)
            elif message["type"] == "http.response.start":
                start.update(message)
            else:
                size = _ENTRY_BYTES + sum(map(len, filter(None, key))) + len(message["body"])
                pending.replied, pending.reply = True, _Kept(start, message, size)
                if size < self._capacity // 16:
                    replies[key] = pending.reply
                finish()
                await send(dict(start))
                await send(message)

        try:
            await app(scope, receive, keep_and_send)
        finally:
            finish()

    def _start_afresh(self) -> None:
        self._pending: dict[Hashable, _Pending] = {}
        self._replies: TTLCache[Hashable, _Kept] = TTLCache(
            self._capacity, _LIFETIME_SECONDS, getsizeof=lambda kept: kept.size
        )

    def _on_write(self, write: Write) -> None:
        if write.hints.stale.keys() - _PRIVATE_TABLES:
            self._start_afresh()
