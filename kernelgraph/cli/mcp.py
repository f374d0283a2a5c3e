"""`kernelgraph mcp`."""

import asyncio
import signal
import sys

from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.cli.common.local import asking
from kernelgraph.client.remote import Remote
from kernelgraph.server.agents.protocol import serve_stdio
from kernelgraph.server.settings import Settings


def mcp(url: ServerUrl = None) -> None:
    """Give a coding agent read-only tools, by MCP over stdio."""

    async def serve() -> None:
        # On Unix, an idle loop can sleep through a signal unless the handler is its own.
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, sys.exit, 128 + number)
        if url:
            answer = Remote(url).answer
            await serve_stdio(lambda query, values: asyncio.to_thread(answer, query, values))
            return
        async with asking(Settings.load(), caught_up=True) as ask:
            await serve_stdio(ask)

    asyncio.run(serve())
