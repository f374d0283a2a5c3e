import asyncio
import time
from unittest.mock import Mock

from pymongo import errors

from bench.factories import entry
from db.engine import client
from db.engine.table import COUNTERS, META


async def test_a_transaction_that_is_lost_just_before_its_commit_is_run_again(store, database):
    connection, attempts = store.connection, []

    async def attempt(session):
        attempts.append(len(attempts))
        await connection.majority[META].update_one(COUNTERS, {"$inc": {"runs": 1}}, session=session)
        if len(attempts) == 1:
            await connection.admin.command("killSessions", [session.session_id])

    await connection.transact(attempt)
    assert (attempts, database[META].find_one(COUNTERS)["runs"]) == ([0, 1], 1)


async def test_a_writer_that_hangs_in_its_turn_holds_others_up_for_seconds_only(api, store):
    await api.token()
    async with await store.connection.session() as hung:
        hung.start_transaction()
        counters = store.connection.majority[META]
        await counters.update_one(COUNTERS, {"$inc": {"events": 1}}, session=hung)
        started = time.monotonic()
        assert await asyncio.wait_for(api.publish(entry()), 30)
        assert time.monotonic() - started > 1


async def test_a_write_does_not_read_again_what_cannot_have_changed(api, database):
    for value in (1, 2):
        await api.publish(entry(value))
    database.command("profile", 2)
    await api.publish(entry(3))
    database.command("profile", 0)
    read = {each["ns"].removeprefix("shared.") for each in database["system.profile"].find()}
    database["system.profile"].drop()
    assert read & {"protocols", "environments", "workloads", "operations"} == {"operations"}


async def test_a_conflict_is_retried_after_ever_longer_waits(store, monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def noting(seconds):
        waits.append(seconds)
        await sleep(seconds)

    async def attempt(session):
        if len(waits) < 25:
            raise errors.OperationFailure("", 112, {"errorLabels": ["TransientTransactionError"]})

    monkeypatch.setattr(client, "asyncio", Mock(wraps=asyncio, sleep=noting))
    await store.connection.transact(attempt)
    assert len(set(waits)) == 25
    assert 2 * waits[0] < waits[-1] <= 0.1
