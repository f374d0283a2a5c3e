"""What the same machine does with none of kernelgraph in the way.

`python -m bench.floors starlette PORT`, `python -m bench.floors strawberry PORT`, or
`python -m bench.floors import FILE MONGO_URL`.
"""

import hashlib
import io
import sys
from contextlib import suppress
from typing import Any

import orjson
import rfc8785
import uvicorn
import zstandard
from pymongo import MongoClient
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

_BODY = orjson.dumps({"data": "x" * 4085})
_OURS = ("projects", "operations", "workloads", "implementations", "benchmark_runs")


def bare_starlette() -> Starlette:
    sockets: set[WebSocket] = set()

    async def constant(request: Request) -> Response:
        return Response(_BODY, media_type="application/json")

    async def listen(socket: WebSocket) -> None:
        await socket.accept("graphql-transport-ws")
        sockets.add(socket)
        with suppress(WebSocketDisconnect):
            await socket.receive_text()
        sockets.discard(socket)

    async def broadcast(request: Request) -> Response:
        message = (await request.body()).decode()
        for socket in list(sockets):
            await socket.send_text(message)
        return Response()

    routes = [
        Route("/graphql", constant, methods=["GET", "POST"]),
        WebSocketRoute("/graphql", listen),
        Route("/broadcast", broadcast, methods=["POST"]),
    ]
    return Starlette(routes=routes)


def serve(app: Starlette | str, port: int) -> None:
    """Uvicorn is set up as `kernelgraph serve` sets it up."""
    uvicorn.run(
        app,
        port=port,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws_per_message_deflate=False,
    )


def plain_import(path: str, url: str) -> None:
    """Only parses, hashes and inserts the manifests."""
    collection = MongoClient[Any](url)["floor"]["manifests"]
    collection.drop()
    batch: list[Any] = []
    with zstandard.open(path) as stream:
        for line in map(orjson.loads, io.BufferedReader(stream)):
            if line["table"] in _OURS:
                manifest = line["row"]["manifest"].get("run", line["row"]["manifest"])
                identity = {key: manifest[key] for key in ("apiVersion", "kind", "spec")}
                batch.append(
                    {"digest": hashlib.sha256(rfc8785.dumps(identity)).hexdigest(), **manifest}
                )
            if len(batch) == 1000:
                collection.insert_many(batch)
                batch = []
    if batch:
        collection.insert_many(batch)


if __name__ == "__main__":
    if sys.argv[1] == "import":
        plain_import(*sys.argv[2:])
    else:
        # Strawberry is loaded by name, since it would add to the time of the import's floor.
        serve(
            bare_starlette() if sys.argv[1] == "starlette" else "bench.stock:app", int(sys.argv[2])
        )
