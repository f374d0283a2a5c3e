"""`/export/runs.jsonl`."""

import asyncio
import logging
import time
from contextlib import aclosing

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from kernelgraph.catalog.common.errors import Busy, Invalid
from kernelgraph.catalog.publishing.flat import ExportFilter
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import explained
from kernelgraph.db.engine.throttle import as_one_request
from kernelgraph.resolvers.publishing import flat_export
from kernelgraph.server.transport.clients import address_of, caller_of
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import Reply
from kernelgraph.server.worker import Worker

logger = logging.getLogger("kernelgraph")
PATH = "/export/runs.jsonl"
STALL_SECONDS = 30
SPARE_SECONDS, SLOWEST_BYTES_A_SECOND = 300, 1_000_000
SILENT_SECONDS = 20
_HEADERS = [
    (b"content-type", b"application/x-ndjson"),
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
]


class Export:
    """Starlette's `StreamingResponse` has no limit on how long a client may take to read."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        worker: Worker = scope["state"]["worker"]
        send = _Impatient(send)
        try:
            filter = ExportFilter.of(Request(scope).query_params.multi_items())
            with worker.clients.export(address_of(scope)):
                await unless_client_leaves(_stream(worker, filter, scope, send), receive)
        except Busy as error:
            refusal = Reply.error(429, error.code, str(error), {"retry-after": "5"})
        except Exception as error:
            if (expected := explained(error)) is None:
                raise
            status = 400 if isinstance(expected, Invalid) else 503
            refusal = Reply.error(status, expected.code, str(expected))
        else:
            # The reply ends only now, so that its client may at once begin another export.
            await send({"type": "http.response.body"})
            return
        await refusal(scope, receive, send)


async def _stream(worker: Worker, filter: ExportFilter, scope: Scope, send: Send) -> None:
    with as_one_request(), time_share.of_one_request():
        context = await worker.schema.service.context(caller_of(scope))
        if scope["method"] == "HEAD":
            await send(_start())
            return
        async with aclosing(flat_export.lines(context, filter)) as lines:
            first = asyncio.ensure_future(anext(lines))
            try:
                await _begin(first, send)
            finally:
                first.cancel()
                await asyncio.gather(first, return_exceptions=True)
            async for some in lines:
                await send(_part(some))


async def _begin(first: asyncio.Future[bytes], send: Send) -> None:
    """The first line waits for all runs to be listed. Spaces keep a proxy from giving up."""
    await asyncio.wait([first], timeout=SILENT_SECONDS)
    if first.done():
        first.result()  # Until the reply has begun, a failure can still have a status.
    await send(_start())
    while not first.done():
        await send(_part(b" "))
        await asyncio.wait([first], timeout=SILENT_SECONDS)
    try:
        line = first.result()
    except Exception as error:
        line = flat_export.failure_line(error)
    await send(_part(line))


def _start() -> Message:
    return {"type": "http.response.start", "status": 200, "headers": list(_HEADERS)}


def _part(body: bytes) -> Message:
    return {"type": "http.response.body", "body": body, "more_body": True}


class _Impatient:
    """A `Send` that gives up on a slow client, since writes make copies while an export lasts."""

    def __init__(self, send: Send) -> None:
        self._send, self._seconds_left = send, float(SPARE_SECONDS)

    async def __call__(self, message: Message) -> None:
        self._seconds_left += len(message.get("body", b"")) / SLOWEST_BYTES_A_SECOND
        started = time.monotonic()
        try:
            async with asyncio.timeout(min(STALL_SECONDS, self._seconds_left)):
                await self._send(message)
        except TimeoutError:
            logger.warning("An export was cut off, since its client read it too slowly")
            raise ClientDisconnect from None
        self._seconds_left -= time.monotonic() - started
