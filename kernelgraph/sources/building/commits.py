"""A run's commit, as the flags, a bundle and an export give it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import MOST_BRANCHES, MOST_IN_A_SECOND, MOST_TAGS, Commit
from kernelgraph.catalog.publishing.questions import Question
from kernelgraph.catalog.runs.manifests import base
from kernelgraph.sources.reading import Hints
from kernelgraph.sources.refusals import Unclear
from kernelgraph.sources.rows import Instant


def _checked(name: Callable[[str], str], text: str) -> str:
    try:
        return name(text)
    except Invalid as error:
        raise ValueError(str(error)) from None


_Branch = Annotated[str, AfterValidator(lambda text: _checked(commits.branch_name, text))]
_Tag = Annotated[str, AfterValidator(lambda text: _checked(commits.tag_name, text))]


class GivenCommit(base.Model):
    sha: base.Commit
    branches: Annotated[list[_Branch], Field(max_length=MOST_BRANCHES)] = []
    tags: Annotated[list[_Tag], Field(max_length=MOST_TAGS)] = []
    committed_at: Instant | None = None
    first_measured_at: Instant | None = None
    within_second: Annotated[int, Field(ge=0, le=MOST_IN_A_SECOND)] = 0
    quiet: bool = False

    def as_commit(self) -> Commit:
        branches, tags = (tuple(dict.fromkeys(each)) for each in (self.branches, self.tags))
        return replace(Commit(**dict(self)), branches=branches, tags=tags)


def commit_json(commit: Commit) -> dict[str, Any]:
    given = {
        "sha": commit.sha,
        "branches": commit.branches,
        "tags": commit.tags,
        "committedAt": commit.committed_at and format_instant(commit.committed_at),
        "firstMeasuredAt": commit.first_measured_at and format_instant(commit.first_measured_at),
        "withinSecond": commit.within_second,
        "quiet": commit.quiet,
    }
    return {name: value for name, value in given.items() if value}


def hinted_commit(hints: Hints) -> Commit | None:
    """For a file that names no commit of its own."""
    given = {"branch": hints.branch, "repository": hints.repository, "no-alerts": hints.no_alerts}
    if hints.commit is None and (flag := next(filter(given.get, given), None)):
        question = Question("--commit", "Which commit was measured? It may be HEAD.")
        raise Unclear(question, doubt=f"names no commit, which --{flag} needs")
    return hints.commit
