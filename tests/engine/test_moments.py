"""`export` and `verify` read the database as it stood when they began, whatever is written."""

import asyncio
import json
from datetime import timedelta
from unittest.mock import patch

import pytest

from bench.factories import entry
from bench.processes import command
from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.publishing.flat import ExportFilter
from kernelgraph.db.admin.verification import Verification
from kernelgraph.db.engine import moments, scratch, view
from kernelgraph.db.engine.copies import HELD
from kernelgraph.db.engine.table import COUNTERS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.service import open_store
from tests.execution.test_fairness import until
from tests.support.api import unverified
from tests.support.busy import BusyWriter, brief_snapshots, exported, table


@pytest.fixture
async def busy(api, mongo, monkeypatch):
    """It has stored some of everything, which is then read in several steps."""
    monkeypatch.setitem(vars(RUNS), "streamed_at_once", 9)
    monkeypatch.setattr(view, "LISTED_AT_ONCE", 9)
    monkeypatch.setattr(scratch, "MOST_HELD", 2)
    await (writer := BusyWriter(api)).write(24)
    with brief_snapshots(mongo("admin"), seconds=0):
        yield writer


@pytest.mark.bulk
async def test_an_export_beside_writes_is_the_database_as_it_began(busy, store, new_url, tmp_path):
    before = await exported(store)
    (file := tmp_path / "all.jsonl").write_bytes(await busy.beside(exported(store)))
    assert file.read_bytes() == before != await exported(store)
    tables = {json.loads(line)["table"] for line in before.splitlines()}
    assert tables >= {"corrections", "reruns", "attestations", "main_branches"}
    done = command("import", file, "--json", mongo_url=new_url)
    assert json.loads(done.stdout)["refusals"] == []
    async with open_store(new_url) as restored:
        assert await unverified(restored) == []
        assert runs_in(await exported(restored)) == runs_in(before)


def runs_in(export):
    return [line for line in export.splitlines() if b'"runDigest"' in line]


@pytest.mark.bulk
@pytest.mark.parametrize("project", [None, "acme"])
async def test_a_table_beside_writes_has_the_rows_and_ranks_of_its_start(busy, api, project):
    before, writes = await table(api, filter := ExportFilter(project=project)), busy.writes
    assert await busy.beside(table(api, filter)) == before != await table(api, filter)
    assert busy.writes > writes + 13


@pytest.mark.bulk
@pytest.mark.parametrize("project", [None, "acme"])
async def test_verify_beside_writes_finds_the_damage_and_no_more(busy, store, database, project):
    assert await unverified(store, project) == []
    database.totals.update_one({"key": "acme", "kind": "project"}, {"$inc": {"runs": 1}})
    database.legs.update_one({}, {"$inc": {"run_count": 1}})
    database.runs.update_one({"is_history": True}, {"$set": {"score": 1.0}})
    damage = await unverified(store, project)
    assert [fault.split()[0] for fault in damage] == ["runs", "legs", "totals"]
    assert await busy.beside(unverified(store, project)) == damage


async def retracted(moment):
    found = [run async for chunk in moment.stream(RUNS) for run in chunk]
    matching = moment.stream(RUNS, {"retraction": {"$exists": True}})
    return len(found), {run["_id"] async for chunk in matching for run in chunk}


async def test_each_of_several_readers_keeps_its_own_moment(api, store, database):
    [id] = await api.publish(entry(1))
    async with store.moment() as first:
        async with store.moment():
            await api.retract(id)
        async with store.moment() as second:
            await api.reinstate(id)
            await api.publish(entry(2))
            assert await retracted(second) == (1, {id})
        await api.retract(id)
        assert await retracted(first) == (1, set())
    assert database.copies.count_documents({}) == 0


async def test_a_document_is_copied_once_and_only_while_somebody_reads(api, store, database):
    [id] = await api.publish(entry())
    async with store.moment():
        await api.retract(id)
        copies = database.copies.count_documents({})
        async with store.moment():
            pass
        await api.reinstate(id)
        assert database.copies.count_documents({}) == copies > 0
    await api.retract(id)
    assert database.copies.count_documents({}) == 0


async def test_a_reader_that_is_cancelled_as_it_ends_leaves_no_moment_behind(store, database):
    async def read():
        async with store.moment():
            await has_read.wait()

    async def keep_the_turn(write):
        has_read.set()
        await until(lambda: released)
        reading.cancel()
        await asyncio.wait([reading])

    async def release(*arguments):
        released.append(True)
        await real(*arguments)

    has_read, released, real = asyncio.Event(), [], moments._release
    reading = asyncio.create_task(read())
    await until(lambda: database.meta.find_one(COUNTERS).get(HELD))
    with patch.object(moments, "_release", release):
        await store.write(keep_the_turn)
    await until(lambda: database.meta.find_one(COUNTERS)[HELD] == [])
    assert reading.cancelled()


def leave(database, time):
    database.meta.update_one(COUNTERS, {"$set": {f"{HELD}.0.until": now() + time}})


@pytest.mark.parametrize("noticed_by", ["a write", "the sweep"])
async def test_a_reader_that_stood_still_too_long_is_told_so(api, store, database, noticed_by):
    [id] = await api.publish(entry())
    with pytest.raises(Unavailable, match="stood still for over 5 minutes"):
        async with store.moment():
            await api.retract(id)
            leave(database, -timedelta(seconds=1))
            if noticed_by == "a write":
                await api.publish(entry(2))
                assert database.copies.count_documents({"was": None}) == 0
            await store.sweep()
            left = database.copies.count_documents({})
    assert left == 0


async def test_reading_renews_the_lease(api, store, database):
    [id] = await api.publish(entry())
    async with store.moment() as moment:
        leave(database, timedelta(seconds=30))
        await moment.stored(RUNS, [id])
        assert database.meta.find_one(COUNTERS)[HELD][0]["until"] > now() + moments.LEASE / 2


async def test_progress_rises_to_the_whole_in_each_step(busy, store):
    shown = []
    async with store.moment(lambda *step: shown.append(step)) as moment:
        assert [fault async for fault in Verification(moment).faults()] == []
    for step in ("Listing runs", "Reading runs"):
        shares = [share for doing, share in shown if doing == step]
        assert shares == sorted(shares) and shares[0] < shares[-1] == 1
