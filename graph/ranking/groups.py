"""Comparison groups."""

from enum import Enum
from itertools import islice
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.ranking import groups as catalog_groups
from kernelgraph.catalog.ranking.ranks import POLICY
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, QUERY, FromPage, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun, LazyWorkload
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.scalars import Digest, SafeInt
from kernelgraph.graph.common.values import KeyValue, key_values
from kernelgraph.graph.ranking.ranks import Band, LeaderboardConnection, Placement
from kernelgraph.graph.ranking.records import Record
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.graph.runs import workloads as graph_workloads
from kernelgraph.graph.runs.environments import Environment
from kernelgraph.graph.runs.filters import Among, StandingsFilterInput, standings_filter
from kernelgraph.graph.runs.protocols import Protocol
from kernelgraph.graph.runs.sources import Source
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Paging
from kernelgraph.resolvers.history.check import runs_by
from kernelgraph.resolvers.ranking import groups, leads, lookalikes, ranks, records
from kernelgraph.resolvers.runs import sources

_MOST_AXES = 20
strawberry.enum(Direction, description="Which way is better.")


@strawberry.enum(
    description="How a group ties. In SOURCE_NATIVE only equal values do. In STRICT_EXACT so do "
    "values whose 95% intervals all overlap."
)
class ComparisonProfile(Enum):
    SOURCE_NATIVE = "source_native"
    STRICT_EXACT = "strict_exact"


@strawberry.type(description="The least and the greatest size of one axis.")
class AxisRange:
    name: str = described("Such as `batch_size`.")
    low: SafeInt = described("The least.")
    high: SafeInt = described("The greatest. Of a single case, it is `low`.")


@strawberry.type(description="How far a group's #1 is ahead of its nearest rival.")
class Lead:
    over: LazyRun = described("The rival's best run.")
    times: float = described("How many times better #1 is. In a tie it may be 1, or just under.")


