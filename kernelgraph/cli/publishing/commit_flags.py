"""The flags that say which commit was measured."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, TypeAlias

import typer

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import Commit
from kernelgraph.cli.common import git
from kernelgraph.cli.common.flags import parsed
from kernelgraph.cli.common.output import warn
from kernelgraph.sources.reading import Hints

_LONGEST_ADDRESS = 2000


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel="The commit that was measured")


Revision: TypeAlias = Annotated[
    str | None, _flag("--commit", "Its hash. With HEAD, git gives this and the next three.")
]
Branch: TypeAlias = Annotated[str | None, _flag("--branch", "The branch whose series it joins.")]
CommittedAt: TypeAlias = Annotated[
    str | None, _flag("--committed-at", "When it was made, which is its place in a series.")
]
Repository: TypeAlias = Annotated[
    str | None, _flag("--repository", "The repository's address, for links to commits.")
]
NoAlerts: TypeAlias = Annotated[
    bool, _flag("--no-alerts", "For filling in the past: announce no change and no leader.")
]


def with_commit(hints: Hints, flags: dict[str, Any]) -> Hints:
    """An empty value is refused here, since it is mostly a variable that CI did not set."""
    hints = replace(
        hints,
        branch=parsed("--branch", flags["branch"], commits.branch_name),
        repository=parsed("--repository", flags["repository"], _repository),
        no_alerts=flags["no_alerts"],
    )
    time = parsed("--committed-at", flags["committed_at"], parse_instant)
    if time and flags["commit"] is None:
        raise typer.BadParameter("it needs --commit", param_hint="--committed-at")
    return parsed("--commit", flags["commit"], lambda name: _at(name, time, hints)) or hints


def _repository(text: str) -> str:
    address = commits.web_address(text)
    if address is None or len(address) > _LONGEST_ADDRESS:
        raise Invalid(f"{quoted(text)} is not an address such as https://example.com/acme/kernels")
    return address


def _at(revision: str, time: datetime | None, hints: Hints) -> Hints:
    branch, repository = hints.branch, hints.repository
    if commits.SHA.fullmatch(sha := revision.strip().lower()):
        # Only the time is asked for, since the current folder must not change a digest.
        found = None if time else git.find_if_known(sha)
    else:
        found = git.find(revision.strip())
        sha, repository = found.sha, repository or git.repository()
        branch = branch or (found.branch and commits.branch_name(found.branch))
    commit = Commit(sha, (branch,) if branch else (), time, quiet=hints.no_alerts)
    if found and not time:
        commit = replace(commit, committed_at=found.committed_at, within_second=found.within_second)
    if not branch:
        warn("Warning: the commit has no branch, so its runs join no series. Pass --branch.")
    elif not commit.committed_at:
        warn(
            "Warning: git does not know the commit, so it is placed by the time of its runs. Pass "
            "--committed-at."
        )
    return replace(hints, commit=commit, branch=branch, repository=repository)
