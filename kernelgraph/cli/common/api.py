"""The GraphQL API as a command sees it: in this process, or on a server."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import orjson

from kernelgraph.catalog.common.errors import ExpectedError, Unavailable
from kernelgraph.cli.common.output import printable
from kernelgraph.db.history.series import SERIES
from kernelgraph.graph.execution.errors import Answer
from kernelgraph.graph.execution.schema import Schema
from kernelgraph.graph.schema import build_schema
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.resolvers.history import detection
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings

_MOST_WAITS = 20


class Api(ABC):
    @abstractmethod
    async def answer(self, query: str, variables: dict[str, Any]) -> Answer: ...

    async def data(self, query: str, **variables: Any) -> dict[str, Any]:
        answer = await self.answer(query, variables)
        if errors := answer.get("errors"):
            messages = dict.fromkeys(printable(error["message"]) for error in errors)
            raise ExpectedError("\n".join(messages))
        data: dict[str, Any] = answer["data"]
        return data

    async def nodes(self, query: str, *path: str, **variables: Any) -> AsyncIterator[Any]:
        """Every item of the list at `path`, which the query pages with `$after`."""
        after = None
        while True:
            page = await self.data(query, after=after, **variables)
            for name in path:
                if (page := page[name]) is None:
                    return
            for node in page["nodes"]:
                yield node
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]


class LocalApi(Api):
    def __init__(self, schema: Schema, asker: Caller | Context) -> None:
        self._schema, self._asker = schema, asker

    async def answer(self, query: str, variables: dict[str, Any]) -> Answer:
        return await self._schema.answer(query, variables, self._asker)


class RemoteApi(Api):
    def __init__(self, client: httpx2.AsyncClient, url: str) -> None:
        self._client = client
        self._url = url.rstrip("/").removesuffix("/graphql") + "/graphql"

    async def answer(self, query: str, variables: dict[str, Any]) -> Answer:
        body = orjson.dumps({"query": query, "variables": variables})
        try:
            for _ in range(_MOST_WAITS):
                reply = await self._client.post(self._url, content=body)
                if reply.status_code != 429:
                    break
                wait = reply.headers.get("retry-after", "")
                await asyncio.sleep(min(int(wait), 60) if wait.isdecimal() else 1)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unavailable(f"Cannot reach {self._url}: {error or repr(error)}") from None
        try:
            answer = orjson.loads(reply.content)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not answer.keys() & {"data", "errors"}:
            raise ExpectedError(f"{self._url} answered {reply.status_code}, and not in GraphQL.")
        if reply.status_code == 401 and "authorization" not in self._client.headers:
            raise ExpectedError("This server is private. Set KERNELGRAPH_TOKEN to a token for it.")
        return answer


@asynccontextmanager
async def open_api(
    settings: Settings, url: str | None, *, searched: bool = False
) -> AsyncIterator[Api]:
    """With `searched`, the changes that an interrupted import left to be found are found first."""
    token = settings.token.get_secret_value().strip() if settings.token else None
    if url is None:
        async with configured_service(settings) as service:
            if searched:
                await detection.catch_up(service.store)
            written = service.follower.signal_writes_to(SERIES.name)
            yield LocalApi(build_schema(service, settings.limits()), Caller(token=token))
            if written.is_set():  # There may be no server to search these series.
                await detection.catch_up(service.store)
        return
    if token and not (token.isascii() and token.isprintable()):
        raise ExpectedError("KERNELGRAPH_TOKEN holds characters that no token has.")
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(headers=headers, timeout=120) as client:
        yield RemoteApi(client, url)
