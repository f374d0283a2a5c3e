"""Reads a GraphQL request for any transport, and refuses one that is malformed or too large."""

import hashlib
from codecs import BOM_UTF8
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from cachetools import LRUCache
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope
from strawberry.http import GraphQLRequestData

from kernelgraph.catalog.common.errors import ExpectedError, Unavailable, quoted
from kernelgraph.db.engine.time_limit import TimeLimit
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.service import Service
from kernelgraph.server.settings import Settings
from kernelgraph.server.transport.headers import headers_of
from kernelgraph.server.transport.replies import Reply
from kernelgraph.sources.files.limits import FileLimits
from kernelgraph.sources.files.text import outside_strings, parse_json

_PERSISTED_BYTES = 8 << 20
# Parsing JSON holds the event loop for a time that grows with its values. Only a bundle of
# manifests has more than this, and publishing one needs a token.
_MOST_ANONYMOUS_VALUES = 50_000
_BODY = "kernelgraph.body"
_KINDS = {"query": str, "operationName": str, "variables": dict, "extensions": dict}


class BadRequest(ExpectedError):
    def __init__(
        self,
        message: str,
        status: int = 400,
        code: str = "BAD_REQUEST",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.reply = Reply.error(status, code, message, headers)


async def read_body(scope: Scope, receive: Receive) -> bytes:
    """It may be called twice for one request, by the response cache and then by the view."""
    if _BODY not in scope:
        scope[_BODY] = await _receive_body(scope, receive, scope["state"]["worker"].settings)
    body: bytes = scope[_BODY]
    return body


async def _receive_body(scope: Scope, receive: Receive, settings: Settings) -> bytes:
    limit, chunks, size = settings.max_request_bytes, [], 0
    declared = headers_of(scope).get(b"content-length", b"0")
    if declared.isdigit() and int(declared) <= limit:
        try:
            with TimeLimit(settings.request_timeout):
                while size <= limit:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    chunks.append(message.get("body", b""))
                    size += len(chunks[-1])
                    if not message.get("more_body") and size <= limit:
                        return b"".join(chunks)
        except TimeoutError:
            cause = "The request did not arrive in time (KERNELGRAPH_REQUEST_TIMEOUT)"
            raise BadRequest(cause, 408, "LIMIT_EXCEEDED") from None
    cause = f"The request is larger than {limit:,} bytes (KERNELGRAPH_MAX_REQUEST_BYTES)"
    raise BadRequest(cause, 413, "LIMIT_EXCEEDED")


def _has_many_values(json: bytes | str) -> bool:
    """The commas and brackets inside strings do not count, since a string may be a whole file."""
    data = json.encode(errors="replace") if isinstance(json, str) else json
    counts = (sum(map(piece.count, b",[{")) for piece in outside_strings(data))
    return any(count > _MOST_ANONYMOUS_VALUES for count in accumulate(counts))


class Requests:
    def __init__(self, limits: FileLimits, service: Service) -> None:
        self._limits, self._service = limits, service
        self._persisted: LRUCache[str, str] = LRUCache(_PERSISTED_BYTES, lambda q: len(q) + 200)

    async def json(self, data: bytes | str, what: str, caller: Caller) -> Any:
        if len(data) > _MOST_ANONYMOUS_VALUES and _has_many_values(data):
            try:
                context = await self._service.context(caller)
            except Unavailable as error:
                raise BadRequest(str(error), 503, error.code, {"retry-after": "1"}) from None
            if context.viewer is None:
                cause = f"{what} has more than {_MOST_ANONYMOUS_VALUES:,} values"
                raise BadRequest(f"{cause}. {context.why_anonymous}", 413, "LIMIT_EXCEEDED")
        return self._parse(data, what)

    def _parse(self, data: bytes | str, what: str) -> Any:
        try:
            text = data if isinstance(data, str) else data.removeprefix(BOM_UTF8).decode()
            return parse_json(text, self._limits)
        except UnicodeError:
            raise BadRequest(f"{what} is not UTF-8") from None
        except ExpectedError as error:
            code = "LIMIT_EXCEEDED" if error.code == "LIMIT_EXCEEDED" else "BAD_REQUEST"
            raise BadRequest(f"{what} {error}", code=code) from None

    def from_parameters(self, parameters: Mapping[str, Any]) -> GraphQLRequestData:
        given = {name: value for name, value in parameters.items() if value}
        for name in given.keys() & {"variables", "extensions"}:
            given[name] = self._parse(given[name], name)
        return self.from_object(given)

    def from_object(self, given: object) -> GraphQLRequestData:
        if not isinstance(given, dict):
            raise BadRequest(f'Send one JSON object with a "query", not {quoted(given)}')
        for name, kind in _KINDS.items():
            if (value := given.get(name)) is not None and not isinstance(value, kind):
                wanted = "a string" if kind is str else "an object"
                raise BadRequest(f"{name} must be {wanted}, not {quoted(value)}")
        query = given.get("query")
        if persisted := (given.get("extensions") or {}).get("persistedQuery"):
            query = self._persisted_query(persisted, query)
        if query is None:
            raise BadRequest('The request has no "query"')
        operation = given.get("operationName") or None
        return GraphQLRequestData(query, given.get("variables"), operation, given.get("extensions"))

    def _persisted_query(self, extension: object, query: str | None) -> str:
        match extension:
            case {"version": 1, "sha256Hash": str(digest)}:
                pass
            case _:
                raise BadRequest('persistedQuery needs "version": 1 and a "sha256Hash"')
        if query is None:
            if digest not in self._persisted:
                # Apollo's clients know this message, and send the query again with its text.
                raise BadRequest("PersistedQueryNotFound", 200, "PERSISTED_QUERY_NOT_FOUND")
            return self._persisted[digest]
        if hashlib.sha256(query.encode()).hexdigest() != digest:
            raise BadRequest("The sha256Hash is not the hash of the query")
        if len(query) < _PERSISTED_BYTES // 16:
            self._persisted[digest] = query
        return query
