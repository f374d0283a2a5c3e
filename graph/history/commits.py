"""Commits."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.history import commits as catalog_commits
from kernelgraph.catalog.history.measured_commits import MeasuredCommit
from kernelgraph.graph.access import projects as graph_projects
from kernelgraph.graph.common.costs import LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyProject
from kernelgraph.resolvers.common.paging import LARGEST_PAGE
from kernelgraph.resolvers.history import commits


@strawberry.type(description="A git commit that was measured.")
class Commit:
    slug: strawberry.Private[str | None]
    repository: strawberry.Private[str | None]
    sha: str = described("Its 40 hex digits.")
    branch: str | None = described("The first of `branches`.")
    branches: list[str] = described(
        "Each that it was imported for. Through a run, only that run's.", metadata=cost(items=2)
    )
    committed_at: datetime | None = described("Null where the import gave no time.")
    url: str | None = described("Its page in its repository. Null where none is known.")

    @classmethod
    def of(cls, commit: catalog_commits.Commit, repository: str | None, slug: str | None) -> Self:
        return cls(
            slug=slug,
            repository=repository,
            sha=commit.sha,
            branch=next(iter(commit.branches), None),
            branches=list(commit.branches),
            committed_at=commit.committed_at,
            url=catalog_commits.url(repository, commit.sha),
        )

    @classmethod
    async def of_measured(cls, info: Info, found: Sequence[MeasuredCommit]) -> dict[str, Self]:
        """By their ids."""

        async def wrapped(each: MeasuredCommit) -> tuple[str, Self]:
            main = await commits.main_branch(info.context, each.project)
            branches = tuple(sorted(each.branches, key=lambda name: name != main))[:LARGEST_PAGE]
            commit = catalog_commits.Commit(each.sha, branches, each.committed_at)
            return each.id, cls.of(
                commit, await commits.repository(info.context, each), each.project
            )

        return dict(await asyncio.gather(*map(wrapped, found)))

    @classmethod
    async def maybe(cls, info: Info, found: MeasuredCommit | None) -> Self | None:
        return (await cls.of_measured(info, [found]))[found.id] if found else None

    async def _measured(self, info: Info) -> MeasuredCommit | None:
        return await commits.of_run(info.context, self.slug, self.sha)

    @strawberry.field(description="Up to 100 of its tags.", metadata=cost(LOOKUP, items=1))
    async def tags(self, info: Info) -> list[str]:
        found = await self._measured(info)
        return found.tags[:LARGEST_PAGE] if found else []

    @strawberry.field(description="Whose it is.", metadata=cost(LOOKUP))
    async def project(self, info: Info) -> LazyProject | None:
        return await graph_projects.Project.with_slug(info, self.slug) if self.slug else None

    @strawberry.field(
        description="Its project's runs that were imported for it, and are not withdrawn.",
        metadata=cost(LOOKUP),
    )
    async def run_count(self, info: Info) -> int:
        found = await self._measured(info)
        return found.run_count if found else 0

    @strawberry.field(
        description="The measured commit before it on its branch, or else on the main branch.",
        metadata=cost(2 * QUERY),
    )
    async def previous(self, info: Info) -> Self | None:
        found = await self._measured(info)
        return await self.maybe(info, found and await commits.previous(info.context, found))

    @strawberry.field(description="Its page here. Null where it has no run.", metadata=cost(LOOKUP))
    async def page_url(self, info: Info) -> str | None:
        found = await self._measured(info)
        return info.context.url(paths.commit(found.project, found.sha)) if found else None

    @strawberry.field(description="Its repository's page of the changes since another commit.")
    def diff_url(self, since: Annotated[str, about("That commit's 40 hex digits.")]) -> str | None:
        is_hash = catalog_commits.SHA.fullmatch(since)
        return catalog_commits.diff_url(self.repository, since, self.sha) if is_hash else None


@strawberry.type
class CommitQueries:
    @strawberry.field(
        description="Up to 100 commits of any project whose hashes begin so, newest first.",
        metadata=cost(QUERY, items=2),
    )
    async def commits_with_hash(
        self,
        info: Info,
        digits: Annotated[str, about("7 to 40 hex digits. Other text finds none.")],
    ) -> list[Commit]:
        found = await commits.with_hash(info.context, None, digits)
        return list((await Commit.of_measured(info, found)).values())
