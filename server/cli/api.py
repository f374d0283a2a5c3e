"""The GraphQL API as a command sees it: in this process, or on a server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
import orjson

from catalog.errors import ExpectedError, Unavailable
from catalog.records import Operation, Workload
from graph.engine import Answer, Engine, Request
from resolvers.context import Caller
from server.runtime import open_engine
from server.settings import Settings
from sources.reading import Lookup

_MOST_WAITS = 20


class Api:
    async def answer(self, query: str, variables: dict[str, Any]) -> Answer:
        raise NotImplementedError

    async def data(self, query: str, **variables: Any) -> dict[str, Any]:
        answer = await self.answer(query, variables)
        if errors := answer.get("errors"):
            raise ExpectedError("\n".join(error["message"] for error in errors))
        data: dict[str, Any] = answer["data"]
        return data


class LocalApi(Api):
    def __init__(self, engine: Engine, token: str | None) -> None:
        self.engine, self._caller = engine, Caller(token=token)

    async def answer(self, query: str, variables: dict[str, Any]) -> Answer:
        return await self.engine.answer(Request(query, variables), self._caller)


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
        async with open_engine(settings) as engine:
            yield LocalApi(engine, token)
        return
    if token and not (token.isascii() and token.isprintable()):
        raise ExpectedError("KERNELGRAPH_TOKEN holds characters that no token has.")
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(headers=headers, timeout=120) as client:
        yield RemoteApi(client, url)


class ApiLookup(Lookup):
    """For readers, which run in a thread of their own."""

    def __init__(self, api: Api) -> None:
        self._api, self._loop = api, asyncio.get_running_loop()

    def operation(self, name: str) -> Operation | None:
        found = self._ask(name, "slug aliases manifest")
        if found is None:
            return None
        return Operation.parse(
            found["manifest"], slug=found["slug"], aliases=tuple(found["aliases"])
        )

    def suites(self, operation: str) -> list[Workload]:
        found = self._ask(operation, "suites { manifest }")
        return [Workload.parse(each["manifest"]) for each in found["suites"]] if found else []

    def _ask(self, id: str, fields: str) -> Any:
        asking = self._api.data(f"query($id: ID!) {{ operation(id: $id) {{ {fields} }} }}", id=id)
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result(180)["operation"]
