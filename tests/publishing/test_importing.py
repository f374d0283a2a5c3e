"""An import beside other writers."""

import asyncio
import json

import pytest

from bench.factories import entry
from kernelgraph.resolvers.publishing import storing
from kernelgraph.resolvers.publishing.imports import batches
from tests.support.api import open_api, unverified

RUNS = 120


@pytest.fixture
async def run_import(mongo, database):
    """Imports through a connection of its own, as the command would."""
    async with open_api(mongo("shared")) as other:
        token = await other.token("importer")

        async def run():
            bundles = json.dumps([entry(n + 1) for n in range(RUNS)])
            return await other.imports("created", token, files=[{"name": "a", "text": bundles}])

        yield run


def runs_by_commit(database):
    commits = database.events.find({"stale.runs": {"$exists": True}}).sort("_id")
    return [len(each["stale"]["runs"]) for each in commits]


async def test_an_import_that_is_alone_stores_a_batch_at_once(run_import, database):
    assert (await run_import())["import"]["created"] == RUNS
    assert runs_by_commit(database) == [RUNS]


async def test_a_small_write_overtakes_a_batch_which_is_then_stored_in_parts(
    api, store, run_import, database, monkeypatch
):
    await api.token()
    add, gathered, overtaken = storing.add, asyncio.Event(), asyncio.Event()

    async def slow_at_first(changes, items, sender):
        outcome = await add(changes, items, sender)
        if not gathered.is_set():
            gathered.set()
            await overtaken.wait()
        return outcome

    monkeypatch.setattr(storing, "add", slow_at_first)
    monkeypatch.setattr(batches, "SMALL_BYTES", 20_000)
    importing = asyncio.create_task(run_import())
    await gathered.wait()
    await api.publish(entry(5000))
    overtaken.set()
    assert (await importing)["import"]["created"] == RUNS
    small, *parts = runs_by_commit(database)
    assert small == 1
    assert max(parts) < RUNS / 2
    assert await unverified(store) == []
