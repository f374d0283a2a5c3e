"""GraphQL clients over real sockets."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import orjson
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

PUBLISH = """mutation($bundle: JSON!) {
  runsPublish(bundle: $bundle) { created runs { id } userErrors { message } }
}"""


class Failed(Exception):
    pass


class Http:
    def __init__(self, url: str, token: str | None = None) -> None:
        headers = {"authorization": f"Bearer {token}"} if token else {}
        self.client = httpx2.AsyncClient(base_url=url, headers=headers, timeout=120, verify=False)

    async def __aenter__(self) -> "Http":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.client.aclose()

    async def __call__(self, query: str, **variables: Any) -> Any:
        """The value of the first root field. Any error raises."""
        reply = await self.client.post("/graphql", json={"query": query, "variables": variables})
        answer = orjson.loads(reply.content)
        if "errors" in answer:
            raise Failed(answer["errors"])
        return next(iter(answer["data"].values()))

    async def publish(self, bundle: Any) -> list[str]:
        payload = await self(PUBLISH, bundle=bundle)
        if payload["userErrors"]:
            raise ValueError(payload["userErrors"])
        return [run["id"] for run in payload["runs"]]


class Socket:
    def __init__(self, connection: ClientConnection) -> None:
        self.connection = connection
        self._count = 0

    async def send(self, **message: Any) -> None:
        await self.connection.send(orjson.dumps(message).decode())

    async def start(self, query: str, **variables: Any) -> str:
        self._count += 1
        payload = {"query": query, "variables": variables}
        await self.send(type="subscribe", id=str(self._count), payload=payload)
        return str(self._count)

    async def message(self, seconds: float | None = 30) -> Any:
        async with asyncio.timeout(seconds):
            return orjson.loads(await self.connection.recv())

    async def next(self, seconds: float | None = 30) -> Any:
        """The value of the first root field in the next result."""
        while (message := await self.message(seconds))["type"] == "complete":
            pass
        if message["type"] != "next" or "errors" in message["payload"]:
            raise Failed(message)
        return next(iter(message["payload"]["data"].values()))


def dial(url: str, **options: Any) -> connect:
    address, protocol = f"ws{url[4:]}/graphql", Subprotocol("graphql-transport-ws")
    return connect(address, subprotocols=[protocol], proxy=None, close_timeout=1, **options)


@asynccontextmanager
async def socket(url: str, token: str | None = None, **options: Any) -> AsyncIterator[Socket]:
    async with dial(url, **options) as connection:
        opened = Socket(connection)
        payload = {"Authorization": f"Bearer {token}"} if token else None
        await opened.send(type="connection_init", payload=payload)
        if (message := await opened.message())["type"] != "connection_ack":
            raise Failed(message)
        yield opened


async def every_run(ask: Http, fields: str) -> list[Any]:
    query = (
        "query($after: String) { runs(first: 100, after: $after) "
        f"{{ nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }}"
    )
    page = await ask(query)
    found: list[Any] = page["nodes"]
    while page["pageInfo"]["hasNextPage"]:
        page = await ask(query, after=page["pageInfo"]["endCursor"])
        found += page["nodes"]
    return found
