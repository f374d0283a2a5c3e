"""Reads result files, having first fetched the stored operations that they may name."""

import asyncio
from collections.abc import Iterator
from typing import Any

import orjson

from catalog.limits import is_cut
from catalog.operations import Operation
from catalog.workloads import Workload
from cli.common.api import Api
from sources.files import File
from sources.reading import Found, Hints, Known
from sources.recognition import recognise_all

_OPERATIONS = """
query($after: String) {
  operations(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id slug family aliases manifest suites { id manifest } }
  }
}"""
_HOLDER = "query($name: ID!) { operation(id: $name) { id } }"


async def read_files(api: Api, files: list[File], hints: Hints) -> Iterator[Found]:
    recognised = await asyncio.to_thread(recognise_all, files, hints)
    return recognised.read(await _fetch_known(api) if recognised.needs_known else Known())


async def _fetch_known(api: Api) -> Known:
    operations: dict[str, Operation] = {}
    suites: dict[str, list[Workload]] = {}
    contested = set()
    for node in await _every_operation(api):
        # The operation is stored again with its runs, and must not gain an alias that was cut.
        aliases = tuple(alias for alias in node["aliases"] if not is_cut(alias))
        facts = {"slug": node["slug"], "family": node["family"], "aliases": aliases}
        operation = Operation(**_stored(node), **facts)
        suites[operation.id] = [
            Workload(**_stored(suite), operation=operation.id, suite=True)
            for suite in node["suites"]
        ]
        for name in (operation.id, operation.slug, *operation.aliases):
            if operations.setdefault(name, operation) is not operation:
                contested.add(name)
    # The database knows which of two operations holds a name that both claim.
    for name in contested:
        holder = (await api.data(_HOLDER, name=name))["operation"]["id"]
        operations[name] = operations.get(holder, operations[name])
    return Known(operations, suites)


async def _every_operation(api: Api) -> list[dict[str, Any]]:
    page = (await api.data(_OPERATIONS))["operations"]
    nodes: list[dict[str, Any]] = page["nodes"]
    while page["pageInfo"]["hasNextPage"]:
        page = (await api.data(_OPERATIONS, after=page["pageInfo"]["endCursor"]))["operations"]
        nodes += page["nodes"]
    return nodes


def _stored(node: dict[str, Any]) -> dict[str, Any]:
    """Few of these manifests will be used, so none is parsed or hashed here."""
    return {"id": node["id"], "document": orjson.dumps(node["manifest"]).decode()}
