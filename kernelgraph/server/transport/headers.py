"""A request's headers, read once. Starlette's `Headers` searches them all for each name."""

from starlette.types import Scope

_FIRSTS = "kernelgraph.headers"


def headers_of(scope: Scope) -> dict[bytes, bytes]:
    """The first line of each name, which is the one that Starlette gives too."""
    firsts: dict[bytes, bytes] | None = scope.get(_FIRSTS)
    if firsts is None:
        firsts = scope[_FIRSTS] = dict(reversed(scope["headers"]))
    return firsts


def header(scope: Scope, name: bytes) -> str:
    """It is empty where the request has no such header."""
    return headers_of(scope).get(name, b"").decode("latin-1")
