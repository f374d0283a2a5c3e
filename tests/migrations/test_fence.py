"""Today's processes beside the upgrade to a later format, and an upgrade that is cut off."""

import asyncio

import httpx2
import pytest
from pymongo import MongoClient

from bench.clients import PUBLISH
from bench.factories import entry
from bench.processes import Server
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.formats import CURRENT_FORMAT, Outdated
from kernelgraph.db.engine.table import COUNTERS, FORMAT
from kernelgraph.db.history.webhooks import Lease
from kernelgraph.db.migrations.upgrade import MIGRATIONS, Migration, prepare
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.history import webhooks
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import api_over, open_api, profiled, unverified

LATER = f"upgraded the database to storage format {CURRENT_FORMAT + 1}"


async def nothing(_):
    return


async def cut_off(*_):
    raise ConnectionAbortedError


async def upgrade(url, steps):
    connection = Connection(url)
    try:
        await prepare(connection, [], steps)
    finally:
        connection.close()


async def begin_a_later_upgrade(url):
    """It is cut off before its step has done anything."""
    with pytest.raises(ConnectionAbortedError):
        await upgrade(url, [*MIGRATIONS, Migration(CURRENT_FORMAT + 1, cut_off, False)])


def test_the_current_format_is_where_the_steps_lead():
    assert MIGRATIONS[-1].to == CURRENT_FORMAT


async def test_no_kind_of_write_is_stored_once_a_later_upgrade_has_begun(new_url):
    async with open_store(new_url) as store:
        hooks = [await webhooks.add(store, webhooks.Draft("http://127.0.0.1:1")) for _ in range(2)]
        held, free = (Lease(store.connection, hook) for hook in hooks)
        assert await held.take()
        await begin_a_later_upgrade(new_url)
        counted = await store.connection.majority.meta.find_one(COUNTERS)
        for write in (
            tokens.issue(store, "late", [Scope.PUBLISH]),
            store.write(nothing, large=True),
            store.write_if_quiet(nothing),
        ):
            with pytest.raises(Outdated, match=LATER):
                await write
        assert not await free.take() and not await held.delivered(99)
        assert await store.connection.majority.meta.find_one(COUNTERS) == counted
        # It has the database open, but has not yet begun to follow the log.
        with pytest.raises(Outdated, match=LATER):
            async with api_over(store):
                pass
    with pytest.raises(ExpectedError, match="Upgrade kernelgraph"):
        async with open_store(new_url):
            pass


async def test_a_server_says_why_it_is_not_ready_and_lets_its_subscribers_go(new_url, tmp_path):
    subscription = {"query": "subscription { runPublished { cursor } }"}
    with Server(tmp_path, mongo_url=new_url) as server:
        headers = {"authorization": server.token("ada", "publish")}
        async with (
            httpx2.AsyncClient(base_url=server.url, timeout=60) as client,
            client.stream(
                "POST", "/graphql", json=subscription, headers={"accept": "text/event-stream"}
            ) as stream,
        ):
            await begin_a_later_upgrade(new_url)
            async with asyncio.timeout(60):
                assert b"complete" not in await stream.aread()
            asked = {"query": "{ runs { totalCount } }"}
            for reply in (
                await client.get("/readyz"),
                await client.post("/graphql", json=asked, headers=headers),
                await client.get("/"),
            ):
                assert reply.status_code == 503 and LATER in reply.text
    assert LATER in server.log.read_text() and "Traceback" not in server.log.read_text()


async def test_a_write_learns_the_format_from_commands_that_it_sends_anyway(store, database):
    await tokens.issue(store, "first", [Scope.PUBLISH])
    with profiled(database) as commands:
        await tokens.issue(store, "second", [Scope.PUBLISH])
    assert [each["op"] for each in commands if each["ns"] == "shared.meta"] == ["command", "update"]


@pytest.mark.parametrize("format", [1, 6])
async def test_the_fence_is_up_before_the_first_step_and_stays_if_that_is_cut_off(new_url, format):
    released = restore(FORMATS / f"{format}.json", new_url)
    with MongoClient(new_url) as client:
        database = client.get_default_database()
        for _ in range(2):
            with pytest.raises(ConnectionAbortedError):
                await upgrade(new_url, [each._replace(step=cut_off) for each in MIGRATIONS])
            assert database.meta.find_one(FORMAT)["version"] == CURRENT_FORMAT
            assert isinstance(database.meta.find_one("counters")["events"], str)
            assert database.events.count_documents({}) == len(released["collections"]["events"]) + 1
    async with open_api(new_url) as api:
        await api(PUBLISH, released["token"], bundle=entry(1, "later"))
        assert await unverified(api.service.store) == []


async def test_a_database_that_format_1_never_wrote_to_repeats_no_earlier_step(new_url):
    restore(FORMATS / "6.json", new_url)
    await upgrade(new_url, [MIGRATIONS[0]._replace(step=cut_off), *MIGRATIONS[1:]])
    async with open_store(new_url) as store:
        assert await unverified(store) == []
