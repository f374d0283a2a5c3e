"""`/graphql`: Strawberry's view, held to the GraphQL-over-HTTP specification and to our limits."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple, cast

import orjson
from cross_web import AsyncHTTPRequestAdapter, StarletteRequestAdapter
from graphql import OperationType
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket
from strawberry.asgi import GraphQL
from strawberry.http import GraphQLHTTPResponse, GraphQLRequestData
from strawberry.http.types import HTTPMethod
from strawberry.subscriptions import GRAPHQL_TRANSPORT_WS_PROTOCOL
from strawberry.types import ExecutionResult

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.graph.execution.errors import answer_of, is_refusal, outage
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.server import graphiql
from kernelgraph.server.transport.cache import allow_caching
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.headers import header
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import JSON, Reply, accepted
from kernelgraph.server.transport.requests import BadRequest, read_body
from kernelgraph.server.transport.sse import EventFormat, EventStream, SubscriptionFormat, resumable
from kernelgraph.server.transport.websocket import SocketAdapter, SocketHandler
from kernelgraph.server.worker import Worker

_GRAPHQL_JSON = "application/graphql-response+json; charset=utf-8"
_MEDIA = {
    "application/graphql-response+json": _GRAPHQL_JSON,
    "application/json": JSON,
    "application/*": JSON,
    "*/*": JSON,
}
_STREAM_FORMATS: Mapping[str, Any] = {
    each.protocol: each for each in (EventFormat, SubscriptionFormat)
}


class _Accepts(NamedTuple):
    json: str | None  # the media type of JSON that the client prefers
    stream: bool
    prefers_page: bool


@lru_cache(256)
def _read_accept(header: str) -> _Accepts:
    kinds = accepted(header or "*/*")
    json = next((_MEDIA[kind] for kind in kinds if kind in _MEDIA), None)
    return _Accepts(json, "text/event-stream" in kinds, kinds[:1] == ["text/html"])


class _HttpRequest(StarletteRequestAdapter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.scope = request.scope
        self.accepts = _read_accept(header(self.scope, b"accept")[:500])

    @property
    def method(self) -> HTTPMethod:
        return "POST" if self.scope["method"] == "POST" else "GET"  # HEAD is answered like GET.

    @property
    def content_type(self) -> str:
        return header(self.scope, b"content-type")

    async def get_body(self) -> bytes:
        return await read_body(self.scope, self._request.receive)


class GraphQLView(GraphQL[Caller | Context, None]):
    request_adapter_class = _HttpRequest
    websocket_adapter_class = SocketAdapter
    graphql_transport_ws_handler_class = SocketHandler
    stream_transport_classes_by_protocol = _STREAM_FORMATS

    def __init__(self, worker: Worker) -> None:
        super().__init__(
            worker.schema,
            subscription_protocols=[GRAPHQL_TRANSPORT_WS_PROTOCOL, *_STREAM_FORMATS],
            connection_init_wait_timeout=timedelta(seconds=10),
            max_subscriptions_per_connection=None,  # Our handler's limit names its setting.
            # A page on another origin cannot act as its visitor, as `caller_of` drops the cookie.
            allowed_origins=["*"],
        )
        self.worker = worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except BadRequest as error:
            await error.reply(scope, receive, send)

    async def get_context(self, request: Request | WebSocket, response: object) -> Caller:
        return caller_of(request.scope)

    def should_render_graphql_ide(self, request: Any) -> bool:
        return bool(request.method == "GET" and request.accepts.prefers_page)

    async def render_graphql_ide(self, request: Request) -> Response:
        return graphiql.page(self.worker.settings)

    async def parse_http_body(self, request: AsyncHTTPRequestAdapter) -> GraphQLRequestData:
        """Strawberry's version answers 500 to some bad bodies, and has no persisted queries."""
        requests, accepts = self.worker.requests, cast(_HttpRequest, request).accepts
        is_json = (request.content_type or "").split(";")[0].strip().lower() == "application/json"
        if request.method == "POST" and not is_json:
            raise BadRequest("Send the request with Content-Type: application/json", 415)
        if accepts.json is None and not accepts.stream:
            raise BadRequest("Accept application/graphql-response+json or application/json", 406)
        if request.method == "POST":
            body, caller = await request.get_body(), caller_of(cast(_HttpRequest, request).scope)
            return requests.from_object(await requests.json(body, "The body", caller))
        return requests.from_parameters(request.query_params)

    async def execute_operation(
        self,
        request: Request,
        request_adapter: Any,
        request_data: Any,
        context: Caller | Context,
        root_value: None,
        sub_response: Response,
    ) -> Any:
        answering = self._execute(request, request_adapter, request_data, context, sub_response)
        return await unless_client_leaves(answering, request.receive)

    async def _execute(
        self,
        request: Request,
        request_adapter: _HttpRequest,
        request_data: Any,
        context: Caller | Context,
        sub_response: Response,
    ) -> Any:
        """Chooses between a stream and one reply by the operation's type, and sets the status."""
        accepts, name = request_adapter.accepts, request_data.operation_name
        kind = await self.worker.schema.operation_type(request_data.query, name)
        if kind is OperationType.MUTATION and request_adapter.method == "GET":
            raise BadRequest("Send a mutation by POST", 405, headers={"allow": "POST"})
        subscribing = kind is OperationType.SUBSCRIPTION
        if subscribing and not accepts.stream:
            raise BadRequest("A subscription needs a WebSocket, or Accept: text/event-stream")
        if subscribing:
            # The context fixes where the subscription starts. Opening it before the headers are
            # sent means that a client who has the headers misses no event.
            with suppress(Unavailable):
                context = await self.worker.schema.service.context(cast(Caller, context))
            request_data.protocol = SubscriptionFormat.protocol
        elif accepts.json is None:
            request_data.protocol = EventFormat.protocol
        result: Any = await super().execute_operation(
            request, request_adapter, request_data, context, None, sub_response
        )
        if request_data.protocol in _STREAM_FORMATS:
            return resumable(result) if subscribing else result
        sub_response.media_type, sub_response.status_code = accepts.json, 200
        if is_refusal(result) and outage(result.errors):
            sub_response.status_code, sub_response.headers["retry-after"] = 503, "1"
        elif is_refusal(result) and accepts.json != JSON:
            # Clients of plain JSON expect 200 for every well-formed request, so they keep it.
            sub_response.status_code = 400
        elif kind is OperationType.QUERY and not result.errors:
            allow_caching(request.scope)
        return result

    async def process_result(
        self, request: Request, result: ExecutionResult
    ) -> GraphQLHTTPResponse:
        return cast(GraphQLHTTPResponse, answer_of(result))

    def encode_json(self, data: object) -> bytes:
        return orjson.dumps(data)

    def create_response(self, response_data: object, sub_response: Response) -> Response:
        body, media_type = self.encode_json(response_data), sub_response.media_type or JSON
        return Reply(body, sub_response.status_code, media_type, sub_response.headers)

    async def create_streaming_response(
        self,
        request: Request | WebSocket,
        stream: Callable[[], Any],
        sub_response: Response,
        headers: Mapping[str, str],
    ) -> Response:
        return EventStream(stream, headers, self.worker.clients)
