"""`kernelgraph mcp`."""

import asyncio
import signal
import sys

from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.server.agents.protocol import serve_stdio
from kernelgraph.server.settings import Settings


def mcp(url: ServerUrl = None) -> None:
    """Give a coding agent read-only tools, by MCP over stdio."""

    async def serve() -> None:
        # On Unix, an idle loop can sleep through a signal unless the handler is its own.
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, sys.exit, 128 + number)
        async with open_api(Settings.load(), url, searched=True) as api:
            await serve_stdio(api.answer)

    asyncio.run(serve())
