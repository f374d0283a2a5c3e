"""The connection to MongoDB. This is the one module that imports Motor."""

import asyncio
import logging
import math
import random
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar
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

from kernelgraph.catalog.common.errors import ExpectedError, LimitExceeded, Unavailable

logger = logging.getLogger("kernelgraph")
UNAVAILABLE = "MongoDB is unavailable. Try again shortly."
T = TypeVar("T")
Bson: TypeAlias = dict[str, Any]
Session: TypeAlias = AsyncIOMotorClientSession
Database: TypeAlias = AsyncIOMotorDatabase[Bson]

DEFAULT_DATABASE = "kernelgraph"
OLDEST_SERVER = (6, 0)
_SELECTION_SECONDS = 5
_RETRY_SECONDS = 90  # This is longer than MongoDB keeps an abandoned transaction.
_SELECTION_POLL_SECONDS = 0.5  # The driver looks for a usable server only this often.
_CLEARLY_LATE_SECONDS = 0.15
_SECOND_TRY_SECONDS = 1  # This is short, since a busy process is late in a real outage too.
_UNAUTHORIZED, _AUTHENTICATION_FAILED = 13, 18
_INTERRUPTED, _SNAPSHOT_TOO_OLD = 11601, 239
# MongoDB gives these codes while a host, a primary, a majority or a snapshot is missing.
_RECOVERING = (6, 7, 43, 89, 91, 133, 134, 189, 246, 9001)
_UNKNOWN_RESULT = "UnknownTransactionCommitResult"
_ends_at = ContextVar("ends_at", default=math.inf)


