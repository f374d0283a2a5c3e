"""Requests that arrive together, that are very large, or whose client leaves."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager, closing
from urllib.parse import quote

import httpx2
import pytest
import strawberry
import uvicorn

from bench import clients
from bench.costly import aliased
from bench.factories import entry
from kernelgraph.graph.runs.runs import Run
from kernelgraph.server.app import create_app
from kernelgraph.server.settings import Settings
from tests.execution.test_fairness import until
from tests.support.api import replace_field

TITLES = {"query": "{ runs { nodes { title } } }"}


class Held:
    """Stands in for `Run.title`, and answers only once it is let go."""

    def __init__(self):
        self.started = self.cancelled = 0
        self.go = asyncio.Event()

    async def title(self):
        self.started += 1
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        return "held"


@pytest.fixture
async def held(api, monkeypatch):
    held = Held()

    async def title(self) -> str:
        return await held.title()

    [held.run] = await api.publish(entry())
    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    return held


@pytest.fixture
async def web(mongo, held, monkeypatch):
    """A client of a server in this process, over a real socket."""
    monkeypatch.setattr("kernelgraph.server.app.tune_for_worker", lambda: None)
    app = create_app(Settings(mongo_url=mongo("shared"), rate_limit="off"))
    arrived = []

    async def counting(scope, receive, send):
        arrived.append(scope["type"])
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(counting, port=0, log_config=None, ws="none"))
    serving = asyncio.create_task(server.serve())
    await until(lambda: server.started)
    port = server.servers[0].sockets[0].getsockname()[1]
    async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=30) as client:
        client.arrived = lambda: arrived.count("http")
        yield client
    server.should_exit = True
    await serving


@asynccontextmanager
async def asking(web, count, **request):
    before = web.arrived()
    tasks = [asyncio.create_task(web.post("/graphql", **request)) for _ in range(count)]
    await until(lambda: web.arrived() == before + count)
    await asyncio.sleep(0.1)  # Their bodies follow their headers.
    yield tasks
    await asyncio.wait(tasks)


async def test_identical_requests_that_arrive_together_are_answered_once(web, held):
    async with asking(web, 20, json=TITLES) as tasks:
        held.go.set()
    assert {task.result().text for task in tasks} == {
        '{"data":{"runs":{"nodes":[{"title":"held"}]}}}'
    }
    assert held.started == 1


async def test_a_request_after_a_write_does_not_share_an_earlier_ones_reply(web, held, api):
    async with asking(web, 1, json=TITLES):
        await until(lambda: held.started)
        await api.publish(entry(2))
        await web.get("/readyz")
        async with asking(web, 1, json=TITLES) as [later]:
            held.go.set()
    assert len(later.result().json()["data"]["runs"]["nodes"]) == 2


async def test_those_who_waited_are_answered_once_if_the_first_client_leaves(web, held):
    async with asking(web, 1, json=TITLES) as [first], asking(web, 5, json=TITLES) as others:
        await until(lambda: held.started)
        first.cancel()
        await until(lambda: held.started == 2)
        held.go.set()
    assert all("held" in task.result().text for task in others)
    assert (held.started, held.cancelled) == (2, 1)


async def test_a_client_that_does_not_read_holds_up_no_identical_request(web, held, api):
    await api.publish(*(entry(value, "x" * 150) for value in range(1, 100)))
    huge = f"{{ runs(first: 100) {{ nodes {{ {aliased(40, lambda _: 'manifest')} }} }} }}"
    request = "GET {} HTTP/1.1\r\nhost: test\r\n\r\n".format
    address = ("127.0.0.1", web.base_url.port)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(address)
        stalled.sendall((request(f"/graphql?query={quote(huge)}") + request("/")).encode())
        await until(lambda: web.arrived() == 2)
        held.go.set()
        reader, writer = await asyncio.open_connection(*address)
        with closing(writer):
            writer.write(request("/").encode())
            assert b"200" in await asyncio.wait_for(reader.readline(), 5)


async def test_identical_mutations_each_run(web, held):
    given = f'{{run: "{held.run}", reason: OTHER, detail: "Wrong"}}'
    report = {"query": f"mutation {{ reportCreate(input: {given}) {{ report {{ id }} }} }}"}
    replies = await asyncio.gather(*(web.post("/graphql", json=report) for _ in range(5)))
    assert len({reply.json()["data"]["reportCreate"]["report"]["id"] for reply in replies}) == 5


@pytest.mark.parametrize("way", ["post", "get", "stream", "page"])
async def test_the_work_stops_when_its_client_leaves(web, held, caplog, way):
    request = {
        "post": lambda: web.post("/graphql", json=TITLES),
        "get": lambda: web.get("/graphql", params=TITLES),
        "stream": lambda: web.post(
            "/graphql", json=TITLES, headers={"accept": "text/event-stream"}
        ),
        "page": lambda: web.get(f"/runs/{held.run}"),
    }[way]
    leaving = asyncio.create_task(request())
    await until(lambda: held.started)
    leaving.cancel()
    async with asyncio.timeout(5):  # Left alone, it would run until the request's timeout.
        await until(lambda: held.cancelled)
    assert caplog.text == ""


async def test_only_a_client_with_a_token_may_send_very_many_values(server):
    variables = {"unused": [0] * 50_001}
    request = {"query": "{ __typename }", "variables": variables}
    for token, status in ((None, 413), ("kg_wrong", 413), (server.admin, 200)):
        async with clients.Http(server.url, token) as ask:
            reply = await ask.client.post("/graphql", json=request)
        assert reply.status_code == status
        assert status == 200 or "token" in reply.json()["errors"][0]["message"]
    async with clients.socket(server.url, server.admin) as socket:
        await socket.start("{ __typename }", **variables)
        assert await socket.next() == "Query"
    async with clients.socket(server.url) as socket:
        await socket.connection.send(json.dumps({"type": "ping", "payload": variables}))
        await socket.connection.wait_closed()
        assert "50,000 values" in socket.connection.close_reason


def test_a_huge_form_is_refused_unread(server):
    reply = httpx2.post(f"{server.url}/runs/{'a' * 12}/report", content="a&" * 100_000)
    assert (reply.status_code, "100,000 bytes" in reply.text) == (413, True)


def test_huge_headers_are_refused_unread(server):
    reply = httpx2.get(f"{server.url}/", headers={"accept-encoding": "gzip," * 14_000})
    assert (reply.status_code, "65,536 bytes" in reply.text) == (431, True)
