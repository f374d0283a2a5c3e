"""Projects."""

from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.limits import cut
from kernelgraph.graph.access.people import Member, Suspension
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, FILES, LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import Info, Open, Regression, Revision, about, described
from kernelgraph.graph.common.lazy import (
    LazyChange,
    LazyCheck,
    LazyCommit,
    LazyImplementation,
    LazyRun,
    LazySeries,
)
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError
from kernelgraph.graph.history import changes as graph_changes
from kernelgraph.graph.history import check as graph_check
from kernelgraph.graph.history import commits as graph_commits
from kernelgraph.graph.history import series as graph_series
from kernelgraph.graph.runs import implementations as graph_implementations
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.access import members, people, projects
from kernelgraph.resolvers.access.projects import ProjectOrder
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Paging
from kernelgraph.resolvers.history import changes, commits, series
from kernelgraph.resolvers.history.changes import ChangeOrder
from kernelgraph.resolvers.history.check import between_commits
from kernelgraph.resolvers.history.series import SeriesFilter, SeriesOrder
from kernelgraph.resolvers.ranking import groups, ranks
from kernelgraph.resolvers.runs import implementations

strawberry.enum(ProjectOrder, description="Projects that are level come by slug.")
strawberry.enum(
    SeriesOrder,
    description="NEWEST_REGRESSION goes by open regressions: the newest first, and of one commit "
    "the worst. Series that have none come last.",
)
_Branch: TypeAlias = Annotated[str | None, about("Only those on this branch.")]