class Connection:
    def __init__(self, url: str, suffix: str = "") -> None:
        self.url, self.suffix = url, suffix
        try:
            name = (uri_parser.parse_uri(url)["database"] or DEFAULT_DATABASE) + suffix
            # Marks our transactions, so that one left by a killed process can be found.
            self.app_name = f"kernelgraph/{name}"
            self._client: AsyncIOMotorClient[Bson] = AsyncIOMotorClient(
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
        self.linearizable = self._database(name, "linearizable")
        self.admin: Database = self._client.admin
        self.sharded = False

    @property
    def election(self) -> object:
        """The id of the latest election that the driver has seen. It asks the server nothing."""
        topology: Any = self._client.topology_description  # a property, whatever the stubs say
        return topology.max_election_id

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
        """Calls `attempt` again after a conflict or a failover, so it must have no side effects.

        Motor's `with_transaction` cannot serve, since it does not retry a commit that fails.
        """
        started = time.monotonic()
        give_up_at = min(_ends_at.get(), started + _RETRY_SECONDS)
        async with await self.session() as session:
            while True:
                session.start_transaction(
                    ReadConcern("snapshot"), WriteConcern("majority"), ReadPreference.PRIMARY
                )
                try:
                    result = await attempt(session)
                    await _commit(session, give_up_at)
                    return result
                except errors.PyMongoError as error:
                    if not _was_rolled_back(error) or time.monotonic() > give_up_at:
                        raise
                finally:
                    if _is_open(session):
                        # The abort gets a context of its own, as the deadline may have passed.
                        await asyncio.create_task(_abort(session), context=Context())
                await asyncio.sleep(_backoff(time.monotonic() - started))

    def close(self) -> None:
        self._client.close()


def _backoff(waited: float) -> float:
    """It grows with the wait so far. Chance keeps two processes from retrying in step."""
    return min(0.004 + waited / 8, 0.1) * random.uniform(0.5, 1)


def _is_open(session: Session) -> bool:
    return bool(session.in_transaction)  # a property, which Motor's stubs call a method


async def _commit(session: Session, give_up_at: float) -> None:
    """Committing twice is safe, and is the way to learn what became of the first."""
    while True:
        try:
            await session.commit_transaction()
            return
        except errors.PyMongoError as error:
            unknown = error.has_error_label(_UNKNOWN_RESULT) or _code(error) == _INTERRUPTED
            if not unknown or time.monotonic() > give_up_at:
                raise
            await asyncio.sleep(0.05)


async def _abort(session: Session) -> None:
    with deadline(2), suppress(errors.PyMongoError):
        await session.abort_transaction()


def _was_rolled_back(error: errors.PyMongoError) -> bool:
    return error.has_error_label("TransientTransactionError") or _code(error) == _INTERRUPTED


def _code(error: errors.PyMongoError) -> int | None:
    return error.code if isinstance(error, errors.OperationFailure) else None


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Commands sent inside it carry the time left as `maxTimeMS`, so MongoDB gives up too."""
    token = _ends_at.set(min(_ends_at.get(), time.monotonic() + seconds))
    try:
        with pymongo.timeout(seconds):
            yield
    finally:
        _ends_at.reset(token)


async def read_within(seconds: float, read: Callable[[], Awaitable[T]]) -> T:
    """Calls `read` under a deadline, and once more if a pause of this process used the time up.

    The driver gives up on a silent MongoDB at the deadline. A failure that comes clearly later
    suggests that we stood still, as in a collection of garbage, and that is no outage.
    """
    due = time.monotonic() + seconds
    try:
        with deadline(seconds):
            return await read()
    except (errors.PyMongoError, Unavailable) as error:
        if isinstance(error, errors.ServerSelectionTimeoutError):
            due += _SELECTION_POLL_SECONDS
        if (late := time.monotonic() - due) < _CLEARLY_LATE_SECONDS:
            raise
    logger.warning("A read failed %.1f s late, as if this process had paused. Trying again.", late)
    with deadline(_SECOND_TRY_SECONDS):
        return await read()


def ends_at() -> float:
    """When the present deadline passes, by `time.monotonic`. Without one, that is infinity."""
    return _ends_at.get()


def deadline_at(moment: float) -> AbstractContextManager[None]:
    # PyMongo takes a timeout of zero to mean that there is none.
    return nullcontext() if moment == math.inf else deadline(max(moment - time.monotonic(), 0.001))


def explained(error: BaseException) -> ExpectedError | None:
    """The error to show for an exception, or None where it is a fault of ours."""
    if isinstance(error, ExpectedError):
        return error
    if not isinstance(error, errors.PyMongoError):
        return None
    if _code(error) == _SNAPSHOT_TOO_OLD:
        return LimitExceeded(
            "This took longer than MongoDB keeps a snapshot. Raise its parameter "
            "minSnapshotHistoryWindowInSeconds."
        )
    if _code(error) == _UNAUTHORIZED and "requires authentication" not in str(error):
        return Unavailable(_missing_privilege(str(error)))
    if _code(error) in (_UNAUTHORIZED, _AUTHENTICATION_FAILED):
        return Unavailable("MongoDB refused our credentials. Check KERNELGRAPH_MONGO_URL.")
    if isinstance(error, errors.ExecutionTimeout):
        return LimitExceeded("MongoDB did not finish in time (KERNELGRAPH_REQUEST_TIMEOUT).")
    passing = _was_rolled_back(error) or error.has_error_label(_UNKNOWN_RESULT)
    if (
        passing
        or _code(error) in _RECOVERING
        or error.timeout
        or isinstance(error, errors.ConnectionFailure)
    ):
        return Unavailable(UNAVAILABLE)
    return None


def _missing_privilege(message: str) -> str:
    """MongoDB's message quotes the whole command, data included, so only its name is kept."""
    named = re.search(r"not authorized on (\S+) to execute command \{ (\w+)", message)
    act = f"to run `{named[2]}` on the database '{named[1]}'" if named else "that this needs"
    return (
        f"The MongoDB user of KERNELGRAPH_MONGO_URL signed in, but lacks the privilege {act}. "
        "Give it the role readWrite on kernelgraph's database."
    )
