"""The rebuild that ends an upgrade mends what `verify` finds, and passes over damage."""

import pytest

from bench.factories import at_commit, entry
from kernelgraph.db.admin.rebuilding import rebuild
from kernelgraph.db.engine.formats import CURRENT_FORMAT
from kernelgraph.db.migrations import upgrade
from kernelgraph.db.migrations.upgrade import MIGRATIONS, Migration, prepare
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.service import open_store
from tests.support.api import unverified

TABLES = [noun.table for noun in NOUNS]


def contents(database):
    return {name: list(database[name].find()) for name in database.list_collection_names()}


async def test_a_whole_database_stays_as_it_is(api, store, database):
    first, _ = await api.publish(entry(100, "slow"), at_commit(1, 90))
    await api.retract(first)
    before = contents(database)
    await rebuild(store.connection, TABLES)
    assert contents(database) == before


async def test_all_that_is_derived_comes_back(api, store, database):
    await api.publish(entry(100, "slow"), at_commit(1, 90))
    for name in ("groups", "series", "totals"):
        database[name].delete_many({})
    database.runs.update_many({}, {"$unset": dict.fromkeys(["status", "reign", "gpu"], "")})
    database.runs.update_many({}, {"$set": {"score": 1, "zero": "stale", "evidence": 3}})
    database.implementations.update_many({}, {"$unset": {"name": "", "source_available": ""}})
    assert await unverified(store)
    await rebuild(store.connection, TABLES)
    assert await unverified(store) == []


async def test_a_field_is_stored_even_where_it_has_its_default(api, store, database):
    await api.publish(entry())
    database.runs.update_many({}, {"$unset": {"source_available": ""}})
    assert await unverified(store)
    await rebuild(store.connection, TABLES)
    assert database.runs.count_documents({"source_available": False}) == 1


@pytest.mark.parametrize("table", ["groups", "series"])
async def test_a_group_or_a_series_that_cannot_be_read_is_found(api, store, database, table):
    await api.publish(at_commit(1, 90))
    database[table].update_many({}, {"$set": {"version": "x"}})
    [fault] = await unverified(store)
    assert "cannot be read" in fault


@pytest.mark.parametrize("table", ["runs", "implementations", "environments"])
async def test_a_damaged_manifest_stops_nothing_and_costs_no_rank(api, store, database, table):
    await api.publish(entry(100, "slow"), at_commit(1, 90))
    database[table].update_many({}, {"$set": {"document": "{"}})
    before = contents(database)
    await rebuild(store.connection, TABLES)
    assert contents(database) == before
    found = await unverified(store)
    assert found and all("cannot be read" in each for each in found)


async def test_it_runs_once_after_the_last_step_if_any_step_needs_it(new_url, monkeypatch):
    done, failures = [], [ConnectionAbortedError]

    async def step(*_):
        done.append("step")

    async def fail_once(*_):
        if failures:
            raise failures.pop()

    async def rebuilt(*_):
        done.append("rebuild")

    monkeypatch.setattr(upgrade, "rebuild", rebuilt)
    later = [(step, False), (step, True), (fail_once, False), (step, False)]
    steps = [Migration(to, *each) for to, each in enumerate(later, CURRENT_FORMAT + 1)]
    async with open_store(new_url) as store:
        await prepare(store.connection, [], [*MIGRATIONS, steps[0]])
        assert done == ["step"]
        with pytest.raises(ConnectionAbortedError):
            await prepare(store.connection, [], [*MIGRATIONS, *steps])
        await prepare(store.connection, [], [*MIGRATIONS, *steps])
    assert done == ["step", "step", "step", "rebuild"]
