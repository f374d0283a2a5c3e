"""`kernelgraph mcp`."""

import asyncio
import signal
import sys
from importlib import import_module

from kernelgraph.cli.common.api import local
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.client.relay import Relay


def mcp(url: ServerUrl = None) -> None:
    """Let a coding agent find kernels and submit results, by MCP over stdio."""

    async def serve() -> None:
        # On Unix, an idle loop can sleep through a signal unless the handler is its own.
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, sys.exit, 128 + number)
        await (Relay(url).serve() if url else _serve_database())

    asyncio.run(serve())


async def _serve_database() -> None:
    """Its parts are imported by name, since the light client lacks them."""
    asking = local().asking
    settings = import_module("kernelgraph.server.settings").Settings.load()
    protocol = import_module("kernelgraph.server.agents.protocol")
    async with asking(settings, caught_up=True) as ask:
        await protocol.serve_stdio(ask)
