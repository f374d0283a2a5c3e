"""Sources."""

from typing import Self

import strawberry

import catalog.sources
from catalog.limits import LONGEST_TEXT, cut
from graph.common.costs import COPY, cost
from graph.common.fields import Info, described
from resolvers import sources


@strawberry.type(description="Who published a set of runs, and on what terms.")
class Source:
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")
    license: str | None = described("The licence of its records.")
    attribution: str | None = described("The credit that it asks for.")
    url: str | None = described("Its home.")

    @classmethod
    def of(cls, record: catalog.sources.Source) -> Self:
        return cls(
            slug=record.id,
            name=cut(record.name),
            license=cut(record.license, LONGEST_TEXT),
            attribution=cut(record.attribution, LONGEST_TEXT),
            url=cut(record.url, LONGEST_TEXT),
        )


@strawberry.type
class SourceQueries:
    @strawberry.field(
        description="Everyone whose runs are here, by slug.", metadata=cost(COPY, items=10)
    )
    async def sources(self, info: Info) -> list[Source]:
        return [Source.of(each) for each in (await info.context.cache.get(sources.ALL)).values()]
