"""Sources."""

from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.runs import sources as catalog_sources
from kernelgraph.graph.common.costs import COPY, LOOKUP, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.resolvers.runs import sources


@strawberry.type(description="Who published a set of runs, and on what terms.")
class Source:
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")
    license: str | None = described("The licence of its records.")
    attribution: str | None = described("The credit that it asks for.")
    url: str | None = described("Its home.")

    @classmethod
    def of(cls, document: catalog_sources.Source) -> Self:
        return cls(
            slug=document.id,
            name=cut(document.name),
            license=cut(document.license, LONGEST_TEXT),
            attribution=cut(document.attribution, LONGEST_TEXT),
            url=cut(document.url, LONGEST_TEXT),
        )

    @strawberry.field(
        description="Its runs that are neither retracted nor superseded.", metadata=cost(LOOKUP)
    )
    async def run_count(self, info: Info) -> int:
        return await sources.run_count(info.context, self.slug)


@strawberry.type
class SourceQueries:
    @strawberry.field(
        description="Everyone whose runs are here, by slug.", metadata=cost(COPY, items=10)
    )
    async def sources(self, info: Info) -> list[Source]:
        return [Source.of(each) for each in (await info.context.cache.get(sources.ALL)).values()]

    @strawberry.field(description="One source.", metadata=cost(LOOKUP))
    async def source(self, info: Info, slug: Annotated[str, about("Its slug.")]) -> Source | None:
        found = await sources.named(info.context, slug)
        return Source.of(found) if found else None