@strawberry.type(
    description="The runs of one workload, protocol, environment and metric. Only these are "
    "ranked against each other. One with no ranked run is left out of lists and search."
)
class ComparisonGroup(Node):
    noun = groups.NOUN
    document: strawberry.Private[catalog_groups.Group]
    comparison_key: Digest | None = described("KernelIndex's key. Null while `workload` is.")
    profile: ComparisonProfile = described("How its runs tie.")
    ranked_count: int = described("How many of its runs have a rank.")
    contested: bool = described(
        "Whether more than one project ranks in it. A kernel without a project counts as its own."
    )

    @classmethod
    def of(cls, document: catalog_groups.Group) -> Self:
        profiles = ComparisonProfile
        return cls(
            document=document,
            id=strawberry.ID(document.id),
            comparison_key=Digest(document.comparison_key) if document.comparison_key else None,
            profile=profiles.SOURCE_NATIVE if document.native else profiles.STRICT_EXACT,
            ranked_count=document.ranked_count,
            contested=document.contested,
        )

    @strawberry.field(
        description="Its operation, workload and GPU, in words.", metadata=cost(2 * LOOKUP)
    )
    async def title(self, info: Info) -> str:
        return await groups.title(info.context, self.document)

    @strawberry.field(
        description="Like `title`, with the benchmark's name as its file writes it.",
        metadata=cost(2 * LOOKUP),
    )
    async def case_name(
        self, info: Info, brief: Annotated[bool, about('Leaves out "single case".')] = True
    ) -> str:
        return await groups.case_name(info.context, self.document, brief=brief)

    @strawberry.field(
        description="What sets it apart from other groups with its `title` and its harness: up to "
        "three fields, each with its value here. Empty where there is no such group.",
        metadata=cost(2 * COPY, items=1),
    )
    async def distinctions(self, info: Info) -> list[KeyValue]:
        return key_values(await lookalikes.distinctions(info.context, self.document))

    @strawberry.field(description="What its runs measured. Null where they measured nothing.")
    def metric(self) -> str | None:
        return self.document.metric

    @strawberry.field(description="The statistic that it ranks by. Null where `metric` is.")
    def statistic(self) -> str | None:
        return self.document.statistic

    @strawberry.field(description="The unit of its values. Null where `metric` is.")
    def unit(self) -> str | None:
        return self.document.unit

    @strawberry.field(description="Which way is better. Null where `metric` is.")
    def direction(self) -> Direction | None:
        return self.document.direction if self.document.unit else None

    @strawberry.field(description="The version of the ranking rules.")
    def ranking_policy(self) -> str:
        return POLICY

    @strawberry.field(
        description="What its runs were measured on. Null until that is imported.",
        metadata=cost(LOOKUP),
    )
    async def workload(self, info: Info) -> LazyWorkload | None:
        return await graph_workloads.Workload.find(info, self.document.workload)

    @strawberry.field(description="How its runs were measured.", metadata=cost(LOOKUP))
    async def protocol(self, info: Info) -> Protocol:
        return await Protocol.require(info, self.document.protocol)

    @strawberry.field(description="Where its runs were measured.", metadata=cost(LOOKUP))
    async def environment(self, info: Info) -> Environment:
        return await Environment.require(info, self.document.environment)

    @strawberry.field(description="Its #1: the first run of rank 1.", metadata=cost(LOOKUP))
    async def leader(self, info: Info) -> LazyRun | None:
        return graph_runs.Run.maybe(await ranks.leader_of(info.context, self.document))

    @strawberry.field(
        description="How far its #1 is ahead of the best run of another project. Where no other "
        f"ranks, the rival is any other kernel among the first {leads.MOST_READ} runs.",
        metadata=cost(AGGREGATE),
    )
    async def lead(self, info: Info) -> Lead | None:
        found = await leads.of(info.context, self.document)
        return Lead(over=graph_runs.Run.of(found.over), times=found.times) if found else None

    @strawberry.field(
        description="A project's best ranked run here. Null where it has none.",
        metadata=cost(AGGREGATE),
    )
    async def best_run_of(
        self, info: Info, project: Annotated[str, about("Its slug.")]
    ) -> LazyRun | None:
        return graph_runs.Run.maybe(
            await ranks.best_of_project(info.context, self.document, project)
        )

    @strawberry.field(
        description=f"The sizes that its workload's cases have, on up to {_MOST_AXES} axes.",
        metadata=cost(items=3),
    )
    def axis_ranges(self) -> list[AxisRange]:
        axes = islice(self.document.axes.items(), _MOST_AXES)
        return [
            AxisRange(name=cut(name), low=SafeInt(sizes[0]), high=SafeInt(sizes[-1]))
            for name, sizes in axes
        ]

    @strawberry.field(description="The sources of its ranked runs.", metadata=cost(LOOKUP, items=2))
    async def sources(self, info: Info) -> list[Source]:
        slugs = [slug for slug, _ in self.document.ranked_by_source[:LARGEST_PAGE]]
        return [Source.of(await sources.with_slug(info.context, slug)) for slug in slugs]

    @strawberry.field(
        description="Up to 100 licences that its ranked runs have.",
        metadata=cost(AGGREGATE, items=5),
    )
    async def licenses(self, info: Info) -> list[str]:
        return list(map(cut, await ranks.licenses(info.context, self.document)))

    @strawberry.field(description="Its ranked runs, best first.", metadata=cost(QUERY))
    async def leaderboard(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
        around: Annotated[
            strawberry.ID | None, about("A run for the page's middle, if it has a rank.")
        ] = None,
    ) -> LeaderboardConnection:
        paging = Paging(first, after, last, before)
        page = await ranks.leaderboard(info.context, self.document, paging, around)
        return LeaderboardConnection(page=page)

    @strawberry.field(
        description="The runs that pass a filter, ranked again among themselves.",
        metadata=cost(AGGREGATE),
    )
    async def standings(
        self,
        info: Info,
        by: Annotated[StandingsFilterInput, about("Which runs count.")],
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> LeaderboardConnection:
        paging = Paging(first, after, last, before)
        page = await ranks.standings_by(info.context, self.document, by.as_filter(), paging)
        return LeaderboardConnection(page=page)

    @strawberry.field(
        description="Its ranked runs that go by a name, best value first. A check against a name "
        "takes its baseline from these.",
        metadata=cost(AGGREGATE, counting=AGGREGATE),
    )
    async def runs_by(
        self,
        info: Info,
        name: Annotated[
            str | None,
            about("An implementation's name or digest, or a project's slug. Null is any."),
        ] = None,
        project: Annotated[
            str | None, about("If it has an implementation of that name, only that one counts.")
        ] = None,
        zeros: Annotated[
            bool, about("Instead of ranked runs, those with a result of 0, which have no rank.")
        ] = False,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyRun]:
        paging = Paging(first, after, last, before)
        page = await runs_by.page(info.context, self.document, name, project, paging, zeros=zeros)
        return Connection(page=page, wrap=graph_runs.Run.of)

    @strawberry.field(
        description="Each run that beat all before it, oldest first. "
        "With `by`, it has the newest 1,000 at most.",
        metadata=cost(QUERY, counting=QUERY, filtered=AGGREGATE),
    )
    async def records(
        self,
        info: Info,
        by: Among = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Record]:
        paging = Paging(first, after, last, before)
        page = await records.of_group(info.context, self.document, standings_filter(by), paging)
        return Connection(page=page, wrap=Record.of)

    @strawberry.field(
        description="Where a result would rank. Nothing is stored.",
        metadata=cost(2 * QUERY, filtered=AGGREGATE),
    )
    async def placement(
        self,
        info: Info,
        value: Annotated[str, about('A number and its unit: "13.5 us".')],
        by: Among = None,
    ) -> Placement | None:
        found = await ranks.placement(info.context, self.document, value, standings_filter(by))
        if found is None:
            return None
        return Placement(
            rank=found.rank,
            times_behind_leader=found.times_behind_leader,
            next_to_beat=graph_runs.Run.maybe(found.next_to_beat),
        )

    @strawberry.field(
        description="A histogram of its ranked values on a log scale, best first.",
        metadata=cost(2 * QUERY, items=FromPage.SIZE, filtered=AGGREGATE),
    )
    async def spread(
        self,
        info: Info,
        bins: Annotated[int, about("From 1 to 100. Empty ones are left out.")] = 25,
        by: Among = None,
    ) -> list[Band]:
        bands = await ranks.spread(info.context, self.document, bins, standings_filter(by))
        return [
            Band(low=low, high=high, count=count, best=graph_runs.Run.of(best))
            for low, high, count, best in bands
        ]

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return groups.url(info.context, self.document)
