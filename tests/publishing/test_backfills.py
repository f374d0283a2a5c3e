"""A workload or an implementation that comes after many of its runs."""

import asyncio

import pytest

from bench.factories import entry
from kernelgraph.resolvers.common.context import Options
from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.service import open_service
from kernelgraph.server import chores
from tests.support.api import unverified

LINKED = '{ runs(filter: {operation: "rmsnorm", project: "late"}) { totalCount } }'
RUNS = 24


@pytest.fixture
async def late(api, monkeypatch):
    """Stores runs in two groups, and gives the bundle of what they name."""
    monkeypatch.setattr(backfills, "RUNS_AT_ONCE", 5)
    made = [
        entry(
            n + 1,
            project="late",
            license="MIT",
            harness=f"{n % 2}",
            at=f"202{n % 3}-01-01T00:00:00Z",
        )
        for n in range(RUNS)
    ]
    assert (await api.send({"runs": [each["runs"][0] for each in made]}))["created"] == RUNS
    return {**made[0], "runs": []}


@pytest.fixture
async def cut_off(api, late, monkeypatch):
    """Sends it to a process that gets no further than two steps of backfilling."""
    advance, steps = backfills._advance, iter(range(2))

    async def dying(ids, changes):
        if next(steps, None) is None:
            raise OSError("killed")
        return await advance(ids, changes)

    with monkeypatch.context() as patch:
        patch.setattr(backfills, "_advance", dying)
        with pytest.raises(AssertionError, match="INTERNAL"):
            await api.send(late)
    filled = await api('{ runs(filter: {operation: "rmsnorm"}) { totalCount } }')
    assert 0 < filled["totalCount"] < RUNS


async def test_the_runs_are_completed_a_few_at_a_time_before_it_is_acknowledged(
    api, store, database, late
):
    start = database.events.count_documents({})
    assert (await api.send(late))["userErrors"] == []
    assert await api(LINKED) == {"totalCount": RUNS}
    commits = database.events.find({"_id": {"$gt": start}, "stale.runs": {"$exists": True}})
    assert max(len(each["stale"]["runs"]) for each in commits) == backfills.RUNS_AT_ONCE
    assert await unverified(store) == []


async def test_sending_it_again_finishes_what_was_cut_off(api, store, late, cut_off):
    assert await unverified(store) == []
    await api.send(late)
    assert await api(LINKED) == {"totalCount": RUNS}
    assert await unverified(store) == []


async def test_a_server_finishes_what_was_cut_off(api, store, cut_off):
    async with (
        open_service(store, Options(), live=True) as service,
        chores.running(service),
        asyncio.timeout(30),
    ):
        while await api(LINKED) != {"totalCount": RUNS}:
            await asyncio.sleep(0.05)
    assert await unverified(store) == []


async def test_verify_finds_an_incomplete_run_once_its_backfill_is_done(store, database, cut_off):
    database.links.update_many({}, {"$set": {"done": True}})
    found = " ".join(await unverified(store))
    assert "operation is None" in found
    assert "project is None" in found


async def test_an_implementation_that_gains_its_project_is_backfilled_again(api, store, late):
    await api.send({**late, "implementations": [late["implementations"][0]["manifest"]]})
    assert await api(LINKED) == {"totalCount": 0}
    await api.send(late)
    assert await api(LINKED) == {"totalCount": RUNS}
    assert await unverified(store) == []
