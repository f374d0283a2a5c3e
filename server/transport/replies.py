"""A reply that can be sent many times, compressed or as "not modified"."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cached_property

import orjson
from starlette.types import Receive, Scope, Send

Headers = tuple[tuple[bytes, bytes], ...]
JSON = b"application/json; charset=utf-8"
_WORTH_COMPRESSING = 1024


@dataclass(frozen=True)
class Reply:
    body: bytes
    status: int = 200
    content_type: bytes = JSON
    headers: Headers = ()

    @classmethod
    def error(cls, status: int, code: str, message: str, headers: Headers = ()) -> "Reply":
        body = {"errors": [{"message": message, "extensions": {"code": code}}]}
        return cls(orjson.dumps(body), status, JSON, headers)

    @cached_property
    def _compressed(self) -> bytes:
        return gzip.compress(self.body, compresslevel=3, mtime=0)

    @cached_property
    def _etag(self) -> bytes:
        return b'W/"%s"' % hashlib.blake2b(self.body, digest_size=12).hexdigest().encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked, body, status = dict(scope["headers"]), self.body, self.status
        headers = [
            (b"content-type", self.content_type),
            (b"vary", b"Accept, Accept-Encoding, Authorization"),
            (b"x-content-type-options", b"nosniff"),
            *self.headers,
        ]
        if status == 200 and scope["method"] != "POST":
            audience = b"private, no-cache" if b"authorization" in asked else b"no-cache"
            headers += [(b"etag", self._etag), (b"cache-control", audience)]
            if self._etag[2:] in asked.get(b"if-none-match", b""):
                body, status = b"", 304
        if len(body) >= _WORTH_COMPRESSING and _takes_gzip(asked.get(b"accept-encoding", b"")):
            body = self._compressed
            headers.append((b"content-encoding", b"gzip"))
        if status != 304:
            headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def accepted(header: bytes) -> list[bytes]:
    """What an Accept header allows, most wanted first."""
    weighted = []
    for part in header.lower().replace(b" ", b"").split(b","):
        name, _, weight = part.partition(b";q=")
        try:
            weighted.append((-float(weight.split(b";")[0] or 1), name.split(b";")[0]))
        except ValueError:
            continue
    return [name for weight, name in sorted(weighted, key=lambda each: each[0]) if weight < 0]


def _takes_gzip(header: bytes) -> bool:
    return b"gzip" in header and b"gzip" in accepted(header)
