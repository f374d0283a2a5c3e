"""`/mcp`, `kernelgraph mcp` and `/llms.txt`: what holds on each way in."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from mcp import MCPError

from bench.factories import bundle, entry, id_of, operation
from bench.processes import Server, command, environment
from tests.support.agents import TRANSPORTS, over_http, over_stdio_to_a_server
from tests.support.api import ROOT
from tests.support.forking import UNFORKED

pytestmark = pytest.mark.bulk
BEST = entry(2000, "fused", size=16, harness="2.0", license="MIT")
RUNS = [
    BEST,
    entry(3000, "tiled", size=16),
    entry(4000, "naive", size=16),
    entry(1000, "smaller", size=8),
    entry(1000, "elsewhere", size=16, gpu="NVIDIA H100"),
    entry(1000, "unrelated", size=16, of=operation("softmax")),
]
ASK = {"operation": "RMS norm", "gpu": "b200", "dtype": "bfloat16", "axes": {"batch_size": 16}}
RETRACT = f'mutation {{ runRetract(id: "{id_of(BEST)}", reason: "No") {{ run {{ id }} }} }}'
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module", autouse=True)
def stocked(server, tmp_path_factory):
    (path := tmp_path_factory.mktemp("runs") / "runs.json").write_text(json.dumps(bundle(*RUNS)))
    assert command("import", path, **server.settings).returncode == 0


@pytest.fixture(scope="module")
def private(server, tmp_path_factory):
    settings = server.settings | {
        "read_access": "token",
        "public_url": "https://kg.example/base",
        "cors_origins": "https://app.example",
        "max_request_bytes": 5000,
        "max_aliases": 2,
    }
    with Server(tmp_path_factory.mktemp("private"), "--workers=2", **settings) as running:
        running.reader = running.token("reader", "read")
        yield running
    assert "Traceback" not in running.log.read_text()


def post(server, body=LIST, **headers):
    headers["accept"] = "application/json, text/event-stream"
    if hasattr(server, "reader"):
        headers["authorization"] = f"Bearer {server.reader}"
    return httpx2.post(f"{server.url}/mcp", json=body, headers=headers)


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_an_agent_finds_the_best_rmsnorm_for_a_shape(server, transport):
    async with transport(server) as agent:
        found = await agent("resolve", **ASK)
        assert [each["implementation"] for each in found["exact"]] == ["fused", "tiled"]
        best = await agent("run", id=found["exact"][0]["id"])
    assert (best["result"], best["license"]) == ("2.00 µs median latency", "MIT")
    assert best["url"].endswith(f"/runs/{id_of(BEST)}")
    assert best["warnings"][0].startswith("UNCONTESTED: ")
    assert "indicative" in found["problems"][0]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_only_submit_writes_even_with_a_token_that_may(server, transport):
    async with transport(server, server.admin) as agent:
        viewer = await agent("graphql", query="{ viewer { name } }")
        assert viewer == {"data": {"viewer": {"name": "admin"}}}
        for query in (
            RETRACT,
            f"query A {{ eventCursor }} {RETRACT}",
            "subscription { runPublished { run { id } } }",
        ):
            assert "only reads" in await agent.error("graphql", query=query)
        assert (await agent("run", id=id_of(BEST)))["rank"] == "1 of 1"
        tools = (await agent.client.list_tools()).tools
    [submit] = [tool for tool in tools if not tool.annotations.read_only_hint]
    assert (submit.name, len(tools)) == ("submit", 10)
    assert (submit.annotations.destructive_hint, submit.annotations.idempotent_hint) == (
        False,
        True,
    )
    assert all(p["description"] for tool in tools for p in tool.input_schema["properties"].values())


@pytest.mark.parametrize("transport", [over_http, over_stdio_to_a_server])
async def test_a_reader_of_a_private_server_has_its_own_rights_and_limits(private, transport):
    async with transport(private, private.reader) as agent:
        for _ in range(6):  # Either worker may answer.
            [best, _] = (await agent("resolve", **ASK))["exact"]
            assert best["url"] == f"https://kg.example/base/runs/{id_of(BEST)}"
        assert "FORBIDDEN" in await agent.error("graphql", query="{ reports { totalCount } }")
        aliased = "{ a: eventCursor b: eventCursor c: eventCursor }"
        assert "KERNELGRAPH_MAX_ALIASES" in await agent.error("graphql", query=aliased)
        assert "64-bit" in await agent.error("resolve", **ASK | {"axes": {"n": 10**30}})


async def test_an_agent_without_a_token_is_told_that_the_server_is_private(private):
    with pytest.raises(ExceptionGroup) as refused:
        async with over_http(private):
            pass
    assert refused.group_contains(MCPError, match="This server is private")
    with pytest.raises(ExceptionGroup) as refused:
        async with over_stdio_to_a_server(private):
            pass
    assert refused.group_contains(MCPError, match="This server is private.*KERNELGRAPH_TOKEN")


def test_any_host_name_is_answered_but_only_a_listed_origin(private):
    assert post(private, host="kg.internal:8443").status_code == 200
    origins = ["https://kg.example", "https://app.example", "https://other.example"]
    assert [post(private, origin=each).status_code for each in origins] == [200, 200, 403]


def test_a_body_past_the_servers_limits_is_refused(server, private):
    for to, padding, cause in (
        (private, "x" * 5000, "KERNELGRAPH_MAX_REQUEST_BYTES"),
        (server, [0] * 60_000, "more than 50,000 values"),
    ):
        reply = post(to, LIST | {"params": {"padding": padding}})
        assert (reply.status_code, cause in reply.json()["error"]["message"]) == (413, True)


def test_the_rate_limit_counts_an_agents_requests(server, tmp_path):
    settings = server.settings | {"rate_limit": "2/hour", "read_access": "public"}
    with Server(tmp_path, **settings) as limited:
        *allowed, refused = [post(limited) for _ in range(3)]
        metrics = httpx2.get(f"{limited.url}/metrics").text
    assert [reply.status_code for reply in (*allowed, refused)] == [200, 200, 429]
    assert "KERNELGRAPH_RATE_LIMIT" in refused.json()["error"]["message"]
    assert 'count{route="/mcp",status="429"} 1.0' in metrics


def test_a_get_is_told_to_post(get):
    reply = get("/mcp")
    assert (reply.status_code, reply.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("relays", [False, True])
def test_the_command_prints_only_the_protocol_and_ends_with_its_input_or_a_signal(
    server, relays, ending
):
    argv = [*UNFORKED, "mcp", *(["--url", server.url] if relays else [])]
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=environment(server.settings), **pipes) as child:
        print(hello, file=child.stdin, flush=True)
        assert json.loads(child.stdout.readline())["result"]["serverInfo"]["name"] == "kernelgraph"
        if ending:
            # The hard case is a signal that misses the main thread's wait, so it goes to another.
            threads = {int(each.name) for each in Path(f"/proc/{child.pid}/task").glob("*")}
            os.kill(min(threads - {child.pid}, default=child.pid), ending)
        else:
            child.stdin.close()
        assert (child.wait(60), child.stdout.read()) == (128 + ending if ending else 0, "")


def test_the_manuals_program_prints_the_best_kernel(server):
    [program] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/jobs/agents.md").read_text(), re.S)
    argv = [sys.executable, "-c", program.replace("http://127.0.0.1:8000", server.url)]
    assert subprocess.check_output(argv).startswith("fused 2.00 µs".encode())


def test_a_server_starts_without_loading_the_sdk():
    program = "import sys, kernelgraph.cli.serve, kernelgraph.server.app; "
    program += "print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT) == b"False\n"


def test_llms_txt_links_to_each_interface_and_its_example_answers(server, get):
    text = get("/llms.txt").text
    links = re.findall(r"\]\((.*?)\)", text)
    assert links == [server.url + path for path in ("/mcp", "/graphql", "/schema.graphql")]
    [example] = re.findall(r"```graphql\n(.*?)```", text, re.S)
    [found] = get("/graphql", params={"query": example}).json()["data"]["resolve"]
    assert found["exact"][0]["run"]["implementation"]["name"] == "fused"
