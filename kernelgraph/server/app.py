"""The Starlette application."""

import asyncio
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import FrameType

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.common.garbage import tune_for_worker
from kernelgraph.graph.execution.schema import Schema
from kernelgraph.resolvers.jobs.workshop import Workshop
from kernelgraph.resolvers.service import open_service
from kernelgraph.server import chores
from kernelgraph.server.agents import routes as agents
from kernelgraph.server.pages import routes as pages
from kernelgraph.server.pages.access.code_flow import CodeFlow
from kernelgraph.server.pages.access.github import GitHubFlow
from kernelgraph.server.publishing import routes as publishing
from kernelgraph.server.runtime import configured_store
from kernelgraph.server.settings import Settings
from kernelgraph.server.transport.admission import Admission
from kernelgraph.server.transport.privacy import Privacy
from kernelgraph.server.transport.replies import Gzip
from kernelgraph.server.transport.view import GraphQLView
from kernelgraph.server.worker import Worker

# While a thread computes, the event loop waits this long each time that it needs Python's lock
# again, which is many times a request. Python's default is 5 ms.
_THREAD_SLICE_SECONDS = 0.001


def create_app(settings: Settings | None = None) -> Starlette:
    settings = settings or Settings.load()
    private = settings.read_access == "token"

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
        options = replace(settings.options(), private=private)
        flow = (
            CodeFlow(options.issuer, settings)
            if options.issuer and settings.oidc_client_id
            else None
        )
        flows = {
            "issuer": flow,
            "github": GitHubFlow(settings) if settings.github_client_id else None,
        }
        workshop = Workshop()
        options = replace(options, renew=flow.renew if flow else None, workshop=workshop)
        async with (
            configured_store(settings) as store,
            open_service(store, options, live=True) as service,
            chores.running(service),
            aclosing(workshop),
        ):
            _before_stopping(service.follower.close)
            sys.setswitchinterval(_THREAD_SLICE_SECONDS)
            worker = Worker.over(service, settings)
            tune_for_worker()
            yield {"worker": worker, "graphql": GraphQLView(worker), "flows": flows}

    # Compression is inside the admission, so the response cache keeps replies that are compressed.
    middleware = [Middleware(Admission), Middleware(Gzip)]
    if private:
        middleware.append(Middleware(Privacy))
    if settings.cors_origins:
        cors = Middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["ETag", "Location", "Retry-After"],
        )
        middleware.insert(0, cors)
    static = StaticFiles(directory=Path(__file__).parent / "static")
    return Starlette(
        routes=[
            Route("/graphql", _GraphQL(), methods=["GET", "POST"]),
            WebSocketRoute("/graphql", _GraphQL()),
            Route("/schema.graphql", _schema),
            Route("/healthz", _healthz),
            Route("/readyz", _readyz),
            Route("/metrics", _metrics),
            Mount("/static", static),
            *agents.ROUTES,
            *publishing.ROUTES,
            *pages.ROUTES,
        ],
        middleware=middleware,
        exception_handlers={404: pages.not_found, 405: pages.wrong_method},
        lifespan=lifespan,
    )


class _GraphQL:
    """Routes are made before the lifespan has opened the database, and so before the view."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["state"]["graphql"](scope, receive, send)


async def _schema(request: Request) -> Response:
    return PlainTextResponse(_schema_text(request.state.worker.schema))


@lru_cache(maxsize=1)
def _schema_text(schema: Schema) -> str:
    return schema.as_str() + "\n"


async def _healthz(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _readyz(request: Request) -> Response:
    follower = request.state.worker.schema.service.follower
    try:
        await follower.catch_up()
    except Unavailable as error:
        return JSONResponse({"status": "unavailable", "cause": str(error)}, 503)
    return JSONResponse({"status": "stopping"}, 503) if follower.closed else await _healthz(request)


async def _metrics(request: Request) -> Response:
    return Response(request.state.worker.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


def _before_stopping(act: Callable[[], None]) -> None:
    """Uvicorn waits for open streams before it ends the lifespan, so we act on the signal."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        if callable(previous := signal.getsignal(number)):

            def handle(
                number: int, frame: FrameType | None, then: Callable[..., object] = previous
            ) -> None:
                loop.call_soon_threadsafe(act)
                then(number, frame)

            signal.signal(number, handle)
