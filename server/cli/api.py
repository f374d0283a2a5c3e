"""The GraphQL API as a command sees it: in this process, or on a server."""

import asyncio
from collections.abc import AsyncIterator, Iterator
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
from sources.files import File
from sources.reading import Found, Hints, Known
from sources.recognition import recognise_all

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


_OPERATIONS = """
query($after: String) {
  operations(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { slug aliases manifest suites { manifest } }
  }
}"""


async def fetch_known(api: Api) -> Known:
    operations: dict[str, Operation] = {}
    suites: dict[str, list[Workload]] = {}
    contested, after = set(), None
    while True:
        page = (await api.data(_OPERATIONS, after=after))["operations"]
        for node in page["nodes"]:
            one = Operation.parse(node["manifest"], slug=node["slug"], aliases=(*node["aliases"],))
            suites[one.id] = [Workload.parse(each["manifest"]) for each in node["suites"]]
            for name in (one.id, one.slug, *one.aliases):
                if operations.setdefault(name, one) is not one:
                    contested.add(name)
        if not page["pageInfo"]["hasNextPage"]:
            break
        after = page["pageInfo"]["endCursor"]
    for name in contested:
        found = await api.data("query($id: ID!) { operation(id: $id) { digest } }", id=name)
        operations[name] = operations[found["operation"]["digest"]]
    return Known(operations, suites)


async def read_files(api: Api, files: list[File], hints: Hints) -> Iterator[Found]:
    recognised = await asyncio.to_thread(recognise_all, files, hints)
    return recognised.read(await fetch_known(api) if recognised.needs_known else Known())
