"""The moments of a failover that a SIGKILL only hits by luck, held open by MongoDB's failpoints."""

import asyncio
from contextlib import ExitStack, contextmanager

import pytest
from pymongo import MongoClient, errors

from bench.factories import entry
from bench.processes import ReplicaSet, admin_command, wait_for
from kernelgraph.catalog.publishing.batch import Place
from kernelgraph.db.engine.client import deadline
from kernelgraph.db.engine.elections import Elections
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.publishing import storing
from kernelgraph.resolvers.service import open_store
from kernelgraph.sources.formats import manifests
from kernelgraph.sources.reading import Reading
from tests.support.api import open_api

pytestmark = [pytest.mark.cluster, pytest.mark.serial]  # A member that stalls loses its office.


@pytest.fixture
def members(tmp_path):
    with ReplicaSet(tmp_path, 3, flags=["--setParameter=enableTestCommands=1"]) as started:
        wait_for(lambda: len(secondaries(started)) == 2, "two secondaries")
        yield started


@pytest.fixture
async def store(members):
    async with open_store(members.url) as opened:
        yield opened


def secondaries(members):
    return [port for port in members.members if admin_command(port, "hello").get("secondary")]


@contextmanager
def failpoint(name, *ports):
    with ExitStack() as stack:
        for port in ports:
            client = stack.enter_context(MongoClient("127.0.0.1", port, directConnection=True))
            client.admin.command("configureFailPoint", name, mode="alwaysOn")
            stack.callback(client.admin.command, "configureFailPoint", name, mode="off")
        yield


async def elect(members, port):
    def elected():
        admin_command(port, "replSetStepUp")
        return members.primary() is members.members[port]

    await asyncio.to_thread(wait_for, elected, "the election")


async def test_a_new_primary_whose_committed_view_lags_gives_no_old_answers(members, store):
    async def exported():
        async with store.snapshot() as reader:
            return await reader.count(RUNS, {})

    async with open_api(members.url) as operator, open_api(members.url) as reader:
        [cheat] = await operator.publish(entry(100, "cheat"))
        heir = secondaries(members)[0]
        with failpoint("disableSnapshotting", heir):
            [honest] = await operator.publish(entry(200, "honest"))
            assert await reader.ranks([cheat]) == [1]
            assert await operator.retract(cheat) == []
            await elect(members, heir)
            answers = asyncio.gather(
                reader.service.cache[RUNS].load(honest),
                reader.ranks([cheat]),
                reader("{ runs { totalCount } }"),
                exported(),
            )
            await asyncio.wait([answers], timeout=1)
        await operator.token("a write, which brings the view up to date")
        announced, ranks, listed, in_export = await answers
    assert (announced.id, ranks, listed, in_export) == (honest, [None], {"totalCount": 2}, 2)


async def test_a_read_that_an_election_overtakes_is_made_again(members, store):
    elections, attempts = Elections(store.connection), []

    async def attempt():
        attempts.append(len(attempts))
        if len(attempts) == 1:
            await elect(members, secondaries(members)[0])
        await store.connection.snapshots[RUNS.name].find_one()
        return attempts[-1]

    assert await elections.read(attempt) == 1


async def test_a_write_that_changes_nothing_still_waits_for_a_majority(members, store):
    """What it found already stored may be lost in a failover until a majority has it."""
    items = list(manifests.read_value(Place(), entry(), Reading()))

    async def publish():
        return await store.write(lambda changes: storing.add(changes, items))

    with failpoint("stopReplProducer", *secondaries(members)):
        for _ in range(2):
            with pytest.raises(errors.PyMongoError) as raised, deadline(1):
                await publish()
            assert raised.value.timeout
    assert len((await publish()).unchanged) == 1
