"""A server in this process, so that a test can patch what it does."""

import asyncio
from contextlib import asynccontextmanager

import uvicorn

from kernelgraph.server.app import create_app
from kernelgraph.server.settings import Settings
from tests.execution.test_fairness import until


@asynccontextmanager
async def serving(mongo_url, **settings):
    """Gives the server's URL."""
    app = create_app(Settings(mongo_url=mongo_url, rate_limit="off", **settings))
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None))
    running = asyncio.create_task(server.serve())
    await until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        await running
