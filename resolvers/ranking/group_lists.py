"""Lists of comparison groups: those that meet a filter, and those of an operation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import islice, zip_longest

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.ranking import groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Key, Page, Paging
from kernelgraph.resolvers.ranking.groups import OF_OPERATION
from kernelgraph.resolvers.runs import environments, operations

MOST_PLOTTED = 2000
_AXES_SORTED_BY = 8  # A cursor holds their values.


class GroupOrder(Enum):
    MOST_RANKED = groups.MOST_RANKED
    NEWEST_RECORD = groups.NEWEST_RECORD


class OperationGroupOrder(Enum):
    MOST_RANKED = "most_ranked"
    CONTESTED_FIRST = "contested_first"
    GPU_AND_SHAPE = "gpu_and_shape"


@dataclass(frozen=True)
class GroupFilter:
    ids: Sequence[str] | None = None
    environments: Sequence[str] | None = None
    workloads: Sequence[str] | None = None
    operation: str | None = None
    gpu: str | None = None
    source: str | None = None
    project: str | None = None
    led_by: str | None = None
    not_led_by: str | None = None
    minimum_ranked: int | None = None


@dataclass(frozen=True)
class GroupSelection:
    """A filter with its names looked up: the values that each field of a group may have."""

    allowed: tuple[tuple[str, frozenset[str]], ...]
    fewest_ranked: int = 1
    not_led_by: str | None = None

    @classmethod
    def where(cls, field: str, value: str) -> "GroupSelection":
        return cls(((field, frozenset([value])),))

    @property
    def query(self) -> Bson:
        return groups.selected(self.allowed, self.fewest_ranked, self.not_led_by)


async def select(context: Context, filter: GroupFilter) -> GroupSelection:
    if (filter.minimum_ranked or 0) < 0:
        raise Invalid(f"filter.minimumRanked: must be 0 or more, not {filter.minimum_ranked}")
    lists = {"_id": "ids", "environment": "environments", "workload": "workloads"}
    allowed = {
        field: frozenset(inputs.digests(given, f"filter.{name}"))
        for field, name in lists.items()
        if (given := getattr(filter, name)) is not None
    }
    if filter.project is not None:
        its = await context.cache[projects.GROUPS_RANKED_IN].require(filter.project)
        allowed["_id"] = its & allowed.get("_id", its)
    if filter.operation is not None:
        operation = await operations.named(context, filter.operation)
        allowed["operation"] = frozenset(
            [operation.id if operation else as_digest(filter.operation)]
        )
    if filter.gpu is not None:
        allowed["gpu"] = frozenset(await environments.gpus_named(context, filter.gpu))
    exact = {"sources": filter.source, "led_by": filter.led_by}
    allowed |= {field: frozenset([value]) for field, value in exact.items() if value is not None}
    with_unranked = filter.minimum_ranked == 0 and filter.ids is not None
    fewest = filter.minimum_ranked or int(not with_unranked)
    return GroupSelection(tuple(allowed.items()), fewest, filter.not_led_by)


async def _read_ids(cache: Cache, key: tuple[GroupSelection, tuple[str, ...], Span]) -> list[str]:
    selection, order, span = key
    return await groups.page_ids(cache.reader, selection.query, order, span)


_PAGES = Lookup(
    fetch=OneByOne(_read_ids),
    stale_by=any_write_to(GROUPS),
    cache_share=0.01,
    weigh=lambda ids: 1000 + 130 * len(ids),
)


_KEYS: dict[GroupOrder | None, Callable[[Group], Key]] = {
    None: lambda group: [group.id],
    GroupOrder.MOST_RANKED: lambda group: [group.ranked_count, group.id],
    GroupOrder.NEWEST_RECORD: lambda group: [group.record_at, group.id],
}


async def page(
    context: Context, selection: GroupSelection, order: GroupOrder | None, paging: Paging
) -> Page[Group]:
    """Without an order they come by id, which no write can change."""
    window = context.window(f"groups by {order.name}" if order else "groups", paging)
    span = window.span_by_time() if order is GroupOrder.NEWEST_RECORD else window.span
    fields = order.value if order else ("_id",)
    found = await context.cache[GROUPS].require_many(
        await context.cache[_PAGES].require((selection, fields, span))
    )
    total = partial(context.store.reader.count, GROUPS, selection.query)
    return window.page(found, _KEYS[order], total)


def _most_ranked(group: Group) -> Key:
    return [-group.ranked_count, group.id]


def _contested_first(group: Group) -> Key:
    return [not group.contested, *_most_ranked(group)]


def _by_gpu_and_shape(operation: Operation) -> Callable[[Group], Key]:
    """Workloads may list their axes in any order, so that of the operation counts."""
    places = {name: place for place, name in enumerate(operation.shown.spec.axes)}

    def key(group: Group) -> Key:
        names = sorted(group.axes, key=lambda name: (places.get(name, len(places)), name))
        sizes = [group.axes[name][0] for name in names[:_AXES_SORTED_BY]]
        is_one_shape = all(len(values) == 1 for values in group.axes.values())
        return [cut(group.gpu), group.metric or "", is_one_shape, sizes, group.id]

    return key


async def _of_operation(
    context: Context, operation: Operation, gpu: str | None, *, namesakes: bool
) -> list[Group]:
    others = await operations.namesakes(context, operation) if namesakes else []
    lists = await context.cache[OF_OPERATION].require_many(
        [each.id for each in (operation, *others)]
    )
    products = None if gpu is None else await environments.gpus_named(context, gpu)
    return [each for found in lists for each in found if products is None or each.gpu in products]


async def of_operation(
    context: Context,
    operation: Operation,
    gpu: str | None,
    order: OperationGroupOrder,
    paging: Paging,
    *,
    namesakes: bool,
) -> Page[Group]:
    # Each order has the word that its cursors are signed with, and its key.
    scope, key = {
        OperationGroupOrder.MOST_RANKED: ("groups", _most_ranked),
        OperationGroupOrder.CONTESTED_FIRST: ("contests", _contested_first),
        OperationGroupOrder.GPU_AND_SHAPE: ("shapes", _by_gpu_and_shape(operation)),
    }[order]
    window = context.window(f"{scope} of {operation.id}", paging)
    found = await _of_operation(context, operation, gpu, namesakes=namesakes)
    is_sorted = order is OperationGroupOrder.MOST_RANKED and not namesakes
    return window.over(found if is_sorted else sorted(found, key=key), key)


async def plotted(
    context: Context, operation: Operation, gpu: str | None, *, namesakes: bool
) -> list[Group]:
    """Where there are too many, each GPU keeps its largest, so that none vanishes."""
    found = await _of_operation(context, operation, gpu, namesakes=namesakes)
    by_gpu = defaultdict[str, list[Group]](list)
    for group in found:
        by_gpu[group.gpu].append(group)
    in_turn = (group for row in zip_longest(*by_gpu.values()) for group in row if group)
    return sorted(islice(in_turn, MOST_PLOTTED), key=_by_gpu_and_shape(operation))
