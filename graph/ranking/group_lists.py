"""Finding and listing comparison groups."""

from typing import Annotated, TypeAlias

import strawberry

from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.graph.runs.filters import GPU_FILTER
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.ranking import group_lists, groups
from kernelgraph.resolvers.ranking.group_lists import GroupFilter, GroupOrder

strawberry.enum(
    GroupOrder,
    description="NEWEST_RECORD goes by the newest record's `countsFrom`, and puts a group that has "
    "none last.",
)

GroupSorting: TypeAlias = Annotated[GroupOrder | None, about("Without it, they come by id.")]


@strawberry.input(name="GroupFilter", description="A group must meet every part that is given.")
class GroupFilterInput:
    ids: list[strawberry.ID] | None = described(
        "Up to 100 ids, and no comparison keys.", default=None
    )
    environments: list[strawberry.ID] | None = described("Up to 100 digests.", default=None)
    workloads: list[strawberry.ID] | None = described("Up to 100 digests.", default=None)
    operation: strawberry.ID | None = described("A digest, slug or alias.", default=None)
    gpu: str | None = described(GPU_FILTER, default=None)
    source: str | None = described(
        "The slug of a source that has a ranked run in it.", default=None
    )
    project: str | None = described("The slug of a project that ranks in it.", default=None)
    led_by: str | None = described("The slug of its #1's project.", default=None)
    not_led_by: str | None = described("The slug of a project that is not its #1's.", default=None)
    minimum_ranked: int | None = described(
        "It has this many ranked runs or more. With `ids`, 0 lets in those that have none.",
        default=None,
    )


@strawberry.type
class GroupQueries:
    @strawberry.field(
        description="Groups that have a ranked run.", metadata=cost(AGGREGATE, counting=SCAN)
    )
    async def comparison_groups(
        self,
        info: Info,
        filter: Annotated[GroupFilterInput | None, about("Which groups to list.")] = None,
        order_by: GroupSorting = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[ComparisonGroup]:
        wanted = GroupFilter(**vars(filter)) if filter else GroupFilter()
        selection = await group_lists.select(info.context, wanted)
        paging = Paging(first, after, last, before)
        page = await group_lists.page(info.context, selection, order_by, paging)
        return Connection(page=page, wrap=ComparisonGroup.of)

    @strawberry.field(description="One comparison group.", metadata=cost(QUERY))
    async def comparison_group(
        self,
        info: Info,
        id: Annotated[
            strawberry.ID, about("Its id, 12 or more digits of that, or its comparison key.")
        ],
    ) -> ComparisonGroup | None:
        return ComparisonGroup.maybe(await groups.named(info.context, id))
