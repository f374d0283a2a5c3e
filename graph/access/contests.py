"""Contests."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.access import contests as catalog_contests
from kernelgraph.catalog.access.contests import PREFIX, ContestState
from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.times import now
from kernelgraph.graph.access.projects import Project
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, SCAN, WRITE, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.ranking.groups import ComparisonGroup
from kernelgraph.graph.ranking.overall import OverallConnection
from kernelgraph.graph.review.moderation import ModerationAct
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.access import contests
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.ranking.overall import MOST_GROUPS

strawberry.enum(ContestState, description="Where a contest stands, by the server's clock.")
_Slug: TypeAlias = Annotated[str, about("The contest's slug.")]
_RULES = "Its rules, as plain text of up to 4,000 characters."


@strawberry.type(description="An entry that a moderator has taken out of a contest.")
class WithdrawnEntry:
    run: Run = described("The entry.")
    act: ModerationAct = described("When, by whom and why.")


@strawberry.type(
    description="Projects compete over some groups, with the runs that they publish in its time."
)
class Contest(Node):
    noun = contests.NOUN
    document: strawberry.Private[catalog_contests.Contest]
    slug: str = described("Its name in addresses.")
    title: str = described("Its name for people.")
    description: str | None = described(_RULES)
    opens_at: datetime = described("A run that is published at this time or later is an entry.")
    closes_at: datetime = described(
        "From this time no run enters, and the entries' code is public."
    )

    @classmethod
    def of(cls, document: catalog_contests.Contest) -> Self:
        return cls(
            document=document,
            id=strawberry.ID(document.id),
            slug=document.slug,
            title=document.title,
            description=document.description,
            opens_at=document.opens_at,
            closes_at=document.closes_at,
        )

    @strawberry.field(description="Whether it has opened, and whether it has closed.")
    def state(self, info: Info) -> ContestState:
        return self.document.state_at(now())

    @strawberry.field(
        description=f"The groups in which a run is an entry, up to {MOST_GROUPS}.",
        metadata=cost(COPY, items=10),
    )
    async def groups(self, info: Info) -> list[ComparisonGroup]:
        return list(map(ComparisonGroup.of, await contests.groups_of(info.context, self.document)))

    @strawberry.field(
        description="Projects by their best entry in each group, ordered as in `overallStandings`. "
        "After the close, only a moderator can change them.",
        metadata=cost(MOST_GROUPS * AGGREGATE),
    )
    async def standings(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> OverallConnection:
        paging = Paging(first, after, last, before)
        groups = await contests.groups_of(info.context, self.document)
        page = await contests.standings(info.context, self.document, groups, paging)
        return OverallConnection(page=page, groups=list(map(ComparisonGroup.of, groups)))

    @strawberry.field(
        description="Up to 100 entries that a moderator has withdrawn, the latest first.",
        metadata=cost(SCAN, items=10),
    )
    async def withdrawn_entries(self, info: Info) -> list[WithdrawnEntry]:
        found = await contests.withdrawn_entries(info.context, self.document)
        return [WithdrawnEntry(run=Run.of(run), act=ModerationAct.of(act)) for run, act in found]

    @strawberry.field(
        description="Up to 100 projects that have entered, and are suspended.",
        metadata=cost(SCAN, items=10),
    )
    async def suspended_projects(self, info: Info) -> list[Project]:
        slugs = await contests.suspended_entrants(info.context, self.document)
        return [await Project.with_slug(info, slug) for slug in slugs]

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return info.context.url(paths.contest(self.slug))


@strawberry.input(description="A new contest.")
class ContestInput:
    slug: str = described("Up to 64 small letters, digits and hyphens. It never changes.")
    title: str = described("One line of up to 200 characters.")
    description: str | None = described(_RULES, default=None)
    groups: list[strawberry.ID] = described(f"1 to {MOST_GROUPS} ids or comparison keys.")
    opens_at: datetime | None = described("By default it opens as it is made.", default=None)
    closes_at: datetime = described("A time that has not come yet.")


@strawberry.type(description="The result of making or editing a contest.")
class ContestPayload:
    contest: Contest | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type(description="Something that a contest's page shows may have changed.")
class ContestEvent(LoggedEvent):
    contest_id: strawberry.Private[str]

    @strawberry.field(description="The contest, as it stands now.", metadata=cost(LOOKUP))
    async def contest(self, info: Info) -> Contest:
        return await Contest.require(info, self.contest_id)


@strawberry.type
class ContestQueries:
    @strawberry.field(description="One contest.", metadata=cost(LOOKUP))
    async def contest(self, info: Info, slug: _Slug) -> Contest | None:
        return await Contest.find(info, PREFIX + slug)

    @strawberry.field(description="Contests, the latest close first.", metadata=cost(COPY))
    async def contests(
        self,
        info: Info,
        state: Annotated[ContestState | None, about("Only those in this state.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Contest]:
        page = await contests.page(info.context, state, Paging(first, after, last, before))
        return Connection(page=page, wrap=Contest.of)


@strawberry.type
class ContestMutations:
    @strawberry.mutation(description="Makes a contest. Needs MODERATE.", metadata=cost(SCAN))
    async def contest_create(
        self, info: Info, input: Annotated[ContestInput, about("Its groups and its times.")]
    ) -> ContestPayload:
        work = contests.create(info.context, contests.Draft(**vars(input)))
        made, errors = await attempt(info, work, "input")
        return ContestPayload(contest=Contest.maybe(made), user_errors=errors)

    @strawberry.mutation(
        description="Corrects a contest. What is left out stays. Needs MODERATE.",
        metadata=cost(WRITE),
    )
    async def contest_update(
        self,
        info: Info,
        slug: _Slug,
        title: Annotated[str | None, about("One line of up to 200 characters.")] = None,
        description: Annotated[str | None, about(_RULES)] = None,
        closes_at: Annotated[datetime | None, about("It can be moved until it has come.")] = None,
    ) -> ContestPayload:
        work = contests.update(info.context, slug, title, description, closes_at)
        made, errors = await attempt(info, work)
        return ContestPayload(contest=Contest.maybe(made), user_errors=errors)


@strawberry.type
class ContestSubscriptions:
    @strawberry.subscription(
        description="Its opening and its close, and each write that may change its standings. "
        "Writes that come close together may be told as one."
    )
    async def contest_changed(
        self, info: Info, slug: _Slug, after: Since = None
    ) -> AsyncGenerator[ContestEvent, None]:
        async for offset, id in contests.changed(info.context, slug, after):
            yield ContestEvent(offset=offset, contest_id=id)
