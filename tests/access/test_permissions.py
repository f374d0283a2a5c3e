"""A permission on a nested field without arguments holds on every way into the API."""

import asyncio
import json
from contextlib import aclosing

import pytest
import uvicorn

from bench import clients
from bench.factories import entry
from bench.processes import free_port
from kernelgraph.server.app import create_app
from kernelgraph.server.settings import Settings
from tests.support.api import Moderators, guard_titles
from tests.support.transports import TRANSPORTS

TITLES = "{ runs { nodes { title } } }"
PUBLISHED = "subscription($after: String) { runPublished(after: $after) { run { title } } }"


@pytest.fixture
async def url(api, mongo, monkeypatch):
    """A server in this process, so that its schema has the permission."""
    guard_titles(monkeypatch)
    app, port = create_app(Settings(mongo_url=mongo("shared"))), free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    serving = asyncio.create_task(server.serve())
    while not server.started and not serving.done():
        await asyncio.sleep(0.01)
    yield f"http://127.0.0.1:{port}"
    server.should_exit = True
    await serving


def assert_denied(answer):
    assert [error["message"] for error in answer["errors"]] == [Moderators.message]
    assert answer["errors"][0]["path"][-1] == "title"
    assert "A run of" not in str(answer)


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_query_is_denied(api, url, transport):
    await api.publish(entry())
    allowed = await transport(url, await api.token(), TITLES)
    assert allowed == {"data": {"runs": {"nodes": [{"title": "A run of kernel"}]}}}
    assert_denied(await transport(url, None, TITLES))


async def test_an_event_is_denied_though_a_moderator_has_just_heard_it(api, url):
    token, after = await api.token(), await api("{ eventCursor }")
    await api.publish(entry())
    async with clients.socket(url, token) as moderator, clients.socket(url) as anonymous:
        await moderator.start(PUBLISHED, after=after)
        assert await moderator.next() == {"run": {"title": "A run of kernel"}}
        await anonymous.start(PUBLISHED, after=after)
        assert_denied((await anonymous.message())["payload"])
    asked = {"query": PUBLISHED, "variables": {"after": after}}
    async with (
        clients.Http(url) as ask,
        ask.client.stream(
            "POST", "/graphql", json=asked, headers={"accept": "text/event-stream"}
        ) as stream,
        aclosing(stream.aiter_lines()) as lines,
    ):
        while not (line := await anext(lines)).startswith("data: "):
            pass
    assert_denied(json.loads(line[6:]))


async def test_a_page_is_denied(api, url):
    [id] = await api.publish(entry())
    async with clients.Http(url) as ask:
        page = (await ask.client.get(f"/runs/{id}")).text
    assert Moderators.message in page
    assert "A run of" not in page


def test_the_command_line_is_denied(cli, monkeypatch):
    guard_titles(monkeypatch)
    cli.imports(cli.file("run.json", entry()))
    assert_denied(json.loads(cli("query", TITLES).stdout))
    token = cli("token", "create", "moderator", "--scope=moderate").stdout.strip()
    monkeypatch.setenv("KERNELGRAPH_TOKEN", token)
    assert cli.query(TITLES) == {"nodes": [{"title": "A run of kernel"}]}
