"""Opens a database, and the caches that one process keeps over it."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from kernelgraph.db.access.subject_secret import SubjectSecret
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.transaction import Upkeep
from kernelgraph.db.opening import connect
from kernelgraph.resolvers.access import viewers
from kernelgraph.resolvers.cache.cache import Cache
from kernelgraph.resolvers.cache.follower import Follower
from kernelgraph.resolvers.common.context import Caller, Context, Options
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.ranking.regrouping import regroup, settle


class Service:
    """What the requests of one process share."""

    def __init__(self, store: Store, follower: Follower, options: Options) -> None:
        self.store, self.follower, self.options = store, follower, options
        self.cache = Cache(store.reader, NOUNS, options.cache_bytes, options.fetch_seconds)
        self._subject_secret = SubjectSecret(store.connection)
        follower.on_write.append(lambda write: self.cache.apply(write.hints))

    async def context(self, caller: Caller, *, may_lag: bool = False) -> Context:
        """A context that sees every write acknowledged before this call, on any server.

        With `may_lag`, it may miss what another process has written in the last second.
        """
        if not (lags := may_lag and self.follower.fresh):
            await self.follower.catch_up()
        offset, secret = self.follower.offset, self._subject_secret
        context = Context(
            self.store, self.follower, self.options, self.cache, secret, offset, caller, lags=lags
        )
        await viewers.identify(context)
        return context


def open_store(url: str, suffix: str = "") -> AbstractAsyncContextManager[Store]:
    """`suffix` is added to the database's name."""
    return connect(url, suffix, [noun.table for noun in NOUNS], Upkeep(settle, regroup))


@asynccontextmanager
async def open_service(store: Store, options: Options, *, live: bool) -> AsyncIterator[Service]:
    """A live service hears of writes as they happen, which subscribers need."""
    service = Service(store, Follower(store.log, await store.log.head()), options)
    async with service.follower.running(live=live):
        yield service
