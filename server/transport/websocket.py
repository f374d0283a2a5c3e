"""`/graphql` over WebSocket, by the `graphql-transport-ws` protocol."""

import asyncio
from contextlib import aclosing, suppress
from typing import Any

import orjson
from graphql import OperationType
from starlette.types import Message, Receive, Scope, Send

from catalog.errors import ExpectedError, LimitExceeded
from graph.engine import Rejected, Request, encode, formatted
from resolvers.context import Caller
from server.transport.clients import address_of, caller_of
from server.transport.requests import BadRequest
from server.worker import Worker
from sources.files import lowered

PROTOCOL = "graphql-transport-ws"
_INIT_SECONDS = 10
_RESTARTING, _TRY_LATER = 1012, 1013


class _Closing(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code, self.reason = code, reason


class GraphQLOverWebSocket:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _Socket(scope["state"]["worker"], scope, receive, send).serve()


class _Socket:
    def __init__(self, worker: Worker, scope: Scope, receive: Receive, send: Send) -> None:
        self._worker, self._scope, self._receive, self._send = worker, scope, receive, send
        self._caller: Caller | None = None
        self._operations: dict[str, asyncio.Task[None]] = {}
        self._closed = False

    async def serve(self) -> None:
        await self._receive()
        speaks = PROTOCOL in self._scope["subprotocols"]
        await self._emit({"type": "websocket.accept", "subprotocol": PROTOCOL if speaks else None})
        try:
            if not speaks:
                raise _Closing(4406, f"Use the subprotocol {PROTOCOL}")
            with self._worker.clients.socket(address_of(self._scope)):
                await self._listen()
        except _Closing as closing:
            await self._close(closing.code, closing.reason)
        except BadRequest as error:
            await self._close(4400, str(error))
        except LimitExceeded as error:
            await self._close(_TRY_LATER, str(error))
        finally:
            for task in self._operations.values():
                task.cancel()

    async def _listen(self) -> None:
        try:
            async with asyncio.timeout(_INIT_SECONDS) as patience:
                while (message := await self._receive())["type"] == "websocket.receive":
                    text = message.get("text") or message.get("bytes") or b""
                    await self._handle(self._worker.requests.json(text, "The message"))
                    if self._caller:
                        patience.reschedule(None)
        except TimeoutError:
            raise _Closing(4408, "Connection initialisation timeout") from None

    async def _handle(self, message: Any) -> None:
        match message:
            case {"type": "connection_init"}:
                if self._caller:
                    raise _Closing(4429, "Too many initialisation requests")
                self._caller = caller_of(self._scope, _authorization(message.get("payload")))
                await self._say(b'{"type":"connection_ack"}')
            case {"type": "ping"}:
                await self._say(b'{"type":"pong"}')
            case {"type": "pong"}:
                pass
            case {"type": "subscribe", "id": str(id), "payload": payload} if len(id) <= 200:
                await self._start(id, payload)
            case {"type": "complete", "id": str(id)}:
                if task := self._operations.pop(id, None):
                    task.cancel()
            case _:
                raise _Closing(4400, f"That is no message of {PROTOCOL}")

    async def _start(self, id: str, payload: Any) -> None:
        if self._caller is None:
            raise _Closing(4401, "Unauthorized")
        if id in self._operations:
            raise _Closing(4409, f"Subscriber for {id} already exists")
        most = self._worker.settings.max_subscriptions_per_socket
        try:
            self._worker.clients.admit(self._caller.address)
            if len(self._operations) >= most:
                raise LimitExceeded(
                    f"One socket may have {most:,} subscriptions "
                    "(KERNELGRAPH_MAX_SUBSCRIPTIONS_PER_SOCKET)"
                )
            request = self._worker.requests.from_object(payload)
        except ExpectedError as error:
            await self._fail(id, formatted([error]))
            return
        self._operations[id] = asyncio.create_task(self._run(id, request, self._caller))

    async def _run(self, id: str, request: Request, caller: Caller) -> None:
        """The token is checked for each operation, so revoking it reaches an open socket."""
        engine, quoted_id = self._worker.engine, orjson.dumps(id)
        envelope = b'{"type":"next","id":%s,"payload":' % quoted_id
        subscribing = False
        try:
            operation = engine.prepare(request)
            subscribing = operation.type is OperationType.SUBSCRIPTION
            if subscribing:
                async with aclosing(await engine.subscribe(operation, caller)) as answers:
                    with self._worker.metrics.subscribers.track_inprogress():
                        async for answer in answers:
                            await self._say(envelope + answer + b"}")
                await self._close(_RESTARTING, "The server is stopping. Resume with `after`.")
                return
            await self._say(envelope + encode(await engine.execute(operation, caller)) + b"}")
            self._operations.pop(id, None)
            await self._say(b'{"type":"complete","id":%s}' % quoted_id)
        except Rejected as rejection:
            self._operations.pop(id, None)
            if subscribing and rejection.code == "UNAVAILABLE":
                # Clients come back after a closed socket, and give up after an error.
                await self._close(_TRY_LATER, str(rejection))
            else:
                await self._fail(id, rejection.errors)

    async def _fail(self, id: str, errors: list[dict[str, Any]]) -> None:
        await self._say(orjson.dumps({"type": "error", "id": id, "payload": errors}))

    async def _say(self, message: bytes) -> None:
        await self._emit({"type": "websocket.send", "text": message.decode()})

    async def _close(self, code: int, reason: str) -> None:
        short = reason.encode()[:120].decode(errors="ignore")  # a close frame holds 123 bytes
        await self._emit({"type": "websocket.close", "code": code, "reason": short})
        self._closed = True

    async def _emit(self, message: Message) -> None:
        if not self._closed:
            with suppress(OSError, RuntimeError):  # the client has left, which `_listen` will see
                await self._send(message)


def _authorization(payload: object) -> str | None:
    """Clients put it in `connection_init`'s payload in several ways."""
    given = lowered(lowered(payload).get("headers")) | lowered(payload)
    found = given.get("authorization") or given.get("token")
    return found if isinstance(found, str) else None
