"""`/graphql` over HTTP, as the GraphQL-over-HTTP specification has it."""

from functools import lru_cache

from graphql import OperationType
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from graph.engine import Operation, Rejected, encode
from server import graphiql
from server.transport.clients import caller_of
from server.transport.replies import JSON, Reply, accepted
from server.transport.requests import BadRequest, read_body
from server.transport.sse import EventStream
from server.worker import Worker

_GRAPHQL_JSON = b"application/graphql-response+json; charset=utf-8"
_STREAM = b"text/event-stream"
_MEDIA = {
    b"application/graphql-response+json": _GRAPHQL_JSON,
    b"application/json": JSON,
    b"application/*": JSON,
    b"*/*": JSON,
}


@lru_cache(256)
def _negotiate(accept: bytes) -> tuple[bytes | None, bool, bool]:
    """The kind of JSON that a client takes, whether it takes a stream, and whether a page."""
    kinds = accepted(accept or b"*/*")
    json = next((_MEDIA[kind] for kind in kinds if kind in _MEDIA), None)
    return json, _STREAM in kinds, kinds[:1] == [b"text/html"]


class GraphQLOverHttp:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            reply = await _respond(scope["state"]["worker"], scope, receive)
        except BadRequest as error:
            reply = error.reply
        except ClientDisconnect:
            return
        await reply(scope, receive, send)


async def _respond(worker: Worker, scope: Scope, receive: Receive) -> ASGIApp:
    headers, is_post = dict(scope["headers"]), scope["method"] == "POST"
    media, takes_stream, wants_page = _negotiate(headers.get(b"accept", b"")[:500])
    if is_post:
        if headers.get(b"content-type", b"").split(b";")[0].strip().lower() != b"application/json":
            raise BadRequest("Send the request with Content-Type: application/json", 415)
        text = await read_body(scope, receive, worker.settings)
    elif wants_page:
        return graphiql.page(worker.settings)
    else:
        text = scope["query_string"]
    if media is None and not takes_stream:
        raise BadRequest("Accept application/graphql-response+json or application/json", 406)
    exchange = _Exchange(worker, scope, text, media or JSON)
    if takes_stream:
        return await exchange.stream(only_subscriptions=media is not None)
    if b"authorization" in headers:
        return (await exchange.answer())[0]
    return await worker.cache.serve(((is_post, media), text), exchange.answer)


class _Exchange:
    def __init__(self, worker: Worker, scope: Scope, text: bytes, media: bytes) -> None:
        self._worker, self._scope, self._text, self._media = worker, scope, text, media

    def _operation(self) -> Operation:
        requests, is_post = self._worker.requests, self._scope["method"] == "POST"
        if is_post:
            request = requests.from_object(requests.json(self._text, "The body"))
        else:
            request = requests.from_query_string(self._text)
        operation = self._worker.engine.prepare(request)
        if operation.type is OperationType.MUTATION and not is_post:
            raise BadRequest("Send a mutation by POST", 405, headers=((b"allow", b"POST"),))
        return operation

    async def answer(self, prepared: Operation | None = None) -> tuple[Reply, bool]:
        """The reply, and whether it is the same for every anonymous client."""
        try:
            operation = prepared or self._operation()
            if operation.type is OperationType.SUBSCRIPTION:
                raise BadRequest("A subscription needs a WebSocket, or Accept: text/event-stream")
            answer = await self._worker.engine.execute(operation, caller_of(self._scope))
        except Rejected as rejection:
            return self._refusal(rejection), False
        is_plain_read = operation.type is OperationType.QUERY and "errors" not in answer
        return Reply(encode(answer), 200, self._media), is_plain_read

    async def stream(self, *, only_subscriptions: bool) -> ASGIApp:
        try:
            operation = self._operation()
        except Rejected as rejection:
            if only_subscriptions:
                return self._refusal(rejection)
            return EventStream(self._worker, rejection)
        if only_subscriptions and operation.type is not OperationType.SUBSCRIPTION:
            return (await self.answer(operation))[0]
        return EventStream(self._worker, operation)

    def _refusal(self, rejection: Rejected) -> Reply:
        body = encode({"errors": rejection.errors})
        if rejection.code == "UNAVAILABLE":
            return Reply(body, 503, self._media, ((b"retry-after", b"1"),))
        # Clients of plain JSON expect 200 for every well-formed request.
        return Reply(body, 200 if self._media == JSON else 400, self._media)
