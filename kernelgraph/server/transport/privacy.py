"""Keeps a private server private. A route is closed unless it is named here."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from kernelgraph.catalog.common.errors import ExpectedError, Forbidden, Unauthenticated
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.access.code_flow import CALLBACK
from kernelgraph.server.pages.access.github import GITHUB_CALLBACK
from kernelgraph.server.pages.common.visits import Visit, wants_page
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.replies import Reply

OPEN = frozenset(
    {"/healthz", "/readyz", "/sign-in", "/sign-out"}
    | {"/sign-in/issuer", CALLBACK, "/sign-in/github", GITHUB_CALLBACK}
    | {"/static/pages.css", "/static/icon.svg"}  # The page for signing in needs these.
)
_STATUSES = {Unauthenticated.code: 401, Forbidden.code: 403}


class Privacy:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if _is_open(scope) else await self._app_for_caller(scope, receive)
        await app(scope, receive, send)

    async def _app_for_caller(self, scope: Scope, receive: Receive) -> ASGIApp:
        context = None
        try:
            context = await scope["state"]["worker"].schema.service.context(caller_of(scope))
            context.require_access()
        except ExpectedError as error:
            if scope["type"] == "websocket":
                return WebSocketClose()
            status, request = _STATUSES.get(error.code, 503), Request(scope, receive)
            if context and wants_page(request):
                refusal = await signing_in.asking_to_read(Visit(request, context.viewer))
            else:
                refusal = Reply.error(status, error.code, f"This server is private. {error}")
            if status == 401:
                refusal.headers["www-authenticate"] = "Bearer"
            return refusal
        return self._app


def _is_open(scope: Scope) -> bool:
    if scope["type"] == "websocket":
        # A browser cannot add a header to a socket, so this one is checked at its first message.
        return bool(scope["path"] == "/graphql")
    return scope["type"] == "lifespan" or scope["path"] in OPEN
