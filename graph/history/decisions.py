"""What a project's owner settles about its history."""

from collections.abc import Awaitable
from typing import Annotated, TypeAlias

import strawberry

from kernelgraph.graph.access.projects import Project, ProjectPayload
from kernelgraph.graph.common.costs import SCAN, cost
from kernelgraph.graph.common.fields import Info, Reason, Revision, about
from kernelgraph.graph.common.payloads import attempt
from kernelgraph.resolvers.history import decisions

_Slug: TypeAlias = Annotated[str, about("The project's slug.")]
_WHO = " For moderators and the project's owner."
_COST = cost(50 * SCAN)


async def _payload(info: Info, slug: str, work: Awaitable[int]) -> ProjectPayload:
    count, errors = await attempt(info, work)
    project = None if errors else await Project.with_slug(info, slug)
    return ProjectPayload(project=project, series_count=count, user_errors=errors)


@strawberry.type
class HistoryMutations:
    @strawberry.mutation(
        description="Makes what a commit measured the new level of the project's series, and "
        "closes the regressions that led to it." + _WHO,
        metadata=_COST,
    )
    async def level_accept(
        self,
        info: Info,
        project: _Slug,
        commit: Revision,
        reason: Reason,
        cases: Annotated[
            str | None, about("Only those whose name fits this pattern, or a series' id.")
        ] = None,
    ) -> ProjectPayload:
        work = decisions.accept(info.context, project, commit, cases, reason)
        return await _payload(info, project, work)

    @strawberry.mutation(
        description="Joins the series of two names of a benchmark or an implementation, before or "
        "after the new one is recorded." + _WHO,
        metadata=_COST,
    )
    async def benchmark_rename(
        self,
        info: Info,
        project: _Slug,
        old: Annotated[str, strawberry.argument(name="from", description="The old name.")],
        to: Annotated[str, about("The new name. The old one again takes a rename back.")],
    ) -> ProjectPayload:
        return await _payload(info, project, decisions.rename(info.context, project, old, to))

    @strawberry.mutation(
        description="Chooses the branch by whose newest commits the project ranks." + _WHO,
        metadata=_COST,
    )
    async def project_set_main_branch(
        self, info: Info, slug: _Slug, branch: Annotated[str, about("One that has a series.")]
    ) -> ProjectPayload:
        return await _payload(info, slug, decisions.set_main_branch(info.context, slug, branch))
