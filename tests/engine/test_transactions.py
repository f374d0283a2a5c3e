import asyncio
import time
from unittest.mock import Mock

from pymongo import errors

from bench.factories import entry, id_of
from kernelgraph.db.engine import client
from kernelgraph.db.engine.table import COUNTERS, META
from tests.support.api import open_api, profiled, unverified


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


async def test_a_slow_writer_is_ended_once_only_while_another_keeps_writing(api, store):
    await api.token()
    attempts, has_turn = [], asyncio.Event()

    async def slow(session):
        counters = store.connection.majority[META]
        await counters.update_one(COUNTERS, {"$inc": {"slow": 1}}, session=session)
        attempts.append(len(attempts))
        has_turn.set()
        await asyncio.sleep(3.5)

    async def keep_writing():
        await has_turn.wait()
        for value in range(1, 1000):
            await api.publish(entry(value))
            await asyncio.sleep(0.2)

    writing = asyncio.create_task(keep_writing())
    try:
        await asyncio.wait_for(store.connection.transact(slow), 25)
    finally:
        writing.cancel()
    assert attempts == [0, 1]


async def test_a_write_reads_again_only_after_another_process_has_written(api, mongo, database):
    async def tables_read(value):
        with profiled(database) as commands:
            await api.publish(entry(value))
        return {each["command"].get("find") for each in commands if "txnNumber" in each["command"]}

    await api.publish(entry(50))
    assert await tables_read(40) == {None, "runs"}
    async with open_api(mongo("shared")) as other:
        other._tokens = api._tokens
        assert await other.retract(id_of(entry(40))) == []
    assert await tables_read(45) > {"runs", "groups", "workloads"}
    assert await unverified(api.service.store) == []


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
