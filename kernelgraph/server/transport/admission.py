"""What every HTTP request passes through: the rate limit, the response cache and the log."""

import logging
import time
from contextlib import suppress
from itertools import chain

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.server.agents import routes as agents
from kernelgraph.server.pages import routes as pages
from kernelgraph.server.pages.common.refusals import plainly
from kernelgraph.server.pages.common.visits import Problem, Visit, wants_page
from kernelgraph.server.publishing import exports
from kernelgraph.server.publishing import routes as publishing
from kernelgraph.server.transport.clients import TooManyRequests, address_of
from kernelgraph.server.transport.replies import Reply
from kernelgraph.server.worker import Worker

logger = logging.getLogger("kernelgraph.access")
_MOST_HEADER_BYTES = 64 << 10  # Uvicorn has no limit, and we parse some headers.
_UNLIMITED = frozenset({"healthz", "readyz", "metrics", "static"})
_ROUTES = _UNLIMITED | {
    "graphql",
    "schema.graphql",
    *(route.path.split("/")[1] for route in (*agents.ROUTES, *publishing.ROUTES, *pages.ROUTES)),
}


class Admission:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        worker: Worker = scope["state"]["worker"]
        first, started = scope["path"][1:].partition("/")[0], time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                status, seconds = message["status"], time.perf_counter() - started
                route = f"/{first}" if first in _ROUTES else "other"
                worker.metrics.time_request(route, status, seconds)
                if worker.settings.access_log:
                    _log(scope, status, seconds)
            await send(message)

        if sum(map(len, chain(*scope["headers"]))) > _MOST_HEADER_BYTES:
            cause = f"The request's headers are larger than {_MOST_HEADER_BYTES:,} bytes"
            await Reply.error(431, LimitExceeded.code, cause)(scope, receive, timed)
            return
        if first in _UNLIMITED:
            await self._app(scope, receive, timed)
            return
        try:
            worker.clients.admit(address_of(scope))
        except TooManyRequests as error:
            wait = {"retry-after": str(error.retry_after)}
            reply = Reply.error(429, error.code, str(error), wait)
            if wants_page(request := Request(scope)):
                problem = Problem(429, "Too many requests", plainly(str(error)))
                reply = Visit(request).problem(problem)
                reply.headers.update(wait)
            await reply(scope, receive, timed)
        else:
            with suppress(ClientDisconnect):
                # In the cache, an export would wait for an identical one that it cannot share.
                if scope["path"] == exports.PATH:
                    await self._app(scope, receive, timed)
                else:
                    await worker.cache.serve(self._app, scope, receive, timed)


def _log(scope: Scope, status: int, seconds: float) -> None:
    """Leaves out the query string and the headers, which may hold a token."""
    fields = {
        "client": address_of(scope),
        "method": scope["method"],
        "path": scope["raw_path"].decode("latin-1")[:200],
        "status": status,
        "ms": round(seconds * 1000, 1),
    }
    logger.info(" ".join(map(str, fields.values())), extra={"fields": fields})
