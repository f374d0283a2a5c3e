"""Finding comparison groups, and saying what they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from catalog import digests, names
from catalog.digests import as_digest
from catalog.groups import Group
from catalog.operations import Operation
from db import groups
from db.groups import GROUPS
from db.operations import OPERATIONS
from db.workloads import WORKLOADS
from resolvers import environments, projects
from resolvers.cache.cache import Lookup, Summary
from resolvers.common import inputs
from resolvers.common.context import Context
from resolvers.common.noun import NotExported, Noun, Public
from resolvers.common.paging import Page, Paging

NOUN = Noun(
    table=GROUPS,
    cache_share=0.08,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=NotExported("Importing the runs builds their groups again."),
)
OF_OPERATION = Lookup[str, list[Group]](
    fetch=lambda cache, operations: groups.ranked_by_operation(cache.reader, operations),
    stale_by=groups.BY_OPERATION,
    cache_share=0.05,
    weigh=lambda found: 2000 * len(found),
)
COVERAGE = Summary(GROUPS, lambda cache: groups.coverage(cache.reader))


async def named(context: Context, name: str) -> Group | None:
    """By id or by comparison key."""
    if not digests.is_digest(digest := as_digest(name)):
        return None
    return await context.find(NOUN, digest) or await groups.with_key(context.store.reader, digest)


async def of_operation(
    context: Context, operation: Operation, gpu: str | None, paging: Paging
) -> Page[Group]:
    window = context.window(f"groups of {operation.id}", paging)
    found = await context.cache[OF_OPERATION].require(operation.id)
    if gpu is not None:
        products = await environments.gpus_named(context, gpu)
        found = [group for group in found if group.gpu in products]
    return window.over(found, lambda group: [-group.ranked_count, group.id])


@dataclass(frozen=True)
class GroupFilter:
    ids: Sequence[str] | None = None
    environments: Sequence[str] | None = None
    workloads: Sequence[str] | None = None
    project: str | None = None


async def by_id(context: Context, filter: GroupFilter, paging: Paging) -> Page[Group]:
    window, reader = context.window("groups", paging), context.store.reader
    lists = {"_id": "ids", "environment": "environments", "workload": "workloads"}
    allowed = {
        field: set(inputs.digests(given, f"filter.{name}"))
        for field, name in lists.items()
        if (given := getattr(filter, name)) is not None
    }
    if filter.project is not None:
        its = set(await context.cache[projects.GROUPS_RANKED_IN].require(filter.project))
        allowed["_id"] = its & allowed.get("_id", its)
    query = groups.selected(allowed)
    found = await groups.page(reader, query, window.span)
    return window.page(found, lambda each: [each.id], partial(reader.count, GROUPS, query))


async def title(context: Context, group: Group) -> str:
    operation, label = await _operation_and_label(context, group)
    parts = [names.operation_name(operation) if operation else None, label, group.gpu]
    return " · ".join(filter(None, parts))


async def case_name(context: Context, group: Group, *, brief: bool = True) -> str:
    operation, label = await _operation_and_label(context, group)
    says_nothing = brief and label == names.SINGLE_CASE
    return names.case_name(operation, None if says_nothing else label, group.gpu)


async def _operation_and_label(context: Context, group: Group) -> tuple[Operation | None, str]:
    workload = await context.cache[WORKLOADS].load(group.workload)
    if workload is None:
        return None, f"Workload {digests.short(group.workload)}"
    return await context.cache[OPERATIONS].load(workload.operation), names.workload_label(workload)


def url(context: Context, group: Group) -> str:
    return context.url(f"/groups/{group.id}")
