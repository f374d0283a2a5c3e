"""Who sees which writes. The fixture `api` stands for another worker, through which they go."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from pymongo import errors

from bench import clients
from bench.factories import entry, id_of
from kernelgraph.db.engine.formats import CURRENT_FORMAT, STORAGE_FORMAT
from kernelgraph.db.engine.log import Log
from kernelgraph.resolvers.access import sign_ins, tokens
from kernelgraph.resolvers.cache import follower
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.server.pages.common.visits import DONE
from kernelgraph.server.transport.cookies import SIGN_IN
from tests.execution.test_fairness import until
from tests.support.api import ERRORS
from tests.support.serving import serving
from tests.support.transports import TRANSPORTS, over_http

COUNT = "{ runs { nodes { id } } }"
CACHES = pytest.mark.parametrize("cache", ["off", 64], ids=["uncached", "cached"])


@pytest.fixture
def serve(mongo, api, monkeypatch):
    """Starts a server that hears of no write: it has no change stream, and does not poll."""

    async def never(*_):
        await asyncio.Future()

    @asynccontextmanager
    async def start(fresh_seconds=3600, watch=never, **settings):
        monkeypatch.setattr(Log, "watch", watch)
        monkeypatch.setattr(follower, "_POLL_SECONDS", 3600)
        if fresh_seconds:
            monkeypatch.setattr(follower, "_FRESH_SECONDS", fresh_seconds)
        async with serving(mongo("shared"), **{"response_cache": "off", **settings}) as url:
            yield url

    return start


async def count(url, token=None, transport=over_http):
    return len((await transport(url, token, COUNT))["data"]["runs"]["nodes"])


async def page(url, path, **cookies):
    async with clients.Http(url) as web:
        web.client.cookies.update(cookies)
        return await web.client.get(path)


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_only_a_request_without_a_token_may_miss_a_write(serve, api, transport):
    token = await api.token()
    async with serve() as url:
        assert await count(url, token, transport) == 0
        await api.publish(entry())
        assert await count(url, None, transport) == 0
        assert await count(url, token, transport) == 1


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_revoked_token_fails_at_once(serve, api, transport):
    token, query = await api.token("ada"), "{ viewer { name } }"
    async with serve() as url:
        assert (await transport(url, token, query))["data"] == {"viewer": {"name": "ada"}}
        await tokens.revoke(api.service.store, "ada")
        assert (await transport(url, token, query))["data"] == {"viewer": None}


@pytest.mark.parametrize("way", ["sign-in", "form", "event"])
async def test_a_page_shows_the_latest_write_after_a(serve, api, way):
    [first] = await api.publish(entry(10, "first"))
    board = f"/groups/{(await api.group(first, 'id'))['id']}"
    secret = await sign_ins.with_token(await api.service.context(Caller()), await api.token())
    path, cookies = {
        "sign-in": (board, {SIGN_IN: secret}),
        "form": (f"{board}?report=mark", {DONE: "mark"}),
        "event": (f"{board}?event=1", {}),
    }[way]
    async with serve(response_cache=64) as url:
        await page(url, board)
        [second] = await api.publish(entry(5, "second"))
        assert second not in (await page(url, board)).text
        assert second in (await page(url, path, **cookies)).text


@CACHES
async def test_a_workers_own_write_shows_to_everyone_at_once(serve, api, cache):
    async with serve(response_cache=cache) as url, clients.Http(url, await api.token()) as writer:
        assert await count(url) == 0
        await writer.publish(entry())
        assert await count(url) == 1


async def test_a_new_run_has_its_rank_and_its_page_on_a_worker_that_is_behind(serve, api):
    [first], asked_for = await api.publish(entry(10, "first")), entry(1, "asked for before")
    rank = "query($id: ID!) { run(id: $id) { rank } }"
    async with serve() as url, clients.Http(url) as ask:
        assert await ask(rank, id=first) == {"rank": 1}
        [second] = await api.publish(entry(20, "second"))
        assert await ask(rank, id=second) == {"rank": 2}
        assert (await page(url, f"/runs/{id_of(asked_for)}")).status_code == 404
        await api.publish(asked_for)
        assert (await page(url, f"/runs/{id_of(asked_for)}")).status_code == 200


async def test_an_anonymous_subscriber_resumes_from_another_workers_cursor(serve, api):
    query = "subscription($after: String) { runPublished(after: $after) { run { id } } }"
    async with serve() as url, clients.socket(url) as socket:
        await api.publish(entry(1))
        cursor = await api("{ eventCursor }")
        [later] = await api.publish(entry(2))
        await socket.start(query, after=cursor)
        assert await socket.next() == {"run": {"id": later}}


async def test_an_anonymous_mutation_sees_every_write(serve, api):
    async with serve() as url, clients.Http(url) as ask:
        assert await count(url) == 0
        await api.publish(entry())
        await ask(f"mutation {{ runsPublish(bundle: {{}}) {{ {ERRORS} }} }}")
        assert await count(url) == 1


@CACHES
async def test_a_write_that_the_change_stream_has_told_of_is_waited_for(serve, api, cache):
    signals = []

    async def watch(log, wake):
        signals.append(wake)

    async with serve(watch=watch, response_cache=cache) as url:
        assert await count(url) == 0
        await api.publish(entry())
        read, reading = Log.after, asyncio.Event()

        async def held(*arguments):
            await reading.wait()
            return await read(*arguments)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Log, "after", held)
            signals[0]()
            asking = asyncio.create_task(count(url))
            await asyncio.wait([asking], timeout=0.5)
            reading.set()
            assert await asking == 1


@CACHES
async def test_without_a_change_stream_a_write_shows_after_a_second(serve, api, cache):
    async with serve(fresh_seconds=None, response_cache=cache) as url:
        assert await count(url) == 0
        await api.publish(entry())
        await asyncio.sleep(1)
        assert await count(url) == 1


@CACHES
async def test_nothing_is_answered_from_memory_once_an_outage_is_known(serve, monkeypatch, cache):
    failures = []

    async def fail(*_):
        failures.append(None)
        raise errors.AutoReconnect("The connection closed")

    async with serve(response_cache=cache) as url:
        assert await count(url) == 0
        monkeypatch.setattr(Log, "after", fail)
        assert (await page(url, "/readyz")).status_code == 503
        await until(lambda: len(failures) > 1)
        [error] = (await over_http(url, None, COUNT))["errors"]
        assert error["extensions"] == {"code": "UNAVAILABLE"}


@CACHES
async def test_a_second_after_an_upgrade_began_nothing_is_answered(serve, database, cache):
    async with serve(fresh_seconds=None, response_cache=cache) as url:
        assert await count(url) == 0
        fence = {"_id": 1, "type": "write", "stale": "", STORAGE_FORMAT: CURRENT_FORMAT + 1}
        database.events.insert_one(fence)
        await asyncio.sleep(1)
        [error] = (await over_http(url, None, COUNT))["errors"]
        assert error["extensions"] == {"code": "UNAVAILABLE"}
