"""The Starlette application."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from types import FrameType

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from catalog.errors import Unavailable
from server.gate import Gate
from server.pages import routes as pages
from server.runtime import collect_garbage_rarely, open_engine
from server.settings import Settings
from server.transport.http import GraphQLOverHttp
from server.transport.websocket import GraphQLOverWebSocket
from server.worker import Worker


def create_app(settings: Settings | None = None) -> Starlette:
    settings = settings or Settings.load()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Worker]]:
        async with open_engine(settings, live=True) as engine:
            _before_stopping(engine.service.feed.close)
            collect_garbage_rarely()
            yield {"worker": Worker.over(engine, settings)}

    middleware = [Middleware(Gate)]
    if settings.cors_origins:
        cors = Middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["ETag", "Retry-After"],
        )
        middleware.insert(0, cors)
    static = StaticFiles(directory=Path(__file__).parent / "static")
    return Starlette(
        routes=[
            Route("/graphql", GraphQLOverHttp(), methods=["GET", "POST"]),
            WebSocketRoute("/graphql", GraphQLOverWebSocket()),
            Route("/healthz", _healthz),
            Route("/readyz", _readyz),
            Route("/metrics", _metrics),
            Mount("/static", GZipMiddleware(static, compresslevel=3)),
            *pages.ROUTES,
        ],
        middleware=middleware,
        exception_handlers={404: pages.not_found},
        lifespan=lifespan,
    )


async def _healthz(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _readyz(request: Request) -> Response:
    feed = request.state.worker.engine.service.feed
    try:
        await feed.catch_up()
    except Unavailable as error:
        return JSONResponse({"status": "unavailable", "cause": str(error)}, 503)
    return JSONResponse({"status": "stopping"}, 503) if feed.closed else await _healthz(request)


async def _metrics(request: Request) -> Response:
    return Response(request.state.worker.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


def _before_stopping(act: Callable[[], None]) -> None:
    """Uvicorn waits for open streams before it tells the app, so we must hear the signal too."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        if callable(uvicorns := signal.getsignal(number)):

            def handle(
                number: int, frame: FrameType | None, then: Callable[..., object] = uvicorns
            ) -> None:
                loop.call_soon_threadsafe(act)
                then(number, frame)

            signal.signal(number, handle)
