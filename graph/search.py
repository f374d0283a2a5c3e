"""Search."""

from typing import Annotated

import strawberry

from graph.common.connections import After, Before, Connection, First, Last
from graph.common.costs import SCAN, cost
from graph.common.fields import Info, about, described
from graph.common.values import Difference, KeyValue, key_values
from graph.groups import ComparisonGroup
from resolvers import search
from resolvers.common.paging import Paging
from resolvers.search import Search


@strawberry.type(description="A group that narrowly misses a search's filters.")
class NearMatch:
    group: ComparisonGroup = described("The group.")
    mismatches: list[Difference] = described(
        "Each filter that it misses: asked, then found.", metadata=cost(items=2)
    )


@strawberry.type(description="The answer to a search.")
class SearchResult:
    found: strawberry.Private[Search]
    paging: strawberry.Private[Paging]

    @strawberry.field(
        description="How the text was read: its words, typos, filters and axes.",
        metadata=cost(items=5),
    )
    def understood(self) -> list[KeyValue]:
        return key_values(self.found.criteria.query.understood)

    @strawberry.field(
        description="What was not understood, with what may have been meant.",
        metadata=cost(items=2),
    )
    def problems(self) -> list[str]:
        return self.found.criteria.query.problems

    @strawberry.field(
        description="What meets every filter: best match, then most contested. Without arguments "
        "of its own, it has those of `search`.",
        metadata=cost(inherits_size=True),
    )
    def groups(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[ComparisonGroup]:
        paging = Paging(first, after, last, before).or_else(self.paging)
        page = search.page(info.context, self.found, paging)
        return Connection(page=page, wrap=ComparisonGroup.of)

    @strawberry.field(
        description="Up to ten of the closest misses, never among `groups`.",
        metadata=cost(SCAN, items=search.NEAR_MISSES),
    )
    async def near(self, info: Info) -> list[NearMatch]:
        return [
            NearMatch(group=ComparisonGroup.of(group), mismatches=list(map(Difference.of, misses)))
            for group, misses in await search.near(info.context, self.found)
        ]


@strawberry.type
class SearchQueries:
    @strawberry.field(
        description="The comparison groups that some words and filters find.", metadata=cost(SCAN)
    )
    async def search(
        self,
        info: Info,
        query: Annotated[
            str,
            about(
                "Words in any order, and the filters `gpu:`, `dtype:`, `family:`, `source:`, "
                "`project:` and `AXIS=N`."
            ),
        ],
        first: First = None,
        after: After = None,
    ) -> SearchResult:
        paging = Paging(first, after)
        return SearchResult(found=await search.search(info.context, query, paging), paging=paging)
