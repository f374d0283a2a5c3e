"""With KERNELGRAPH_READ_ACCESS=token, nothing but health checks and signing in is open."""

import json
import re

import httpx2
import pytest
from starlette.routing import Mount, Route, WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus

from bench import clients
from bench.factories import entry, id_of
from bench.processes import Server, command
from kernelgraph.server.app import create_app
from kernelgraph.server.settings import Settings
from tests.support.transports import TRANSPORTS

RUN = entry(name="confidential")
TITLES = "{ runs { nodes { title } } }"
OPEN = {"/healthz", "/readyz", "/sign-in", "/sign-in/issuer", "/sign-in/callback", "/sign-out"}
OPEN |= {"/sign-in/github", "/sign-in/callback/github"}


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    with Server(folder, mongo_url=mongo("private"), read_access="token") as running:
        running.reader = running.token("reader", "read")
        running.writer = running.token("writer", "publish", "moderate", "attest")
        (folder / "run.json").write_text(json.dumps(RUN))
        assert command("import", folder / "run.json", **running.settings).returncode == 0
        yield running
    assert "Traceback" not in running.log.read_text()


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


def every_request():
    for route in create_app(Settings()).routes:
        assert isinstance(route, Route | Mount | WebSocketRoute), "This test must learn to walk it"
        if isinstance(route, Mount):
            yield "GET", f"{route.path}/live.js"
        elif isinstance(route, Route):
            path = re.sub(r"\{.*?\}", id_of(RUN), route.path)
            yield from ((method, path) for method in sorted(route.methods))
    yield "GET", "/a-later-route"


@pytest.mark.parametrize("accept", ["application/json", "text/html", "text/event-stream"])
def test_every_route_needs_the_scope_read_even_once_a_reader_has_asked(server, accept):
    asked, walked = {"query": TITLES, "q": "rmsnorm"}, list(every_request())
    assert {path for _, path in walked} > OPEN | {"/metrics", "/graphql", "/standings"}
    with httpx2.Client(base_url=server.url, params=asked, headers={"accept": accept}) as client:
        for method, path in walked:
            replies = [
                client.request(method, path, json=asked, headers=bearer(token))
                for token in (server.reader, None, "kg_wrong", server.writer)
            ]
            statuses = [reply.status_code for reply in replies]
            if path not in OPEN:
                assert statuses[1:] == [401, 401, 403], (method, path)
            needs_more = path.startswith(("/reports", "/people", "/contests/new"))
            needs_more |= method == "POST" and (path == "/imports" or path.endswith("/edit"))
            assert statuses[0] not in (401, 403) or needs_more, (method, path)
            assert all("confidential" not in reply.text for reply in replies[1:]), (method, path)


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_reader_reads_over_each_transport(server, transport):
    assert "confidential" in str(await transport(server.url, server.reader, TITLES))


def test_no_shared_cache_may_keep_what_a_reader_got(server):
    reply = httpx2.get(f"{server.url}/runs/{id_of(RUN)}", headers=bearer(server.reader))
    assert "confidential" in reply.text
    assert reply.headers["cache-control"].startswith("private")


async def test_every_socket_needs_the_scope_read(server):
    routes = [each for each in create_app(Settings()).routes if isinstance(each, WebSocketRoute)]
    assert [each.path for each in routes] == ["/graphql"], "This test must learn to walk it"
    for token in (None, "kg_wrong", server.writer):
        with pytest.raises(ConnectionClosed) as closed:
            async with clients.socket(server.url, token):
                pass
        assert closed.value.rcvd.code == 4403
    with pytest.raises(InvalidStatus, match="403"):
        await clients.dial(f"{server.url}/later")


async def test_revoking_a_token_ends_its_subscriptions_and_its_sockets_queries(server):
    leaving, publisher = server.token("leaving", "read"), server.token("both", "read", "publish")
    async with (
        clients.socket(server.url, leaving) as socket,
        clients.Http(server.url, publisher) as ask,
    ):
        after = await ask("{ eventCursor }")
        await socket.start(f'subscription {{ runPublished(after: "{after}") {{ run {{ id }} }} }}')
        [id] = await ask.publish(entry(1))
        assert await socket.next() == {"run": {"id": id}}
        assert command("token", "revoke", "leaving", **server.settings).returncode == 0
        await ask.publish(entry(2))
        ended = await socket.message()
        await socket.start(TITLES)
        for message in (ended, await socket.message()):
            assert message["type"] == "error"
            assert message["payload"][0]["extensions"] == {"code": "UNAUTHENTICATED"}


def test_a_visitor_signs_in_where_they_are_and_then_reads(server):
    path = f"/runs/{id_of(RUN)}"
    with httpx2.Client(base_url=server.url, headers={"accept": "text/html"}) as browser:
        refused = browser.get(path)
        assert f'name="next" value="{path}"' in refused.text
        for file in re.findall(r'"(/static/[^"]+)"', refused.text):
            assert browser.get(file).status_code == 200
        form = {"token": server.reader, "next": path}
        assert "confidential" in browser.post("/sign-in", data=form, follow_redirects=True).text
        browser.post("/sign-out")
        assert browser.get(path).status_code == 401


def test_a_command_needs_a_token_only_through_the_server(server):
    assert "confidential" in command("query", TITLES, **server.settings).stdout
    remote = command("search", "rmsnorm", "--url", server.url)
    assert (remote.returncode, "This server is private" in remote.stderr) == (1, True)
    assert "Set KERNELGRAPH_TOKEN" in remote.stderr
