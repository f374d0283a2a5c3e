"""Series."""

from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history import series as catalog_series
from kernelgraph.graph.access import projects as graph_projects
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, Open, Regression, about, described
from kernelgraph.graph.common.lazy import LazyChange, LazyGroup, LazyProject, LazyRun, LazySeries
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.values import KeyValue, key_values
from kernelgraph.graph.history import changes as graph_changes
from kernelgraph.graph.ranking import groups as graph_groups
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.history import changes, conditions, series
from kernelgraph.resolvers.history import commits as measured_commits
from kernelgraph.resolvers.history.changes import ChangeOrder

_NOISE = "The usual spread of one commit's value, as a share. Null with fewer than 8 commits."


@strawberry.type(description="Where a series stood lately. The gate holds new results against it.")
class Level:
    document: strawberry.Private[series.Level]
    value: float = described(
        "The median of the last 5 commits, from any that was accepted on, in the group's unit."
    )
    noise: float | None = described(_NOISE)
    commits: int = described("How many commits the noise is taken from: 30 at most.")
    position: str = described("Of two levels of a project, the later commit has the greater.")

    @classmethod
    def of(cls, document: series.Level) -> Self:
        return cls(
            document=document,
            value=document.value,
            noise=document.noise,
            commits=len(document.recent),
            position=document.recent[-1].position,
        )

    @strawberry.field(description="The recent run nearest to `value`.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.typical.run)

    @strawberry.field(description="A run of its newest commit.", metadata=cost(LOOKUP))
    async def newest_run(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.recent[-1].run)

    @strawberry.field(description="Those commits' values, oldest first.", metadata=cost(items=30))
    def values(self) -> list[float]:
        return [point.value for point in self.document.recent]

    @strawberry.field(
        description="Whether `value` is under 100 ns, and only its whole nanoseconds are known."
    )
    def coarse(self) -> bool:
        return self.document.typical.coarse


@strawberry.type(description="The commits of a plot that lie between two changes, or in a drift.")
class Stretch:
    document: strawberry.Private[changes.Stretch]
    start: int = described("The index of its first commit.")
    end: int = described("The index after its last commit.")
    value: float = described("The median of its values.")
    noise: float | None = described(_NOISE)

    @classmethod
    def of(cls, document: changes.Stretch) -> Self:
        start, end = document.start, document.end
        return cls(
            document=document, start=start, end=end, value=document.value, noise=document.noise
        )

    @strawberry.field(description="The step that it begins with, or the drift that it is.")
    def change(self) -> LazyChange | None:
        return graph_changes.Change.of(self.document.change) if self.document.change else None


@strawberry.type(description="A commit from which a series has other software, or another name.")
class Transition:
    start: int = described("The commit's index in its plot.")
    summary: str = described("What changed, such as `CUDA 12.8 → 13.0`.")


@strawberry.type(description="A series as columns, with an entry for each commit, oldest first.")
class SeriesPlot:
    of: strawberry.Private[catalog_series.Series]
    points: strawberry.Private[list[catalog_series.Point]]

    @strawberry.field(description="The commits' hashes.", metadata=cost(COPY, items=100))
    def shas(self) -> list[str]:
        return [point.sha for point in self.points]

    @strawberry.field(
        description="When each was committed, or else measured.", metadata=cost(COPY, items=100)
    )
    def times(self) -> list[datetime]:
        return [commits.time_at(point.position) for point in self.points]

    @strawberry.field(
        description="The median of each one's runs, in the group's unit.",
        metadata=cost(COPY, items=100),
    )
    def values(self) -> list[float]:
        return [point.value for point in self.points]

    @strawberry.field(
        description="The id of each one's run that is nearest to its value.",
        metadata=cost(COPY, items=100),
    )
    def run_ids(self) -> list[strawberry.ID]:
        return [strawberry.ID(point.run) for point in self.points]

    @strawberry.field(description="Its levels, oldest first.", metadata=cost(QUERY, items=5))
    async def stretches(self, info: Info) -> list[Stretch]:
        found = await changes.stretches(info.context, self.of, self.points)
        return list(map(Stretch.of, found))

    @strawberry.field(
        description="Its upgrades and renames, oldest first. It has the newest 100 at most.",
        metadata=cost(QUERY, items=2),
    )
    async def transitions(self, info: Info) -> list[Transition]:
        found = await conditions.transitions(info.context, self.of, self.points)
        return [Transition(start=start, summary=summary) for start, summary in found]


@strawberry.type(description="One implementation of one project, on one branch, on one benchmark.")
class Series(Node):
    noun = series.NOUN
    document: strawberry.Private[catalog_series.Series]
    implementation_name: str = described("The name that its code has at its newest commit.")
    branch: str = described("The git branch.")

    @classmethod
    def of(cls, document: catalog_series.Series) -> Self:
        id = strawberry.ID(document.id)
        return cls(
            document=document, id=id, implementation_name=document.name, branch=document.branch
        )

    @classmethod
    async def find(cls, info: Info, id: str) -> Self | None:
        return cls.maybe(await series.named(info.context, id))

    @strawberry.field(description="Whose it is.", metadata=cost(LOOKUP))
    async def project(self, info: Info) -> LazyProject:
        return await graph_projects.Project.with_slug(info, self.document.project)

    @strawberry.field(description="The group of its newest commit.", metadata=cost(LOOKUP))
    async def group(self, info: Info) -> LazyGroup:
        return await graph_groups.ComparisonGroup.require(info, self.document.group)

    @strawberry.field(
        description="What tells it from other series of its benchmark, branch and GPU, such as the "
        "harness or a toolkit.",
        metadata=cost(QUERY, items=1),
    )
    async def distinctions(self, info: Info) -> list[KeyValue]:
        return key_values(await conditions.distinctions(info.context, self.document))

    @strawberry.field(
        description="How many commits its branch has had since its newest, up to 1,000.",
        metadata=cost(QUERY),
    )
    async def commits_behind(self, info: Info) -> int:
        return await measured_commits.count_later(info.context, self.document)

    @strawberry.field(description="Its runs, newest commit first.", metadata=cost(QUERY))
    async def runs(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyRun]:
        paging = Paging(first, after, last, before)
        page = await series.runs_of(info.context, self.document, paging)
        return Connection(page=page, wrap=graph_runs.Run.of)

    @strawberry.field(description=_NOISE, metadata=cost(QUERY))
    async def noise(self, info: Info) -> float | None:
        level = await series.level(info.context, self.document)
        return level.noise if level else None

    @strawberry.field(
        description="Its recent level. Null where it has no commit by then.",
        metadata=cost(2 * QUERY),
    )
    async def level(
        self,
        info: Info,
        base: Annotated[str | None, about("Only up to this commit: 7 to 40 hex digits.")] = None,
        base_committed_at: Annotated[
            datetime | None, about("It places a `base` that was never measured.")
        ] = None,
    ) -> Level | None:
        found = await series.level(info.context, self.document, base, base_committed_at)
        return Level.of(found) if found else None

    @strawberry.field(description="Its newest commits, for drawing.", metadata=cost(AGGREGATE))
    async def plot(
        self, info: Info, commits: Annotated[int, about("How many, from 1 to 100.")] = 100
    ) -> SeriesPlot:
        return SeriesPlot(
            of=self.document, points=await series.plotted(info.context, self.document, commits)
        )

    @strawberry.field(
        description="Like `plot`, with all of its commits, up to 20,000.", metadata=cost(20 * SCAN)
    )
    async def whole_plot(self, info: Info) -> SeriesPlot:
        return SeriesPlot(
            of=self.document, points=await series.plotted(info.context, self.document, None)
        )

    @strawberry.field(
        description="Its lasting changes of level, newest first.",
        metadata=cost(QUERY, counting=QUERY),
    )
    async def changes(
        self,
        info: Info,
        regression: Regression = None,
        open: Open = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyChange]:
        paging = Paging(first, after, last, before)
        page = await changes.page(
            info.context,
            ChangeOrder.NEWEST,
            paging,
            series=self.id,
            regression=regression,
            open=open,
        )
        return Connection(page=page, wrap=graph_changes.Change.of)

    @strawberry.field(
        description="The same benchmark and branch under other environments and protocols.",
        metadata=cost(AGGREGATE),
    )
    async def elsewhere(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazySeries]:
        paging = Paging(first, after, last, before)
        page = await conditions.elsewhere(info.context, self.document, paging)
        return Connection(page=page, wrap=Series.of)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return series.url(info.context, self.document)


@strawberry.type
class SeriesQueries:
    @strawberry.field(description="One series.", metadata=cost(QUERY))
    async def series(
        self, info: Info, id: Annotated[strawberry.ID, about("Its id.")]
    ) -> Series | None:
        return await Series.find(info, id)
