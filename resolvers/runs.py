"""Finding runs and groups, and saying what they are."""

from datetime import date
from functools import partial
from typing import Any
from urllib.parse import quote

from catalog import digests, names
from catalog.filters import RunFilter, Selection
from catalog.records import Operation, Workload
from catalog.runs import Group, Run
from catalog.times import now
from db import lookups
from resolvers.context import Context
from resolvers.paging import Page, by_observation


def as_digest(id: str) -> str:
    """A digest may be written without its prefix, as it is in a URL."""
    id = id.strip().lower()
    return digests.PREFIX + id if len(id) == 64 else id


async def named(context: Context, name: str) -> Run | None:
    if digests.is_digest(digest := as_digest(name)):
        return await context.library.runs.load(digest)
    return await lookups.run_named(context.store.reader, name)


async def group_named(context: Context, name: str) -> Group | None:
    if not digests.is_digest(digest := as_digest(name)):
        return None
    found = await context.library.groups.load(digest)
    return found or await lookups.group_with_key(context.store.reader, digest)


async def operation_named(context: Context, name: str) -> Operation | None:
    directory = await context.library.directory.get()
    return directory.named(name) or directory.named(as_digest(name))


async def gpus_named(context: Context, name: str) -> list[str]:
    return [each for each in await context.library.gpus.get() if names.gpu_matches(name, each)]


async def select(context: Context, filter: RunFilter) -> Selection:
    allowed: dict[str, list[str]] = {}
    if filter.operation is not None:
        operation = await operation_named(context, filter.operation)
        allowed["operation"] = [operation.id if operation else as_digest(filter.operation)]
    if filter.comparison_group is not None:
        group = await group_named(context, filter.comparison_group)
        allowed["group"] = [group.id] if group else []
    if filter.implementation is not None:
        allowed["implementation"] = [as_digest(filter.implementation)]
    if filter.gpu is not None:
        allowed["gpu"] = await gpus_named(context, filter.gpu)
    exact = {"project": filter.project, "source": filter.source, "status": filter.status}
    allowed |= {name: [value] for name, value in exact.items() if value is not None}
    return Selection(
        tuple((name, tuple(values)) for name, values in allowed.items()),
        filter.observed_after,
        filter.observed_before,
    )


async def newest(context: Context, filter: RunFilter, first: int, after: str | None) -> Page[Run]:
    window, reader = context.window("runs", first, after), context.store.reader
    selection = await select(context, filter)
    ids = await lookups.newest_ids(reader, selection, window.after_observation, window.limit)
    found = await context.library.runs.require_many(ids)
    return window.page(found, by_observation, partial(lookups.count_runs, reader, selection))


async def page_manifest(context: Context, run: Run) -> dict[str, Any]:
    return {
        "run": run.json(),
        "protocol": (await context.library.protocols.require(run.protocol)).json(),
        "environment": (await context.library.environments.require(run.environment)).json(),
    }


def run_url(context: Context, run: Run) -> str:
    return context.url(f"/runs/{run.id}")


def group_url(context: Context, group: Group) -> str:
    return context.url(f"/groups/{group.id}")


def comparison_url(context: Context, runs: list[Run]) -> str:
    return context.url("/compare?" + "&".join(f"run={run.id}" for run in runs))


async def operation_url(context: Context, operation: Operation) -> str:
    address = (await context.library.directory.get()).address(operation)
    return context.url(f"/operations/{quote(address, safe=':')}")


def citation(context: Context, run: Run, accessed: date | None) -> str:
    return (
        f"{run.heading}. kernelgraph. {run_url(context, run)}. "
        f"Digest {run.id}. Accessed {accessed or now().date()}."
    )


async def implementation_name(context: Context, run: Run) -> str:
    known = await context.library.implementations.load(run.implementation)
    return names.implementation_name(known) if known else digests.short(run.implementation)


async def group_title(context: Context, group: Group) -> str:
    workload = await context.library.workloads.load(group.workload)
    operation = await context.library.operations.load(workload.operation) if workload else None
    parts = [
        names.operation_name(operation) if operation else None,
        names.workload_label(workload) if workload else f"Workload {digests.short(group.workload)}",
        group.gpu,
    ]
    return " · ".join(filter(None, parts))


async def groups_of(
    context: Context, operation: Operation, gpu: str | None, first: int, after: str | None
) -> Page[Group]:
    window = context.window(f"groups of {operation.id}", first, after)
    groups = await context.library.groups_of_operation.require(operation.id)
    if gpu is not None:
        products = await gpus_named(context, gpu)
        groups = [group for group in groups if group.gpu in products]
    return window.over(groups, lambda group: [-group.ranked_count, group.id])


async def suites_of(context: Context, operation: Operation) -> list[Workload]:
    return await lookups.suites(context.store.reader, operation.id)


async def operations(
    context: Context, family: str | None, tag: str | None, first: int, after: str | None
) -> Page[Operation]:
    window = context.window("operations", first, after)
    found = [
        operation
        for operation in (await context.library.directory.get()).operations
        if family in (None, operation.family) and (tag is None or tag in operation.tags)
    ]
    return window.over(found, lambda operation: [operation.slug, operation.id])
