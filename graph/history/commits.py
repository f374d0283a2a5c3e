"""Commits."""

from datetime import datetime
from typing import Self

import strawberry

from kernelgraph.catalog.history import commits as catalog_commits
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import described


@strawberry.type(description="The git commit that a run measured.")
class Commit:
    sha: str = described("Its 40 hex digits.")
    branch: str | None = described("The first of `branches`.")
    branches: list[str] = described("Each that the run was imported for.", metadata=cost(items=2))
    committed_at: datetime | None = described("Null where the import gave no time.")
    url: str | None = described("Its page. Null where no repository is known.")

    @classmethod
    def of(cls, commit: catalog_commits.Commit, url: str | None) -> Self:
        return cls(
            sha=commit.sha,
            branch=next(iter(commit.branches), None),
            branches=list(commit.branches),
            committed_at=commit.committed_at,
            url=url,
        )
