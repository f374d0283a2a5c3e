"""Server-sent events, in the "distinct connections" mode of the graphql-sse protocol."""

import asyncio
from contextlib import aclosing

from graphql import OperationType
from starlette.types import Receive, Scope, Send

from catalog.errors import LimitExceeded
from graph.engine import Operation, Rejected, encode
from server.transport.clients import address_of, caller_of
from server.transport.replies import Reply
from server.worker import Worker

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
_COMPLETE = b"event: complete\ndata:\n\n"
_HEARTBEAT_SECONDS = 12


class EventStream:
    def __init__(self, worker: Worker, operation: Operation | Rejected) -> None:
        self._worker, self._operation = worker, operation
        self._started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        try:
            with self._worker.clients.socket(address_of(scope)):
                tasks = [
                    asyncio.create_task(self._deliver(scope)),
                    asyncio.create_task(_until_disconnected(receive)),
                    asyncio.create_task(self._beat()),
                ]
                try:
                    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
                finally:
                    for task in tasks:
                        task.cancel()
        except LimitExceeded as error:
            refusal = Reply.error(429, error.code, str(error), ((b"retry-after", b"5"),))
            await refusal(scope, receive, send)

    async def _deliver(self, scope: Scope) -> None:
        """A stream that ends without `complete` tells the client to come back."""
        engine, operation, ending = self._worker.engine, self._operation, b""
        try:
            if isinstance(operation, Rejected):
                raise operation
            if operation.type is OperationType.SUBSCRIPTION:
                async with aclosing(await engine.subscribe(operation, caller_of(scope))) as answers:
                    with self._worker.metrics.subscribers.track_inprogress():
                        await self._write(b":\n\n")  # from here on, no event can be missed
                        async for answer in answers:
                            await self._write(_event(answer))
            else:
                answer = encode(await engine.execute(operation, caller_of(scope)))
                ending = _event(answer) + _COMPLETE
        except Rejected as rejection:
            if rejection.code != "UNAVAILABLE" or not self._is_subscription():
                ending = _event(encode({"errors": rejection.errors})) + _COMPLETE
        await self._write(ending, more=False)

    def _is_subscription(self) -> bool:
        operation = self._operation
        return isinstance(operation, Operation) and operation.type is OperationType.SUBSCRIPTION

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await self._write(b":\n\n")

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        if not self._started:
            self._started = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await self._send({"type": "http.response.body", "body": data, "more_body": more})


def _event(answer: bytes) -> bytes:
    return b"event: next\ndata: %s\n\n" % answer


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
