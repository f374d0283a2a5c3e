"""The root of every read."""

from typing import Annotated, Any, TypeAlias

import strawberry

from catalog.access import Scope
from catalog.community import ReportState
from graph.attestations import Attestation, Report
from graph.comparisons import Comparison, ImplementationComparison
from graph.connections import DEFAULT_PAGE, After, Connection, First
from graph.groups import ComparisonGroup, Record
from graph.manifests import PROJECT_PREFIX, Environment, Implementation, Project, Protocol
from graph.operations import Operation, Workload
from graph.runs import Run
from graph.scalars import Info, about, described
from graph.search import GpuCoverage, SearchResult
from graph.values import Node, RunFilterInput, Source, run_filter
from resolvers import attestations, comparing, ranks, reports, runs, search, subscriptions

ByDigest: TypeAlias = Annotated[strawberry.ID, about("Its digest.")]
Filter: TypeAlias = Annotated[RunFilterInput | None, about("Which runs count.")]


@strawberry.type(description="The holder of a token.")
class Viewer:
    name: str = described("The name that their attestations carry.")
    scopes: list[Scope] = described("What they may do.")


async def _project(info: Info, slug: str) -> Project | None:
    library = info.context.library
    if known := await library.projects.load(slug):
        return Project.named(slug, known.name)
    # An implementation may name a project whose manifest never came.
    return Project.named(slug, slug) if await library.entered["project"].load(slug) else None


async def _node(info: Info, id: str) -> Node | None:
    if id.startswith(PROJECT_PREFIX):
        return await _project(info, id.removeprefix(PROJECT_PREFIX))
    if id.startswith("attestation:"):
        attestation = await attestations.visible(info.context, id)
        return Attestation.of(attestation) if attestation else None
    if id.startswith("report:"):
        report = await reports.visible(info.context, id)
        return Report.of(report) if report else None
    library = info.context.library
    kinds: list[tuple[Any, Any]] = [
        (library.runs, Run),
        (library.groups, ComparisonGroup),
        (library.implementations, Implementation),
        (library.workloads, Workload),
        (library.operations, Operation),
        (library.protocols, Protocol),
        (library.environments, Environment),
    ]
    for loader, kind in kinds:
        if record := await loader.load(id):
            node: Node = kind.of(record)
            return node
    return None


@strawberry.type(description="Reads. None but `reports` needs a token, and an unknown id is null.")
class Query:
    @strawberry.field(description="Any node.")
    async def node(self, info: Info, id: Annotated[strawberry.ID, about("Its id.")]) -> Node | None:
        return await _node(info, id)

    @strawberry.field(description="One run.")
    async def run(
        self,
        info: Info,
        id: Annotated[
            strawberry.ID,
            about("A digest, a unique prefix of 12 or more hex digits, or a KernelIndex UUID."),
        ],
    ) -> Run | None:
        return Run.maybe(await runs.named(info.context, id))

    @strawberry.field(description="Runs, newest observation first.")
    async def runs(
        self, info: Info, filter: Filter = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[Run]:
        page = await runs.newest(info.context, run_filter(filter), first, after)
        return Connection(page=page, wrap=Run.of)

    @strawberry.field(description="One comparison group.")
    async def comparison_group(
        self, info: Info, id: Annotated[strawberry.ID, about("Its id or its comparison key.")]
    ) -> ComparisonGroup | None:
        record = await runs.group_named(info.context, id)
        return ComparisonGroup.of(record) if record else None

    @strawberry.field(description="Runs side by side, even across groups. Null if one is unknown.")
    async def compare(
        self,
        info: Info,
        runs: Annotated[list[strawberry.ID], about("2 to 8 runs. The first is the baseline.")],
    ) -> Comparison | None:
        found = await comparing.runs_named(info.context, list(runs))
        return Comparison.of(found) if found else None

    @strawberry.field(description="One protocol.")
    async def protocol(self, info: Info, id: ByDigest) -> Protocol | None:
        record = await info.context.library.protocols.load(runs.as_digest(id))
        return Protocol.of(record) if record else None

    @strawberry.field(description="One environment.")
    async def environment(self, info: Info, id: ByDigest) -> Environment | None:
        record = await info.context.library.environments.load(runs.as_digest(id))
        return Environment.of(record) if record else None

    @strawberry.field(description="One workload.")
    async def workload(self, info: Info, id: ByDigest) -> Workload | None:
        record = await info.context.library.workloads.load(runs.as_digest(id))
        return Workload.of(record) if record else None

    @strawberry.field(description="One implementation.")
    async def implementation(self, info: Info, id: ByDigest) -> Implementation | None:
        record = await info.context.library.implementations.load(runs.as_digest(id))
        return Implementation.of(record) if record else None

    @strawberry.field(description="One operation.")
    async def operation(
        self, info: Info, id: Annotated[strawberry.ID, about("Its digest, slug or alias.")]
    ) -> Operation | None:
        record = await runs.operation_named(info.context, id)
        return Operation.of(record) if record else None

    @strawberry.field(description="One project.")
    async def project(self, info: Info, slug: Annotated[str, about("Its slug.")]) -> Project | None:
        return await _project(info, slug)

    @strawberry.field(description="Everyone whose runs are here, by slug.")
    async def sources(self, info: Info) -> list[Source]:
        return [Source.of(each) for each in (await info.context.library.sources.get()).values()]

    @strawberry.field(description="The comparison groups that some words and filters find.")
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
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> SearchResult:
        return SearchResult(found=await search.search(info.context, query, first, after))

    @strawberry.field(description="Operations, by slug.")
    async def operations(
        self,
        info: Info,
        family: Annotated[str | None, about("Only this family.")] = None,
        tag: Annotated[str | None, about("Only those with this tag.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Connection[Operation]:
        page = await runs.operations(info.context, family, tag, first, after)
        return Connection(page=page, wrap=Operation.of)

    @strawberry.field(description="The GPUs that have runs, those with the most first.")
    async def gpus(self, info: Info) -> list[GpuCoverage]:
        return [
            GpuCoverage(product=each.product, run_count=each.runs, operation_count=each.operations)
            for each in await info.context.library.coverage.get()
        ]

    @strawberry.field(description="The records of all groups, newest observation first.")
    async def records(
        self, info: Info, filter: Filter = None, first: First = DEFAULT_PAGE, after: After = None
    ) -> Connection[Record]:
        selection = await runs.select(info.context, run_filter(filter))
        page = await ranks.records(info.context, selection, first, after, oldest_first=False)
        return Connection(page=page, wrap=Record.of)

    @strawberry.field(description="Two implementations over all their groups.")
    async def compare_implementations(
        self, info: Info, baseline: ByDigest, candidate: ByDigest
    ) -> ImplementationComparison | None:
        duel = await comparing.duel(info.context, baseline, candidate)
        return ImplementationComparison(duel=duel) if duel else None

    @strawberry.field(description="Who you are. Null without a valid token.")
    def viewer(self, info: Info) -> Viewer | None:
        viewer = info.context.viewer
        return Viewer(name=viewer.name, scopes=list(viewer.scopes)) if viewer else None

    @strawberry.field(description="Reports, newest first. Needs the scope MODERATE.")
    async def reports(
        self,
        info: Info,
        state: Annotated[ReportState | None, about("Only those in this state.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Connection[Report] | None:
        page = await reports.newest(info.context, state, first, after)
        return Connection(page=page, wrap=Report.of)

    @strawberry.field(
        description="Ask for it with your data, then subscribe after it: nothing falls between."
    )
    def event_cursor(self, info: Info) -> str:
        return subscriptions.cursor_at(info.context, info.context.position)
