"""Our replies: their common headers, their ETags and their compression."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import orjson
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from kernelgraph.server.transport.cookies import sign_in_sent
from kernelgraph.server.transport.headers import header, headers_of

JSON = "application/json; charset=utf-8"
MCP_PATH = "/mcp"
_JSON_RPC_SERVER_ERROR = -32000
_COMMON_HEADERS = {"vary": "Accept, Authorization, Cookie", "x-content-type-options": "nosniff"}


class Reply(Response):
    """A successful reply to a GET has an ETag, and is "not modified" for a client that has it."""

    def __init__(
        self,
        body: bytes,
        status: int = 200,
        media_type: str = JSON,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(body, status, {**_COMMON_HEADERS, **(headers or {})}, media_type)

    @staticmethod
    def error(
        status: int,
        code: str,
        message: str,
        headers: Mapping[str, str] | None = None,
        field: Sequence[str] = (),
    ) -> "Reply":
        return _Refusal(status, code, message, headers, field)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.status_code == 200 and scope["method"] != "POST":
            tag = f'"{hashlib.blake2b(self.body, digest_size=12).hexdigest()}"'
            self.headers["etag"] = f"W/{tag}"
            private = b"authorization" in headers_of(scope) or sign_in_sent(scope)
            self.headers["cache-control"] = "private, no-cache" if private else "no-cache"
            if tag in header(scope, b"if-none-match"):
                self.status_code, self.body = 304, b""
                del self.headers["content-length"]
        await super().__call__(scope, receive, send)


class _Refusal(Reply):
    """An error in GraphQL's form, or in JSON-RPC's for an MCP client, which can show no other."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        headers: Mapping[str, str] | None,
        field: Sequence[str],
    ) -> None:
        about = {"code": code, "field": field} if field else {"code": code}
        body = {"errors": [{"message": message, "extensions": about}]}
        super().__init__(orjson.dumps(body), status, JSON, headers)
        self._error = {"code": _JSON_RPC_SERVER_ERROR, "message": message, "data": {"code": code}}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == MCP_PATH:
            self.body = orjson.dumps({"jsonrpc": "2.0", "id": None, "error": self._error})
            self.headers["content-length"] = str(len(self.body))
        await super().__call__(scope, receive, send)


class Gzip(GZipMiddleware):
    """Starlette takes `gzip;q=0`, which refuses gzip, for a request for it."""

    def __init__(self, app: ASGIApp) -> None:
        # Starlette goes through the excluded types for each request, and we serve only this one.
        super().__init__(app, 1024, compresslevel=3, exclude_content_types=("text/event-stream",))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            asked = header(scope, b"accept-encoding")[:500]
            # Without gzip, Starlette only adds `Vary`, which matters where a reply may be cached.
            if _takes_gzip(asked) or ("gzip" not in asked and scope["method"] != "POST"):
                await super().__call__(scope, receive, send)
                return
        await self.app(scope, receive, send)


@lru_cache(256)
def _takes_gzip(accept_encoding: str) -> bool:
    return "gzip" in accepted(accept_encoding)


def accepted(header: str) -> list[str]:
    """What an Accept header allows, most wanted first."""
    weighted = []
    for part in header.lower().replace(" ", "").split(","):
        name, _, weight = part.partition(";q=")
        try:
            weighted.append((-float(weight.split(";")[0] or 1), name.split(";")[0]))
        except ValueError:
            continue
    return [name for weight, name in sorted(weighted, key=lambda each: each[0]) if weight < 0]
