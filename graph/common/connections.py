"""Paged lists."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import strawberry

from kernelgraph.graph.common.costs import FromPage, cost
from kernelgraph.graph.common.fields import about, described
from kernelgraph.resolvers.common.paging import Page

T = TypeVar("T")
First: TypeAlias = Annotated[
    int | None, about("How many from the start, 0 to 100. With no `last` either, a page has 25.")
]
Last: TypeAlias = Annotated[int | None, about("How many from the end, 0 to 100.")]
After: TypeAlias = Annotated[str | None, about("A cursor of this list. The page starts after it.")]
Before: TypeAlias = Annotated[str | None, about("A cursor of this list. The page ends before it.")]


@strawberry.type(description="Where a page stands in its list.")
class PageInfo:
    has_next_page: bool = described("Whether more follows this page.")
    has_previous_page: bool = described("Whether more comes before this page.")
    start_cursor: str | None = described("The first item's cursor. Pass it as `before` to go back.")
    end_cursor: str | None = described("The last item's cursor. Pass it as `after` to go on.")


@strawberry.type
class Paged:
    page: strawberry.Private[Page[Any]]

    @strawberry.field(description="Where this page stands in the list.")
    def page_info(self) -> PageInfo:
        page, items = self.page, self.page.items
        return PageInfo(
            has_next_page=page.has_next,
            has_previous_page=page.has_previous,
            start_cursor=page.cursor_of(items[0]) if items else None,
            end_cursor=page.cursor_of(items[-1]) if items else None,
        )

    @strawberry.field(
        description="How many items the whole list has.", metadata=cost(FromPage.COUNTING)
    )
    async def total_count(self) -> int:
        total = self.page.total
        return total if isinstance(total, int) else await total()


@strawberry.type(description="An item of a list, with its cursor.")
class Edge(Generic[T]):
    cursor: str = described("Pass it as `after` or `before` for the items beside this one.")
    node: T = described("The item.")


@strawberry.type(description="A page of a list.")
class Connection(Paged, Generic[T]):
    wrap: strawberry.Private[Callable[[Any], Any]]

    @strawberry.field(description="The items of this page.", metadata=cost(items=FromPage.SIZE))
    def nodes(self) -> list[T]:
        return [self.wrap(item) for item in self.page.items]

    @strawberry.field(
        description="The items of this page, each with its cursor.",
        metadata=cost(items=FromPage.SIZE),
    )
    def edges(self) -> list[Edge[T]]:
        page = self.page
        return [Edge(cursor=page.cursor_of(item), node=self.wrap(item)) for item in page.items]
