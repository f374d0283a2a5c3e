"""What we add to Strawberry's `graphql-transport-ws`: tokens, limits and resuming."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from typing import Any, cast

import orjson
from graphql import OperationType
from starlette.websockets import WebSocketDisconnect, WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter
from strawberry.subscriptions.protocols.graphql_transport_ws import handlers
from strawberry.subscriptions.protocols.graphql_transport_ws.types import (
    ConnectionInitMessage,
    Message,
    SubscribeMessage,
)

from kernelgraph.catalog.common.errors import ExpectedError, LimitExceeded, Unavailable
from kernelgraph.graph.execution.errors import is_refusal, masked, outage
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.requests import BadRequest
from kernelgraph.server.worker import Worker
from kernelgraph.sources.files.files import lowered

_BAD_MESSAGE, _FORBIDDEN, _WRONG_PROTOCOL, _RESTARTING, _TRY_LATER = 4400, 4403, 4406, 1012, 1013
_LONGEST_ID = 200
# Sending raises these once the socket has closed. `iter_json` then ends, and the handler with it.
_CLOSED = (WebSocketDisconnect, RuntimeError)


class SocketAdapter(ASGIWebSocketAdapter):
    """Reads JSON within our limits, and stays quiet once the socket has closed."""

    caller = Caller()  # The handler sets this once the client has said who it is.

    @property
    def worker(self) -> Worker:
        return cast(Worker, self.ws.state.worker)

    async def iter_json(
        self, *, ignore_parsing_errors: bool = False
    ) -> AsyncGenerator[object, None]:
        while self._is_open and (frame := await self.ws.receive())["type"] == "websocket.receive":
            text = frame.get("text") or frame.get("bytes") or b""
            yield await self.worker.requests.json(text, "The message", self.caller)

    async def send_json(self, message: Mapping[str, object]) -> None:
        try:
            await self.ws.send({"type": "websocket.send", "text": orjson.dumps(message).decode()})
        except _CLOSED:
            return

    async def close(self, code: int, reason: str) -> None:
        if code == _WRONG_PROTOCOL:
            reason = "Use the subprotocol graphql-transport-ws"
        short = reason.encode()[:120].decode(errors="ignore")  # A close frame holds 123 bytes.
        with suppress(*_CLOSED):
            await self.ws.close(code, short)

    @property
    def _is_open(self) -> bool:
        return self.ws.application_state is WebSocketState.CONNECTED


class SocketHandler(handlers.BaseGraphQLTransportWSHandler[Caller | Context, None]):
    websocket: SocketAdapter
    context: Caller

    async def handle(self) -> None:
        try:
            with self.websocket.worker.clients.socket(self.context.address):
                await super().handle()
        except BadRequest as error:
            passing = error.code == Unavailable.code
            await self.websocket.close(_TRY_LATER if passing else _BAD_MESSAGE, str(error))
        except LimitExceeded as error:
            await self.websocket.close(_TRY_LATER, str(error))

    async def handle_message(self, message: Message) -> None:
        """Strawberry trusts a message to be an object, and its id to be a string."""
        match cast(object, message):
            case {"type": "connection_init" | "ping" | "pong"} | {"type": "complete", "id": str()}:
                await super().handle_message(message)
            case {"type": "subscribe", "id": str(id), "payload": _} if len(id) <= _LONGEST_ID:
                await super().handle_message(message)
            case _:
                await self.handle_invalid_message("That is no message of graphql-transport-ws")

    async def handle_connection_init(self, message: ConnectionInitMessage) -> None:
        if not self.connection_init_received:
            self.context = self.websocket.caller = caller_of(
                self.websocket.ws.scope, _authorization(message.get("payload"))
            )
        service = self.websocket.worker.schema.service
        if service.options.private:
            try:
                (await service.context(self.context)).require_access()
            except ExpectedError as error:
                passing = error.code == Unavailable.code
                await self.websocket.close(_TRY_LATER if passing else _FORBIDDEN, str(error))
                return
        # Strawberry would refuse a null payload, which the protocol allows.
        await super().handle_connection_init({"type": "connection_init"})

    async def handle_subscribe(self, message: SubscribeMessage) -> None:
        worker, id = self.websocket.worker, message["id"]
        most = worker.settings.max_subscriptions_per_socket
        # In the other cases the client has broken the protocol, and Strawberry closes the socket.
        if self.connection_acknowledged and id not in self.operations:
            try:
                worker.clients.admit(self.context.address)
                if len(self.operations) >= most:
                    raise LimitExceeded(
                        f"One socket may have {most:,} subscriptions "
                        "(KERNELGRAPH_MAX_SUBSCRIPTIONS_PER_SOCKET)"
                    )
                request = worker.requests.from_object(message["payload"])
            except ExpectedError as error:
                payload = [masked(error).formatted]
                await self.send_message({"type": "error", "id": id, "payload": payload})
                return
            message["payload"] = {
                "query": request.query or "",
                "variables": request.variables,
                "operationName": request.operation_name,
            }
        await super().handle_subscribe(message)

    async def _send_result_stream(self, operation: Any, result_source: Any) -> None:
        """Clients reconnect after a closed socket, but give up after `error` or `complete`.

        So a subscription that the server cannot keep up for now ends by closing the socket.
        """
        kind = await self.websocket.worker.schema.operation_type(
            operation.query, operation.operation_name
        )
        subscribing = kind is OperationType.SUBSCRIPTION
        async for result in result_source:
            if not result.errors and not result.extensions:
                # This is what `send_next` sends, less three calls for each of many subscribers.
                payload = {"data": result.data}
                await self.websocket.send_json(
                    {"id": operation.id, "type": "next", "payload": payload}
                )
            elif subscribing and (cause := outage(result.errors)):
                await self.websocket.close(_TRY_LATER, cause)
                return
            elif is_refusal(result):
                await operation.send_initial_errors(result.errors)
                return
            else:
                await operation.send_next(result)
            if subscribing:
                # Other subscribers get their turn at this event before we look for the next one.
                await asyncio.sleep(0)
        if subscribing:
            await self.websocket.close(_RESTARTING, "The server is stopping. Resume with `after`.")


def _authorization(payload: object) -> str | None:
    """Clients put their token in the payload of `connection_init` in several ways."""
    given = lowered(lowered(payload).get("headers")) | lowered(payload)
    found = given.get("authorization") or given.get("token")
    return found if isinstance(found, str) else None
