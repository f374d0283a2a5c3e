"""The upgrade that compresses the large collections, and gives them shorter indexes."""

import asyncio
import subprocess
import sys

import pytest
from pymongo import MongoClient

from bench.factories import entry, id_of
from bench.processes import ReplicaSet
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.migrations import telling
from kernelgraph.db.migrations.steps import to_format_9
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.migrations.test_full_samples import CHANGED, contents, field_at, stored_sample
from tests.support.api import ROOT, open_api, unverified

LARGE = (RUNS, IMPLEMENTATIONS, EVENTS)


def compressors(database, table):
    """What MongoDB says that it uses for the collection, and for each index."""
    stats = database.command("collStats", table.name)
    files = {None: stats["wiredTiger"], **stats["indexDetails"]}
    return {name for name, each in files.items() if "compressor=zstd" in each["creationString"]}


def assert_compressed(database):
    for table in LARGE:
        wanted = {e.document["name"] for e in table.indexes if "storageEngine" in e.document}
        assert compressors(database, table) == {None, *wanted}
    assert not [name for name in database.list_collection_names() if "compressed" in name]


async def test_a_new_database_is_compressed(store, database):
    assert_compressed(database)


@pytest.mark.bulk
@pytest.mark.parametrize("format", CHANGED)
async def test_an_upgrade_that_is_killed_at_each_step_loses_nothing(new_url, format):
    with stored_sample(new_url, format) as database:
        before = contents(database)
        argv = [sys.executable, "-m", "tests.migrations.killing", new_url]
        done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        assert set(done.stdout.splitlines()) >= {
            *("insert events", "dropIndexes runs", "update runs", "createIndexes runs"),
            *("insert runs_compressed", "renameCollection events_compressed"),
        }
        async with open_store(new_url) as store:
            assert await unverified(store) == []
        after = contents(database)
        lost = {at for id, at in before if after.get((id, at), ...) != before[id, at]}
        assert set(map(field_at, lost)) == CHANGED[format]
        assert_compressed(database)


async def test_an_operators_own_index_is_kept(new_url):
    restore(FORMATS / "6.json", new_url)
    with MongoClient(new_url) as client:
        runs = client.get_default_database().runs
        runs.create_index("primary.unit", name="mine", sparse=True)
        async with open_store(new_url):
            assert runs.index_information()["mine"]["sparse"]


async def test_a_copy_that_lacks_documents_never_takes_the_collections_place(new_url):
    released = restore(FORMATS / "6.json", new_url)["collections"]["runs"]
    with MongoClient(new_url) as client:
        database = client.get_default_database()
        database.runs_compressed.insert_one(max(released, key=lambda run: run["_id"]))
        async with open_store(new_url) as store:
            assert await unverified(store) == []
        assert database.runs.count_documents({}) == len(released) > 1


async def test_a_long_upgrade_tells_how_far_it_is(new_url, monkeypatch, caplog):
    restore(FORMATS / "6.json", new_url)
    compress = to_format_9._compress

    async def slowly(database, name, show):
        await compress(database, name, show)
        while f"compressing the {name}, 100% done" not in caplog.text:
            await asyncio.sleep(0.01)

    monkeypatch.setattr(telling, "_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(to_format_9, "_compress", slowly)
    async with asyncio.timeout(60), open_store(new_url) as store:
        name = store.connection.majority.name
    assert f"Upgrading the database '{name}': compressing the runs, 100% done." in caplog.messages
    assert caplog.messages[-1] == f"The database '{name}' is upgraded."


@pytest.mark.cluster
async def test_a_host_that_refuses_the_compressor_is_used_without_it(tmp_path):
    """Atlas's shared tiers answer so. Here the first try for the runs is refused."""
    with (
        ReplicaSet(tmp_path, flags=["--setParameter=enableTestCommands=1"]) as mongo,
        MongoClient(mongo.url) as client,
    ):
        refusal = {"failCommands": ["create"], "errorCode": 8000, "namespace": "kernelgraph.runs"}
        client.admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=refusal)
        async with open_api(mongo.url) as api:
            await api.publish(entry())
            assert await api.ranks([id_of(entry())]) == [1]
        assert compressors(client.kernelgraph, RUNS) == set()
