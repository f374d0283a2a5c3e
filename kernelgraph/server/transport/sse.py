"""What we add to Strawberry's server-sent events: a limit on streams, and resuming."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any, ClassVar

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send
from strawberry.http.streaming import SSETransport
from strawberry.types import ExecutionResult

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.graph.execution.errors import is_refusal, outage
from kernelgraph.server.transport.clients import Clients, address_of
from kernelgraph.server.transport.replies import Reply

_HEARTBEAT_SECONDS = 12


class _ComeBack(Exception):
    """Ends a stream without `complete`, which makes a graphql-sse client reconnect."""


class EventFormat(SSETransport):
    """Our lines end in a line feed alone. Programs that split the stream by hand rely on that."""

    def __init__(self) -> None:
        super().__init__(_HEARTBEAT_SECONDS)

    def encode_event(self, event: str, data: str | None = None) -> str:
        return f"event: {event}\ndata: {data}\n\n" if data else f"event: {event}\ndata:\n\n"

    def encode_comment(self, comment: str) -> str:
        return ":\n\n"


class SubscriptionFormat(EventFormat):
    """Opens with a comment, which tells a client that it is subscribed before any event comes."""

    protocol: ClassVar[Any] = "graphql-sse subscription"
    send_initial_heartbeat = True


async def resumable(
    results: AsyncGenerator[ExecutionResult, None],
) -> AsyncGenerator[ExecutionResult, None]:
    """Ends a subscription without `complete` when the server stops or loses MongoDB.

    The client then reconnects and resumes. A refused subscription does complete, so it gives up.
    """
    async with aclosing(results):
        async for result in results:
            if outage(result.errors):
                break
            yield result
            if is_refusal(result):
                return
    raise _ComeBack


class EventStream(StreamingResponse):
    def __init__(
        self,
        stream: Callable[[], AsyncGenerator[str, None]],
        headers: Mapping[str, str],
        clients: Clients,
    ) -> None:
        self._chunks, self._clients = _chunks(stream), clients
        super().__init__(self._chunks, headers=headers)
        self.headers["content-type"] = "text/event-stream; charset=utf-8"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with self._clients.socket(address_of(scope)):
                async with aclosing(self._chunks):
                    await super().__call__(scope, receive, send)
        except LimitExceeded as error:
            refusal = Reply.error(429, error.code, str(error), {"retry-after": "5"})
            await refusal(scope, receive, send)


async def _chunks(stream: Callable[[], AsyncGenerator[str, None]]) -> AsyncGenerator[str, None]:
    with suppress(_ComeBack):
        async with aclosing(stream()) as chunks:
            async for chunk in chunks:
                yield chunk
