"""Search."""

from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.finding.search.query import Suggestion as Suggested
from kernelgraph.catalog.ranking.totals import Kind
from kernelgraph.graph.access.projects import Project
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.values import Difference, KeyValue, key_values
from kernelgraph.graph.hardware.gpus import GpuCoverage
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.graph.runs.implementations import Implementation
from kernelgraph.graph.runs.operations import Operation
from kernelgraph.graph.runs.sources import Source
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.finding import search
from kernelgraph.resolvers.finding.search import Search
from kernelgraph.resolvers.runs import implementations, sources

_TOP_GROUPS = 3


@strawberry.type(description="A group that narrowly misses a search's filters.")
class NearMatch:
    group: ComparisonGroup = described("The group.")
    mismatches: list[Difference] = described(
        "Each filter that it misses: asked, then found.", metadata=cost(items=2)
    )


@strawberry.type(description="Another search, which may be what was meant.")
class Suggestion:
    label: str = described("What is new in it, or what it leaves out.")
    query: str = described("Its whole text.")

    @classmethod
    def of(cls, found: Suggested) -> Self:
        return cls(label=found.label, query=found.text)


@strawberry.type(description="An operation that a search found.")
class OperationMatch:
    document: strawberry.Private[search.OperationMatch]

    @strawberry.field(description="The operation.")
    def operation(self) -> Operation:
        return Operation.of(self.document.operation)

    @strawberry.field(
        description="How many of its groups meet every filter. 0 if it is unmeasured."
    )
    def group_count(self) -> int:
        return len(self.document.groups)

    @strawberry.field(
        description="The first three of those. For all, search again with `operation:` added.",
        metadata=cost(items=_TOP_GROUPS),
    )
    def top_groups(self) -> list[ComparisonGroup]:
        return [ComparisonGroup.of(group) for _, group in self.document.groups[:_TOP_GROUPS]]

    @strawberry.field(
        description="Of those, the smallest, a middle and the largest shape.",
        metadata=cost(AGGREGATE, items=_TOP_GROUPS),
    )
    def sample_groups(self) -> list[ComparisonGroup]:
        return list(map(ComparisonGroup.of, search.sample(self.document)))


@strawberry.type(description="The answer to a search.")
class SearchResult:
    found: strawberry.Private[Search]
    paging: strawberry.Private[Paging]

    @strawberry.field(
        description="How the text was read: its words, typos, synonyms, filters and axes.",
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
        description="Searches that mend those problems. Where no group is found, also those that "
        f"find some without one of its first {search.MOST_WIDENED} terms.",
        metadata=cost(SCAN * search.MOST_WIDENED // 2, items=3),
    )
    async def suggestions(self, info: Info) -> list[Suggestion]:
        found = await search.suggestions(info.context, self.found)
        return [Suggestion.of(each) for each in found]

    @strawberry.field(
        description="For each of its words and filters, this search without it.",
        metadata=cost(COPY, items=4),
    )
    def wider(self) -> list[Suggestion]:
        found = self.found.criteria.query.without_each_term()
        return [Suggestion.of(each) for each in found]

    @strawberry.field(
        description="This search on each of up to ten GPUs, and in ten types, that `groups` has.",
        metadata=cost(SCAN, items=10),
    )
    async def narrower(self, info: Info) -> list[Suggestion]:
        found = await search.narrower(info.context, self.found)
        return [Suggestion.of(each) for each in found]

    @strawberry.field(
        description="Up to ten kernels that the whole text names.", metadata=cost(QUERY, items=2)
    )
    async def implementations(self, info: Info) -> list[Implementation]:
        found = await implementations.going_by(info.context, self.found.criteria.query.text)
        return list(map(Implementation.of, found))

    @strawberry.field(
        description="Up to ten that the whole text names, or a filter does.",
        metadata=cost(LOOKUP, items=2),
    )
    async def projects(self, info: Info) -> list[Project]:
        slugs = await search.slugs_named(info.context, self.found, Kind.PROJECT)
        return [await Project.with_slug(info, slug) for slug in slugs]

    @strawberry.field(
        description="Up to ten that the whole text names, or a filter does.",
        metadata=cost(LOOKUP, items=2),
    )
    async def sources(self, info: Info) -> list[Source]:
        slugs = await search.slugs_named(info.context, self.found, Kind.SOURCE)
        return [Source.of(await sources.with_slug(info.context, slug)) for slug in slugs]

    @strawberry.field(description="Up to ten that the text names.", metadata=cost(LOOKUP, items=2))
    async def gpus(self, info: Info) -> list[GpuCoverage]:
        return list(map(GpuCoverage.of, await search.gpus_named(info.context, self.found)))

    @strawberry.field(
        description="`groups`, gathered under their operations. Those that match the words but "
        "have no ranked run come last.",
        metadata=cost(SCAN),
    )
    async def operations(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[OperationMatch]:
        page = await search.by_operation(
            info.context, self.found, Paging(first, after, last, before)
        )
        return Connection(page=page, wrap=lambda document: OperationMatch(document=document))

    @strawberry.field(
        description="What meets every filter: best match, then most ranked runs. Without a size "
        "or an `after` of its own, it has that of `search`.",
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
                "`project:`, `operation:`, `model:`, `tag:`, `license:`, "
                "`AXIS=N`, `AXIS>=N` and `AXIS<=N`."
            ),
        ],
        first: First = None,
        after: After = None,
    ) -> SearchResult:
        paging = Paging(first, after)
        return SearchResult(found=await search.search(info.context, query, paging), paging=paging)
