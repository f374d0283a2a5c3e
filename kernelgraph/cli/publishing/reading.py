"""Reads result files, having first fetched the stored documents that they may name."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse, islice, product
from typing import Any

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.limits import is_cut
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.names import slugify
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.publishing.holding import stored_slug
from kernelgraph.sources.building import hardware
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored, Found, Hints, KnownEnvironment, Needs
from kernelgraph.sources.recognition import recognise_all

_OPERATIONS = """
query($after: String) {
  page: operations(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id slug family aliases manifest suites { id manifest } }
  }
}"""
_ENVIRONMENTS = """
query($after: String) {
  page: environments(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id storedAt hardware { product formFactor memoryBytes } }
  }
}"""
_MOST_PROJECTS, _DOCUMENTS_LOOKED_AT = 20, 10_000
_SOURCES = "{ sources { slug } }"
_HOLDER = "query($name: ID!) { operation(id: $name) { id } }"
_RECORDED = """
query($project: String!, $id: ID!) {
  comparisonGroups(filter: {project: $project, operation: $id}, first: 1) { nodes { id } }
  project(slug: $project) { series(operation: $id, first: 1) { nodes { id } } }
}"""


async def read_files(
    api: Api, files: list[File], hints: Hints, *, to_keep: bool = False
) -> Iterator[Found]:
    """`to_keep` is for a command that stores nothing. It holds all that it reads, but no code."""
    recognised = await asyncio.to_thread(recognise_all, files, hints)
    known = (
        await _fetch_operations(api) if recognised.needs >= Needs.OPERATIONS else AlreadyStored()
    )
    if recognised.needs >= Needs.ENVIRONMENTS:
        sources = [each["slug"] for each in (await api.data(_SOURCES))["sources"]]
        known = replace(known, environments=await _fetch_environments(api), sources=sources)
    if rivals := _rivals(known):
        owner = hints.project or hints.implementation
        projects = [await stored_slug(api, owner)] if owner else None
        projects = projects or await asyncio.to_thread(_projects_in, recognised.read(known))
        known = await _as_recorded(api, known, rivals, projects)
    found = recognised.read(known, to_keep=to_keep)
    return filterfalse(_is_text, found) if to_keep else found


def _is_text(found: Found) -> bool:
    return isinstance(found, Item) and isinstance(found.document, SourceText)


async def _fetch_environments(api: Api) -> dict[str, KnownEnvironment]:
    return {
        node["id"]: KnownEnvironment(
            hardware.spelling(node["hardware"]["product"], node["hardware"]["formFactor"]),
            node["storedAt"] and parse_instant(node["storedAt"]),
            node["hardware"]["memoryBytes"],
        )
        async for node in api.nodes(_ENVIRONMENTS, "page")
    }


async def _fetch_operations(api: Api) -> AlreadyStored:
    operations: dict[str, Operation] = {}
    suites: dict[str, list[Workload]] = {}
    contested = set()
    async for node in api.nodes(_OPERATIONS, "page"):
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
    for name, operation in operations.items():
        if operations.get(slugify(name), operation) is not operation:
            contested.add(name)
    # The database knows which of two operations holds a name that both claim, however spelt.
    for name in contested:
        holder = (await api.data(_HOLDER, name=name))["operation"]["id"]
        operations[name] = operations.get(holder, operations[name])
    return AlreadyStored(operations, suites)


def _rivals(known: AlreadyStored) -> dict[str, list[Operation]]:
    """For a name that several operations claim, those that do not hold it."""
    claims = defaultdict[str, dict[str, Operation]](dict)
    for operation in known.operations.values():
        for name in (operation.slug, *operation.aliases):
            claims[name][operation.id] = operation
    rivals = {}
    for name in list(claims):
        claimants = claims[name] | claims[slugify(name)]
        if others := sorted(claimants.keys() - {known.operations[name].id}):
            rivals[name] = [claimants[id] for id in others]
    return rivals


def _projects_in(found: Iterator[Found]) -> list[str]:
    """The first that the files name. A leaderboard's users did not choose its operations."""
    projects: dict[str, None] = {}
    for each in islice(found, _DOCUMENTS_LOOKED_AT):
        match each:
            case Item(document=Run(source=str())):
                return []
            case Item(document=Project(id=slug)):
                projects[slug] = None
    return list(projects)[:_MOST_PROJECTS]


async def _as_recorded(
    api: Api, known: AlreadyStored, rivals: dict[str, list[Operation]], projects: list[str]
) -> AlreadyStored:
    """A name keeps the meaning that it had when these projects recorded under it."""
    recorded: dict[tuple[str, str], bool] = {}

    async def has_runs(project: str, operation: Operation) -> bool:
        if (key := (project, operation.id)) not in recorded:
            found = await api.data(_RECORDED, project=project, id=operation.id)
            has_series = found["project"] and found["project"]["series"]["nodes"]
            recorded[key] = bool(has_series or found["comparisonGroups"]["nodes"])
        return recorded[key]

    operations, passed_over = dict(known.operations), {}
    for name, others in rivals.items():
        holder = operations[name]
        for project, other in product(projects, others):
            if await has_runs(project, other) and not await has_runs(project, holder):
                operations[name], passed_over[other.id] = other, holder
    return replace(known, operations=operations, passed_over=passed_over)


def _stored(node: dict[str, Any]) -> dict[str, Any]:
    """Few of these manifests will be used, so none is parsed or hashed here."""
    return {"id": node["id"], "manifest_json": orjson.dumps(node["manifest"]).decode()}