@strawberry.type(description="A library, a vendor or a person whose kernels are measured.")
class Project(Node):
    noun = projects.NOUN
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")

    @classmethod
    def named(cls, slug: str, name: str) -> Self:
        return cls(id=strawberry.ID(projects.NODE_PREFIX + slug), slug=slug, name=cut(name))

    @classmethod
    async def find(cls, info: Info, id: str) -> Self | None:
        slug = id.removeprefix(projects.NODE_PREFIX)
        name = await projects.name_of(info.context, slug)
        return None if name is None else cls.named(slug, name)

    @classmethod
    async def with_slug(cls, info: Info, slug: str) -> Self:
        """For a slug that a stored document has. The project's manifest may never have come."""
        known = await info.context.find(cls.noun, slug)
        return cls.named(slug, known.name if known else slug)

    @strawberry.field(description="Where its code is, as its manifest says.", metadata=cost(LOOKUP))
    async def repository(self, info: Info) -> str | None:
        known = await info.context.find(self.noun, self.slug)
        return known.shown.spec.repository if known else None

    @strawberry.field(
        description="The people who may publish for it, up to 100, in the order that they joined.",
        metadata=cost(QUERY, items=5),
    )
    async def members(self, info: Info) -> list[Member]:
        found = await members.of_project(info.context, self.slug)
        return [Member(id=strawberry.ID(each.person), name=cut(each.name)) for each in found]

    @strawberry.field(
        description="Whether a moderator has taken its runs out of every ranking.",
        metadata=cost(LOOKUP),
    )
    async def suspended(self, info: Info) -> bool:
        return await people.suspension_of(info.context, self.slug) is not None

    @strawberry.field(description="Null unless it is suspended.", metadata=cost(LOOKUP))
    async def suspension(self, info: Info) -> Suspension | None:
        return Suspension.maybe(await people.suspension_of(info.context, self.slug))

    @strawberry.field(
        description="Its runs that are neither retracted nor superseded.", metadata=cost(LOOKUP)
    )
    async def run_count(self, info: Info) -> int:
        return (await projects.total_of(info.context, self.slug)).runs

    @strawberry.field(description="The groups whose #1 is its run.", metadata=cost(LOOKUP))
    async def lead_count(self, info: Info) -> int:
        return (await projects.total_of(info.context, self.slug)).leads

    @strawberry.field(
        description="Those of its leads where another project ranks too.", metadata=cost(LOOKUP)
    )
    async def contested_lead_count(self, info: Info) -> int:
        return (await projects.total_of(info.context, self.slug)).contested_leads

    @strawberry.field(
        description="Its best ranked run in one group. Null where it has none.",
        metadata=cost(AGGREGATE),
    )
    async def best_run(
        self, info: Info, group: Annotated[strawberry.ID, about("An id or a comparison key.")]
    ) -> LazyRun | None:
        found = await groups.named(info.context, group)
        return graph_runs.Run.maybe(
            await ranks.best_of_project(info.context, found, self.slug) if found else None
        )

    @strawberry.field(
        description="Up to 100 GPUs on which it has a ranked run, by name.",
        metadata=cost(AGGREGATE, items=5),
    )
    async def gpus(
        self, info: Info, leading: Annotated[bool, about("Only where it leads a group.")] = False
    ) -> list[str]:
        found = await projects.gpus_of(info.context, self.slug, leading=leading)
        return list(map(cut, found[:LARGEST_PAGE]))

    @strawberry.field(
        description="Each revision of each of its kernels, by name.",
        metadata=cost(QUERY, counting=AGGREGATE),
    )
    async def implementations(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyImplementation]:
        paging = Paging(first, after, last, before)
        page = await implementations.of_project(info.context, self.slug, paging)
        return Connection(page=page, wrap=graph_implementations.Implementation.of)

    @strawberry.field(
        description="Its benchmarks, followed from commit to commit.",
        metadata=cost(AGGREGATE, counting=AGGREGATE),
    )
    async def series(
        self,
        info: Info,
        branch: _Branch = None,
        operation: Annotated[strawberry.ID | None, about("Its digest, slug or alias.")] = None,
        gpu: Annotated[str | None, about("Only those on this GPU.")] = None,
        environments: Annotated[list[strawberry.ID] | None, about("Up to 100 digests.")] = None,
        workloads: Annotated[list[strawberry.ID] | None, about("Up to 100 digests.")] = None,
        name: Annotated[
            str | None, about("Words that its case's or implementation's name must all hold.")
        ] = None,
        order_by: Annotated[SeriesOrder, about("How to sort them.")] = SeriesOrder.NAME,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazySeries]:
        filter = SeriesFilter(branch, operation, gpu, environments, workloads, name)
        paging = Paging(first, after, last, before)
        page = await series.of_project(info.context, self.slug, filter, order_by, paging)
        return Connection(page=page, wrap=graph_series.Series.of)

    @strawberry.field(
        description="The changes in its series.",
        metadata=cost(QUERY, counting=AGGREGATE),
    )
    async def changes(
        self,
        info: Info,
        branch: _Branch = None,
        regression: Regression = None,
        open: Open = None,
        commit: Annotated[
            str | None, about("Only the steps at this commit, named as for `commit`.")
        ] = None,
        order_by: Annotated[ChangeOrder, about("How to sort them.")] = ChangeOrder.NEWEST,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyChange]:
        paging = Paging(first, after, last, before)
        wanted = {"branch": branch, "regression": regression, "open": open}
        if commit is not None:
            wanted["sha"] = (await commits.existing(info.context, self.slug, commit, "commit")).sha
        page = await changes.page(
            info.context, order_by, paging, project=self.slug, series=None, **wanted
        )
        return Connection(page=page, wrap=graph_changes.Change.of)

    @strawberry.field(
        description="Up to 100 branches that have a series, those with the most runs first.",
        metadata=cost(AGGREGATE, items=5),
    )
    async def branches(self, info: Info) -> list[str]:
        return await series.branches(info.context, self.slug)

    @strawberry.field(
        description="The branch by whose newest commits its series rank. Null until it has one.",
        metadata=cost(LOOKUP),
    )
    async def main_branch(self, info: Info) -> str | None:
        return await commits.main_branch(info.context, self.slug)

    @strawberry.field(
        description="Its measured commits, newest first.", metadata=cost(QUERY, counting=AGGREGATE)
    )
    async def commits(
        self,
        info: Info,
        branch: _Branch = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyCommit]:
        page = await commits.page(
            info.context, self.slug, branch, Paging(first, after, last, before)
        )
        wrapped = await graph_commits.Commit.of_measured(info, page.items)
        return Connection(page=page, wrap=lambda each: wrapped[each.id])

    @strawberry.field(description="One of its measured commits.", metadata=cost(3 * QUERY))
    async def commit(self, info: Info, revision: Revision) -> LazyCommit | None:
        return await graph_commits.Commit.maybe(
            info, await commits.find(info.context, self.slug, revision)
        )

    @strawberry.field(
        description="Each case of `head` against `base`, judged by its series' noise.",
        metadata=cost(FILES),
    )
    async def compare_commits(
        self,
        info: Info,
        base: Revision,
        head: Revision,
        tolerances: Annotated[list[str] | None, about("As those of `BaselineInput`.")] = None,
        ignore: Annotated[list[str] | None, about("As that of `BaselineInput`.")] = None,
    ) -> LazyCheck:
        checked = await between_commits.compare(
            info.context, self.slug, base, head, tolerances or (), ignore or ()
        )
        return graph_check.Check.of(checked)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return info.context.url(paths.project(self.slug))

    @strawberry.field(description="The page that lists its series.")
    def history_url(self, info: Info) -> str:
        return info.context.url(paths.history(self.slug))


@strawberry.type
class ProjectQueries:
    @strawberry.field(description="One project.", metadata=cost(QUERY))
    async def project(self, info: Info, slug: Annotated[str, about("Its slug.")]) -> Project | None:
        return await Project.find(info, projects.NODE_PREFIX + slug)

    @strawberry.field(description="Every project.", metadata=cost(QUERY, counting=AGGREGATE))
    async def projects(
        self,
        info: Info,
        order_by: Annotated[ProjectOrder | None, about("MOST_LEADS, by default.")] = None,
        with_runs: Annotated[bool, about("Only those that have a run.")] = False,
        with_history: Annotated[bool, about("Only those that have a `mainBranch`.")] = False,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Project]:
        paging = Paging(first, after, last, before)
        order = order_by or ProjectOrder.MOST_LEADS
        page = await projects.page(
            info.context, order, paging, with_runs=with_runs, with_history=with_history
        )
        return Connection(page=page, wrap=lambda pair: Project.named(*pair))


@strawberry.type(description="The result of changing a project.")
class ProjectPayload:
    project: Project | None = described("As it now stands. Null where it was refused.")
    series_count: int | None = described(
        "How many series an acceptance, a benchmark's rename or a main branch concerns.",
        default=None,
    )
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))
