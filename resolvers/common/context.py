"""What one GraphQL operation knows: who asks, and where to read and write."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.quotas import Quota
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.errors import Forbidden, Unauthenticated
from kernelgraph.db.access.subject_secret import SubjectSecret
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.table import R
from kernelgraph.db.engine.write import Work
from kernelgraph.resolvers.access import quotas
from kernelgraph.resolvers.access.oidc import Grant, Issuer
from kernelgraph.resolvers.cache.cache import Cache, Unstored
from kernelgraph.resolvers.cache.follower import Follower
from kernelgraph.resolvers.common.noun import Noun
from kernelgraph.resolvers.common.paging import Paging, Window
from kernelgraph.resolvers.jobs.allowances import Allowances
from kernelgraph.resolvers.jobs.workshop import Workshop

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    public_url: str = "http://127.0.0.1:8000"
    cache_bytes: int = 128 << 20
    fetch_seconds: float = 10  # for a read that fills the cache, which requests may share
    anonymous_reports_per_hour: int = 20
    held_quota: Quota = field(default_factory=Quota)
    issuer: Issuer | None = None
    renew: Callable[[str], Awaitable[Grant]] | None = None  # It spends an issuer's refresh token.
    private: bool = False  # Whether reading needs a token.
    open_sign_up: bool = False  # Whether whoever signs in may attest and create projects.
    allowances: Allowances = field(default_factory=Allowances)
    workshop: Workshop | None = None  # Without one, a job runs in this process.
    private_webhooks: bool = False  # Whether the API's webhooks may reach private addresses.


@dataclass(frozen=True)
class Caller:
    """Who sent a request, before their token is checked."""

    address: str = "local"
    token: str | None = field(default=None, repr=False)
    traceparent: str | None = None  # This header names the caller's trace, which ours then joins.
    # A page's query is our own, and must show a huge old document too, so its reply has no limit.
    is_page: bool = False
    sign_in: str | None = field(default=None, repr=False)  # the secret in a browser's cookie
    knows_of_write: bool = False  # Whether the request is sent to show a write that was just made.

    @property
    def is_anonymous(self) -> bool:
        return self.token is None and self.sign_in is None

    @property
    def may_lag(self) -> bool:
        """Whether this caller's queries may be a second behind."""
        return self.is_anonymous and not self.knows_of_write


@dataclass
class Context:
    store: Store
    follower: Follower
    options: Options
    shared_cache: Cache
    subject_secret: SubjectSecret
    offset: int  # The operation sees every write up to this entry of the events log.
    caller: Caller
    viewer: Viewer | None = None
    why_anonymous: str = "This needs a token: send the header 'Authorization: Bearer TOKEN'"
    lags: bool = False  # Whether it may have missed another process's writes of the last second.

    def __post_init__(self) -> None:
        self.cache = self.shared_cache

    def url(self, path: str) -> str:
        return self.options.public_url + path

    def window(self, scope: str, paging: Paging) -> Window:
        return Window(self.store.secret, scope, paging)

    def require(self, act: Act, subject: object = None, *field: str) -> Viewer:
        """The viewer, in the role that may do this. Otherwise it raises, and blames `field`."""
        if self.viewer is None:
            raise Unauthenticated(self.why_anonymous)
        try:
            return rights.check(self.viewer, act, subject)
        except Forbidden as error:
            raise Forbidden(str(error), field=field or error.field) from None

    def require_access(self) -> None:
        """Raises where the server is private, and the viewer may not read it."""
        if self.options.private:
            self.require(Act.READ_PRIVATE_SERVER)

    async def hidden(self, viewer: Viewer) -> Viewer:
        """An issuer's viewer as we know them, which is not by their `sub`."""
        return (await self.subject_secret.mask()).viewer(viewer)

    async def find(self, noun: Noun[R], id: str) -> R | None:
        """A document that the viewer may not see is treated as one that does not exist."""
        document = await self.cache[noun.table].load(id)
        if document is None and self.lags:
            # Whoever has just published through another worker must find what they published.
            await self.follower.catch_up()
            self.lags, document = False, await self.cache[noun.table].load(id)
        return document if document and noun.is_visible(document, self.viewer) else None

    async def write(self, work: Work[T], *, large: bool = False, free: bool = False) -> T:
        """Stores a write as the viewer. The rest of the operation sees what was written.

        Unless it is `free`, it counts towards the viewer's quota, if they have one.
        """
        work = work if free else self.charged(work)
        result = await self.store.write(work, self.viewer.id if self.viewer else None, large=large)
        await self.follower.catch_up()
        return result

    def charged(self, work: Work[T]) -> Work[T]:
        if self.viewer and self.viewer.has_quota:
            return partial(quotas.charged, self.options.held_quota, self.viewer.account, work)
        return work

    def use_own_cache(self, dry_run: Unstored | None = None) -> None:
        """The rest of the operation reads from an empty cache, as if `dry_run` were stored."""
        self.cache = self.shared_cache.empty_copy(dry_run)

    def use_shared_cache(self) -> None:
        self.cache = self.shared_cache
