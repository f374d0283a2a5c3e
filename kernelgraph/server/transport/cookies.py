"""The cookie of a sign-in, and when a request may act with it."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.types import Scope

from kernelgraph.server.transport.headers import header, headers_of

SIGN_IN = "kernelgraph_sign_in"


def sign_in_sent(scope: Scope) -> str | None:
    if b"cookie" not in headers_of(scope):
        return None
    lines = [value for name, value in scope["headers"] if name == b"cookie"]
    return cookie_parser(b"; ".join(lines).decode("latin-1")).get(SIGN_IN)


def sign_in_of(scope: Scope) -> str | None:
    """Another site can make a browser send the cookie. That counts only for following a link."""
    secret = sign_in_sent(scope)
    if secret and is_cross_site(scope):
        mode = header(scope, b"sec-fetch-mode")
        return secret if (scope.get("method"), mode) == ("GET", "navigate") else None
    return secret or None


def is_cross_site(scope: Scope) -> bool:
    """Browsers say where a request comes from, in headers that no page can set.

    Another port or subdomain counts as another site here, though SameSite would let it through.
    """
    headers = Headers(scope=scope)
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if (origin := headers.get("origin")) is None:
        return False
    public = urlsplit(scope["state"]["worker"].settings.public_url).netloc
    return origin.partition("://")[2] not in (headers.get("host"), public)
