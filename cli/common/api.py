"""The GraphQL API as a command sees it: in this process, or on a server."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
import orjson

from catalog.errors import ExpectedError, Unavailable
from cli.common.output import printable
from db.series import SERIES
from graph.execution.errors import Answer
from graph.execution.schema import Schema
from graph.schema import build_schema
from resolvers import detection
from resolvers.common.context import Caller, Context
from server.runtime import configured_service
from server.settings import Settings

_MOST_WAITS = 20


class Api(ABC):
    @abstractmethod
    async def answer(self, query: str, variables: dict[str, Any]) -> Answer: ...

    async def data(self, query: str, **variables: Any) -> dict[str, Any]:
        answer = await self.answer(query, variables)
        if errors := answer.get("errors"):
            raise ExpectedError("\n".join(printable(error["message"]) for error in errors))
        data: dict[str, Any] = answer["data"]
        return data


class LocalApi(Api):
    def __init__(self, schema: Schema, asker: Caller | Context) -> None:
        self._schema, self._asker = schema, asker

    async def answer(self, query: str, variables: dict[str, Any]) -> Answer:
        return await self._schema.answer(query, variables, self._asker)


class RemoteApi(Api):
    def __init__(self, client: httpx.AsyncClient, url: str) -> None:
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
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"Cannot reach {self._url}: {error or repr(error)}") from None
        try:
            answer = orjson.loads(reply.content)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not answer.keys() & {"data", "errors"}:
            raise ExpectedError(f"{self._url} answered {reply.status_code}, and not in GraphQL.")
        return answer


@asynccontextmanager
async def open_api(settings: Settings, url: str | None) -> AsyncIterator[Api]:
    token = settings.token.get_secret_value().strip() if settings.token else None
    if url is None:
        async with configured_service(settings) as service:
            written = service.feed.signal_writes_to(SERIES.name)
            yield LocalApi(build_schema(service, settings.limits()), Caller(token=token))
            if written.is_set():  # There may be no server to search these series.
                await detection.catch_up(service.store)
        return
    if token and not (token.isascii() and token.isprintable()):
        raise ExpectedError("KERNELGRAPH_TOKEN holds characters that no token has.")
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(headers=headers, timeout=120) as client:
        yield RemoteApi(client, url)
