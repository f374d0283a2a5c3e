"""`/mcp` and `/llms.txt`."""

import asyncio
from importlib import import_module
from pathlib import Path
from types import ModuleType

from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.graph.execution.errors import Answer
from kernelgraph.server.agents.tool import Json
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import MCP_PATH, Reply
from kernelgraph.server.transport.requests import BadRequest, read_body
from kernelgraph.server.worker import Worker

_GUIDE = (Path(__file__).parent / "llms.txt").read_text("utf-8")


class _Mcp:
    def __init__(self) -> None:
        self._protocol: ModuleType | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        worker: Worker = scope["state"]["worker"]
        caller = caller_of(scope)
        try:
            if scope["method"] != "POST":
                cause = "This is an MCP server, which takes POST. See /llms.txt"
                raise BadRequest(cause, 405, headers={"allow": "POST"})
            # The SDK has no limit on a body's time, nesting or values, so ours come first.
            body = await read_body(scope, receive)
            await worker.requests.json(body, "The body", caller)
        except BadRequest as error:
            await error.reply(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def api(query: str, variables: Json) -> Answer:
            try:
                answering = worker.schema.answer(query, variables, caller)
                return await unless_client_leaves(answering, receive)
            except ClientDisconnect:
                raise Unavailable("The client has left") from None

        if self._protocol is None:
            # The SDK takes a second and 23 MB to load, which a worker with no agents is spared.
            self._protocol = await asyncio.to_thread(
                import_module, "kernelgraph.server.agents.protocol"
            )
        await self._protocol.serve_request(api, worker.settings, scope, receive_again, send)


async def _guide(request: Request) -> Reply:
    text = _GUIDE.replace("{url}", request.state.worker.settings.public_url.rstrip("/"))
    return Reply(text.encode(), media_type="text/plain; charset=utf-8")


ROUTES = [
    # A client tries GET for a stream, and must get a 405 where a page would be redirected.
    Route(MCP_PATH, _Mcp(), methods=["GET", "POST"]),
    Route("/llms.txt", _guide),
]
