"""The connection to MongoDB. This is the one module that imports Motor."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar

import pymongo
from motor.motor_asyncio import (
    AsyncIOMotorClient,
    AsyncIOMotorClientSession,
    AsyncIOMotorDatabase,
)
from pymongo import ReadPreference, errors, uri_parser
from pymongo.read_concern import ReadConcern
from pymongo.write_concern import WriteConcern

from catalog.errors import ExpectedError, LimitExceeded, Unavailable

T = TypeVar("T")
Document: TypeAlias = dict[str, Any]
Session: TypeAlias = AsyncIOMotorClientSession
Database: TypeAlias = AsyncIOMotorDatabase[Document]

DEFAULT_DATABASE = "kernelgraph"
OLDEST_SERVER = (6, 0)
_SELECTION_SECONDS = 5
_UNAUTHORIZED = (13, 18)


class Connection:
    def __init__(self, url: str, suffix: str = "") -> None:
        try:
            name = (uri_parser.parse_uri(url)["database"] or DEFAULT_DATABASE) + suffix
            # Marks our transactions, so that one left by a killed process can be found.
            self.app_name = f"kernelgraph/{name}"
            self._client: AsyncIOMotorClient[Document] = AsyncIOMotorClient(
                url,
                appname=self.app_name,
                tz_aware=True,
                serverSelectionTimeoutMS=_SELECTION_SECONDS * 1000,
            )
            self.majority = self._database(name, "majority")
        except (errors.PyMongoError, ValueError) as error:
            raise ExpectedError(f"KERNELGRAPH_MONGO_URL is not a MongoDB URL: {error}") from None
        # A snapshot read waits for a transaction that has committed on only some of its shards.
        self.snapshots = self._database(name, "snapshot")
        self.admin: Database = self._client.admin
        self.sharded = False

    def _database(self, name: str, read_concern: str) -> Database:
        return self._client.get_database(
            name,
            read_preference=ReadPreference.PRIMARY,
            read_concern=ReadConcern(read_concern),
            write_concern=WriteConcern("majority"),
        )

    async def check(self) -> None:
        """Says what to do about a server that we cannot use."""
        try:
            hello = await self.admin.command("hello")
            build = await self.admin.command("buildInfo")
        except errors.ServerSelectionTimeoutError as error:
            cause = str(error).split(", Timeout:")[0].split(" (configured")[0]
            raise Unavailable(
                f"Cannot reach MongoDB ({cause}). Start it or correct KERNELGRAPH_MONGO_URL, "
                "or unset that to use the embedded server."
            ) from None
        self.sharded = hello.get("msg") == "isdbgrid"
        if not self.sharded and "setName" not in hello:
            raise ExpectedError(
                "This MongoDB is not a replica set, and transactions need one. Start mongod with "
                "--replSet rs0 and run rs.initiate() once; a single member is enough."
            )
        if tuple(build["versionArray"][:2]) < OLDEST_SERVER:
            raise ExpectedError(f"MongoDB {build['version']} is too old: upgrade to 6.0 or later.")

    async def session(self, *, snapshot: bool = False) -> Session:
        return await self._client.start_session(snapshot=snapshot or None)

    async def transact(self, attempt: Callable[[Session], Awaitable[T]]) -> T:
        """Calls `attempt` again after a conflict or a failover, so it must have no side effects."""

        async def call(session: Session) -> T:
            return await attempt(session)

        async with await self.session() as session:
            result: T = await session.with_transaction(
                call,
                read_concern=ReadConcern("snapshot"),
                write_concern=WriteConcern("majority"),
                read_preference=ReadPreference.PRIMARY,
            )
        return result

    def close(self) -> None:
        self._client.close()


def deadline(seconds: float | None) -> AbstractContextManager[None]:
    """Commands sent inside it carry the time left as `maxTimeMS`, so MongoDB gives up too."""
    return pymongo.timeout(seconds)


def explained(error: BaseException) -> ExpectedError | None:
    """The error to show for an exception, or None where it is a fault of ours."""
    if isinstance(error, ExpectedError):
        return error
    if not isinstance(error, errors.PyMongoError):
        return None
    if isinstance(error, errors.OperationFailure) and error.code in _UNAUTHORIZED:
        return Unavailable("MongoDB refused our credentials. Check KERNELGRAPH_MONGO_URL.")
    if isinstance(error, errors.ExecutionTimeout):
        return LimitExceeded("MongoDB did not finish in time (KERNELGRAPH_REQUEST_TIMEOUT).")
    uncertain = error.has_error_label("UnknownTransactionCommitResult")
    if uncertain or error.timeout or isinstance(error, errors.ConnectionFailure):
        return Unavailable("MongoDB is unavailable. Try again shortly.")
    return None
