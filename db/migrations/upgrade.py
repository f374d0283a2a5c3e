"""The storage format's version, and the steps that bring an older database up to it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from pymongo import errors

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.times import now
from kernelgraph.db.engine.client import Bson, Connection, Database
from kernelgraph.db.engine.table import COUNTERS, FORMAT, META, Table
from kernelgraph.db.migrations.fence import raise_fence
from kernelgraph.db.migrations.implementations import add_content_digests, add_names
from kernelgraph.db.migrations.licenses import read_licenses
from kernelgraph.db.migrations.mending import count_series_again, may_need_mending
from kernelgraph.db.migrations.owners import add_owners
from kernelgraph.db.migrations.rates import rank_rates_again
from kernelgraph.db.migrations.run_dates import date_runs
from kernelgraph.db.migrations.series import join_series
from kernelgraph.db.migrations.subjects import hide_subjects
from kernelgraph.db.migrations.totals import add_totals

Migration = Callable[[Connection], Awaitable[None]]


async def _to_format_7(connection: Connection) -> None:
    for part in (count_series_again, hide_subjects, date_runs, join_series, read_licenses):
        await part(connection)


# MIGRATIONS[n] takes format n + 1 to n + 2. A step may be cut off, so it must be safe to repeat.
# Raise `CURRENT_FORMAT` with each new step.
MIGRATIONS: tuple[Migration, ...] = (
    rank_rates_again,
    add_owners,
    add_names,
    add_totals,
    add_content_digests,
    _to_format_7,
)
_LEASE = timedelta(seconds=10)


async def prepare(
    connection: Connection,
    tables: Sequence[Table[Any]],
    migrations: Sequence[Migration] = MIGRATIONS,
) -> Bson:
    """Creates or upgrades the database, and gives its format document."""
    database, current = connection.majority, len(migrations) + 1
    wanted_indexes = digest_of_text(
        repr([(table.name, [each.document for each in table.indexes]) for table in tables])
    )
    found = await _read_format(database, current)
    if found and (_reached(found), found.get("indexes")) == (current, wanted_indexes):
        return found
    async with _lock(database):
        meta = database[META]
        found = await _read_format(database, current) or await _begin(database, current)
        reached = _reached(found)
        if found["version"] < current:
            if await may_need_mending(connection):
                reached = 1
            await raise_fence(connection, {"version": current, "reached": reached})
        for version in range(reached, current):
            await migrations[version - 1](connection)
            await meta.update_one(FORMAT, {"$set": {"reached": version + 1}})
        await _create_collections(database, tables)
        await meta.update_one(
            FORMAT, {"$set": {"indexes": wanted_indexes}, "$unset": {"reached": ""}}
        )
    return {**found, "version": current}


def _reached(found: Bson) -> int:
    """The format that the data is in. `version` runs ahead of it, to keep older releases out."""
    return int(found.get("reached") or found["version"])


async def _begin(database: Database, current: int) -> Bson:
    counts = {"events": 0, "runs": 0}
    await database[META].update_one(COUNTERS, {"$setOnInsert": counts}, upsert=True)
    format = {**FORMAT, "version": current, "secret": secrets.token_bytes(32)}
    await database[META].insert_one(format)
    return format


async def _read_format(database: Database, current: int) -> Bson | None:
    found = await database[META].find_one(FORMAT)
    if found and found["version"] > current:
        raise ExpectedError(
            f"The database '{database.name}' has storage format {found['version']}, and this "
            f"kernelgraph reads formats up to {current}. Upgrade kernelgraph."
        )
    return found


async def _create_collections(database: Database, tables: Sequence[Table[Any]]) -> None:
    existing = await database.list_collection_names()

    async def create(table: Table[Any]) -> None:
        if table.indexes:
            await database[table.name].create_indexes(list(table.indexes))
        elif table.name not in existing:
            await database.create_collection(table.name, check_exists=False)

    await asyncio.gather(*map(create, tables))


@asynccontextmanager
async def _lock(database: Database) -> AsyncIterator[None]:
    """The lock must be renewed every few seconds, so a killed process does not keep it."""
    meta, mine = database[META], {"_id": "migration", "holder": secrets.token_hex(8)}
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
