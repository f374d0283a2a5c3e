"""What a process shares between requests, and what one operation knows."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from catalog.access import Scope, Viewer
from catalog.errors import Forbidden, Unauthenticated
from db.changes import Changes
from db.store import Store, Work
from resolvers.feed import Feed
from resolvers.identity import authenticate
from resolvers.library import Library
from resolvers.oidc import Issuer
from resolvers.paging import Window

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    public_url: str = "http://127.0.0.1:8000"
    cache_bytes: int = 128 << 20
    anonymous_reports_per_hour: int = 20
    issuer: Issuer | None = None


@dataclass(frozen=True)
class Caller:
    address: str = "local"
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Service:
    store: Store
    feed: Feed
    library: Library
    options: Options

    async def context(self, caller: Caller) -> "Context":
        """Sees every write acknowledged before this call, on any server."""
        await self.feed.catch_up()
        context = Context(self, self.library, self.feed.position, caller.address)
        if caller.token is not None:
            try:
                context.viewer = await authenticate(caller.token, self.library, self.options.issuer)
            except Unauthenticated as error:
                context.why_anonymous = str(error)
        return context


@asynccontextmanager
async def open_service(store: Store, options: Options, *, live: bool) -> AsyncIterator[Service]:
    feed = Feed(store.log, await store.log.head())
    library = Library(store.reader, options.cache_bytes)
    feed.listeners.append(library.apply)
    async with feed.running(live=live):
        yield Service(store, feed, library, options)


@dataclass
class Context:
    service: Service
    library: Library
    position: int  # in the events log: its answers hold every write up to here
    address: str
    viewer: Viewer | None = None
    why_anonymous: str = "This needs a token: send the header 'Authorization: Bearer TOKEN'"

    @property
    def store(self) -> Store:
        return self.service.store

    def url(self, path: str) -> str:
        return self.service.options.public_url + path

    def window(self, scope: str, first: int, after: str | None) -> Window:
        return Window(self.store.secret, scope, first, after)

    def may(self, scope: Scope) -> bool:
        return self.viewer is not None and scope in self.viewer.scopes

    def require(self, *any_of: Scope) -> Viewer:
        if self.viewer is None:
            raise Unauthenticated(self.why_anonymous)
        if not any(map(self.may, any_of)):
            raise Forbidden(f"This needs the scope {' or '.join(any_of)}, which the token lacks")
        return self.viewer

    async def write(self, work: Work[T]) -> T:
        """The rest of the operation reads what it wrote."""
        result = await self.store.write(work, self.viewer.id if self.viewer else None)
        await self.service.feed.catch_up()
        return result

    def read_afresh(self, rehearsed: Changes | None = None) -> None:
        """From here, the operation reads past the shared caches, as if `rehearsed` were stored."""
        self.library = Library(self.store.reader, self.service.options.cache_bytes, rehearsed)

    def read_shared(self) -> None:
        self.library = self.service.library
