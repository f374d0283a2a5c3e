"""The MCP SDK's own client, over each transport."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bench.processes import KERNELGRAPH, environment
from tests.support.api import ROOT


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@asynccontextmanager
async def over_http(server, token=None, mode="auto"):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield Agent(client)


def over_http_with_a_handshake(server, token=None):
    """Clients of the protocol's versions before 2026 begin with `initialize`."""
    return over_http(server, token, "legacy")


def over_stdio(server, token=None):
    return _command(mongo_url=server.settings["mongo_url"], token=token or "")


def over_stdio_to_a_server(server, token=None, mode="auto"):
    return _command("--url", server.url, mode=mode, token=token or "")


def over_stdio_to_a_server_with_a_handshake(server, token=None):
    return over_stdio_to_a_server(server, token, "legacy")


@asynccontextmanager
async def _command(*flags, mode="auto", **settings):
    program, *arguments = [*KERNELGRAPH, "mcp", *flags]
    started = StdioServerParameters(
        command=program, args=arguments, env=environment(settings), cwd=ROOT
    )
    async with Client(started, mode=mode) as client:
        yield Agent(client)


TRANSPORTS = [
    over_http,
    over_http_with_a_handshake,
    over_stdio,
    over_stdio_to_a_server,
    over_stdio_to_a_server_with_a_handshake,
]
