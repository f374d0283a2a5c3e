"""The storage format's version, and the steps that bring an older database up to it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from pymongo import errors

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.catalog.common.times import now
from kernelgraph.db.admin.rebuilding import rebuild
from kernelgraph.db.engine.client import Bson, Connection, Database
from kernelgraph.db.engine.compression import create_compressed, create_indexes
from kernelgraph.db.engine.table import COUNTERS, FORMAT, META, Table
from kernelgraph.db.migrations.fence import raise_fence
from kernelgraph.db.migrations.steps import to_format_6, to_format_7, to_format_9
from kernelgraph.db.migrations.telling import Stage, telling


class Migration(NamedTuple):
    to: int  # A database of any lower format takes the step.
    # It is None where the rebuild does it all.
    step: Callable[[Database, ShowProgress], Awaitable[None]] | None
    needs_rebuild: bool  # whether all that is derived must be worked out after the last step


# Raise `CURRENT_FORMAT` with each new step.
MIGRATIONS = (
    Migration(6, to_format_6.step, needs_rebuild=True),
    Migration(7, to_format_7.step, needs_rebuild=True),
    Migration(9, to_format_9.step, needs_rebuild=True),
)
# From this format on, a server may answer an anonymous query for a second after the fence.
_FIRST_THAT_LAGS = 9
_LEASE = timedelta(seconds=10)
LOCK = {"_id": "migration"}
# This is the format document during a restore. Its version keeps older releases out too.
HALF_RESTORED = {**FORMAT, "version": 2**31 - 1}


async def prepare(
    connection: Connection,
    tables: Sequence[Table[Any]],
    migrations: Sequence[Migration] = MIGRATIONS,
) -> Bson:
    """Creates or upgrades the database, and gives its format document."""
    database, current = connection.majority, migrations[-1].to
    wanted_indexes = digest_of_text(
        repr([(table.name, [each.document for each in table.indexes]) for table in tables])
    )
    found = await _read_format(database, current)
    is_upgraded = found and found["version"] == current and "reached" not in found
    if found and is_upgraded and found.get("indexes") == wanted_indexes:
        return found
    stage = Stage("waiting for another process to finish it, or for its lock to lapse")
    with telling(database.name, stage):
        async with lock(database):
            found = await _read_format(database, current) or await _begin(database, current)
            await _migrate(connection, found, tables, migrations, stage)
            stage.doing = "building indexes"
            await _create_missing(database, tables)
            unset = {"reached": "", "rebuild_due": ""}
            done = {"$set": {"indexes": wanted_indexes}, "$unset": unset}
            await database[META].update_one(FORMAT, done)
    return {**found, "version": current}


async def _migrate(
    connection: Connection,
    found: Bson,
    tables: Sequence[Table[Any]],
    migrations: Sequence[Migration],
    stage: Stage,
) -> None:
    """Goes on from wherever the format document `found` says that an earlier try stopped."""
    database, meta, current = connection.majority, connection.majority[META], migrations[-1].to
    # The data is in this format. `version` runs ahead of it, to keep older releases out.
    reached = found.get("reached") or found["version"]
    if found["version"] < current:
        stage.doing = "shutting older processes out"
        if await to_format_6.may_be_needed_again(database):
            reached = 1
        await raise_fence(connection, {"version": current, "reached": reached})
        if reached >= _FIRST_THAT_LAGS:
            await asyncio.sleep(1)
    rebuild_due = found.get("rebuild_due", False)
    for migration in (each for each in migrations if each.to > reached):
        stage.doing = f"bringing it to storage format {migration.to}"
        if migration.step:
            await migration.step(database, stage.show)
        rebuild_due |= migration.needs_rebuild
        progress = {"reached": migration.to, "rebuild_due": rebuild_due}
        await meta.update_one(FORMAT, {"$set": progress})
    if rebuild_due:
        stage.doing = "building the first indexes"
        await rebuild(connection, tables, stage.show)
        await meta.update_one(FORMAT, {"$set": {"rebuild_due": False}})


async def _begin(database: Database, current: int) -> Bson:
    counts = {"events": 0, "runs": 0}
    await database[META].update_one(COUNTERS, {"$setOnInsert": counts}, upsert=True)
    format = {**FORMAT, "version": current, "secret": secrets.token_bytes(32)}
    await database[META].insert_one(format)
    return format


async def _read_format(database: Database, current: int) -> Bson | None:
    found = await database[META].find_one(FORMAT)
    refuse_half_restored(found)
    if found and found["version"] > current:
        raise ExpectedError(
            f"The database '{database.name}' has storage format {found['version']}, and this "
            f"kernelgraph reads formats up to {current}. Upgrade kernelgraph."
        )
    return found


async def _create_missing(database: Database, tables: Sequence[Table[Any]]) -> None:
    existing = await database.list_collection_names()

    async def create(table: Table[Any]) -> None:
        exists = table.name in existing
        if not (exists or (table.compressed and await create_compressed(database, table.name))):
            await database.create_collection(table.name, check_exists=False)
        await create_indexes(database, table.name, (each.document for each in table.indexes))

    await asyncio.gather(*map(create, tables))


def refuse_half_restored(format: Bson | None) -> None:
    if format == HALF_RESTORED:
        raise ExpectedError(
            "The database is only half restored. Wait for `kernelgraph restore` to finish, or run "
            "it again if it was stopped."
        )


@asynccontextmanager
async def lock(database: Database) -> AsyncIterator[None]:
    """The lock must be renewed every few seconds, so a killed process does not keep it."""
    meta, mine = database[META], {**LOCK, "holder": secrets.token_hex(8)}
    while True:
        try:
            await meta.replace_one(
                {"_id": mine["_id"], "until": {"$lt": now()}},
                {**mine, "until": now() + _LEASE},
                upsert=True,
            )
            break
        except errors.DuplicateKeyError:
            await asyncio.sleep(0.1)

    async def renew() -> None:
        while True:
            await asyncio.sleep(_LEASE.total_seconds() / 4)
            await meta.update_one(mine, {"$set": {"until": now() + _LEASE}})

    renewal = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewal.cancel()
        await meta.delete_one(mine)
