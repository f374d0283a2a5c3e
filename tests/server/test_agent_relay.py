"""`kernelgraph mcp --url`, which passes messages on to a server."""

import json
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier, Thread

import pytest
from mcp import MCPError

from bench.processes import environment
from tests.support.agents import over_stdio_to_a_server
from tests.support.api import ROOT

pytestmark = pytest.mark.bulk
# Python refuses to import a module whose entry is None, as if it were not installed.
LIGHT = """
import sys
absent = "mcp strawberry graphql kernelgraph.db kernelgraph.server"
sys.modules.update(dict.fromkeys(absent.split()))
from kernelgraph.cli.main import main
main()"""


def request(id, method="tools/list", **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


@contextmanager
def light(*flags):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [sys.executable, "-c", LIGHT, "mcp", *flags]
    with subprocess.Popen(argv, env=environment({}), cwd=ROOT, text=True, **pipes) as child:
        yield child


def replies(child, *lines):
    print(*lines, sep="\n", file=child.stdin, flush=True)
    return [json.loads(child.stdout.readline()) for _ in lines]


@contextmanager
def mock_server(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))), self)
            if body is not None:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        Thread(target=mock.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}"
        finally:
            mock.shutdown()


def test_the_light_client_relays_and_outlives_a_bad_line(server):
    with light("--url", f"{server.url}/mcp") as child:
        codes = [each["error"]["code"] for line in ("{", "[]") for each in replies(child, line)]
        [listed] = replies(child, request("a"))
    assert codes == [-32700, -32600]
    assert (listed["id"], listed["result"]["tools"][0]["name"]) == ("a", "resolve")


def test_without_a_url_the_light_client_says_what_to_install():
    with light() as child:
        assert "pip uninstall kernelgraph-client" in child.communicate()[1]
    assert child.returncode == 1


def test_requests_are_under_way_at_once_and_carry_the_agreed_version():
    together = Barrier(3, timeout=60)

    def answer(asked, http):
        if asked["method"] == "initialize":
            return {"jsonrpc": "2.0", "result": {"protocolVersion": "2025-06-18"}}
        together.wait()
        return {"jsonrpc": "2.0", "result": http.headers["mcp-protocol-version"]}

    with mock_server(answer) as url, light("--url", url) as child:
        replies(child, request(0, "initialize", protocolVersion="2025-11-25"))
        found = replies(child, *map(request, (1, 2, 3)))
    assert {each["id"]: each["result"] for each in found} == dict.fromkeys((1, 2, 3), "2025-06-18")


@pytest.mark.parametrize(("body", "cause"), [(None, "Cannot reach http"), ("Hello", "not in MCP")])
def test_a_failure_of_the_server_is_an_error_and_a_submission_is_sent_once(body, cause):
    received = []

    def answer(asked, _):
        received.append(asked)
        return body

    with mock_server(answer) as url, light("--url", url) as child:
        [reply] = replies(child, request(7, "tools/call", name="submit"))
    assert (reply["id"], cause in reply["error"]["message"], len(received)) == (7, True, 1)


async def test_a_name_that_no_header_can_hold_reaches_the_server(server):
    async with over_stdio_to_a_server(server) as agent:
        with pytest.raises(MCPError, match="No tool is called 'résolve'"):
            await agent.client.call_tool("résolve", {})
