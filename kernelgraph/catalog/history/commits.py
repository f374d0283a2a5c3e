"""A git commit, as a run stores it.

The commit's hash and repository are part of the implementation's manifest. Its branches, tags and
time are kept beside the run, because they can be learnt later and must not change a digest.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self
from urllib.parse import urlsplit

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME
from kernelgraph.catalog.common.times import START_OF_TIME

MOST_BRANCHES = MOST_TAGS = 20
MOST_IN_A_SECOND = 0xFFFF
SHA = re.compile(r"[0-9a-f]{40}")
SHA_PREFIX = re.compile(r"[0-9a-f]{7,40}")
_SCP_ADDRESS = re.compile(r"(?:[^@/:\s]+@)?([^@/:\s\\]{2,}):(?!//)/?(\S+)")
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Commit:
    sha: str
    branches: tuple[str, ...] = ()
    committed_at: datetime | None = None
    # Git's times are whole seconds, so this counts the ancestors that have the same one.
    within_second: int = 0
    quiet: bool = False  # The run came as part of a history, so it causes no alert.
    tags: tuple[str, ...] = ()
    first_measured_at: datetime | None = None  # for a later run of one that has no time

    def position(self, observed_at: datetime) -> str:
        """Sorts commits from the oldest. One that has no time stands where it was measured."""
        at = self.committed_at or self.first_measured_at or observed_at
        since = (at - START_OF_TIME) // _MILLISECOND
        return f"{since:013x}{self.within_second:04x}{self.sha}"

    def merged_with(self, offered: "Commit") -> Self:
        """It gains branches and tags. A time that is given again replaces the stored one."""
        branches = tuple(dict.fromkeys((*self.branches, *offered.branches)))
        tags = tuple(dict.fromkeys((*self.tags, *offered.tags)))[-MOST_TAGS:]
        merged = replace(self, branches=branches, tags=tags)
        if branches != self.branches:
            merged = replace(merged, quiet=offered.quiet)
        if offered.committed_at in (None, self.committed_at):
            return replace(merged, within_second=self.within_second or offered.within_second)
        return replace(
            merged, committed_at=offered.committed_at, within_second=offered.within_second
        )


def sha_at(position: str) -> str:
    return position[17:]


def within_second_at(position: str) -> int:
    return int(position[13:17], 16)


def time_at(position: str) -> datetime:
    return START_OF_TIME + int(position[:13], 16) * _MILLISECOND


def just_before(position: str) -> str:
    """It follows the position of every earlier commit."""
    return position[:-1]


def earlier(position: str, by: timedelta) -> str:
    return f"{max(int(position[:13], 16) - by // _MILLISECOND, 0):013x}"


def last_position_at(moment: datetime) -> str:
    """No commit that was made by then has a later position."""
    return Commit("f" * 40, within_second=MOST_IN_A_SECOND).position(moment)


def branch_name(text: str) -> str:
    return _ref_name(text, "refs/heads/", "branch")


def tag_name(text: str) -> str:
    return _ref_name(text, "refs/tags/", "tag")


def _ref_name(text: str, folder: str, kind: str) -> str:
    name = text.strip().removeprefix(folder)
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()) or " " in name:
        raise Invalid(
            f"{quoted(text)} is not a {kind}: write 1 to {LONGEST_NAME} characters, with no space"
        )
    return name


def web_address(remote: str) -> str | None:
    """The page of a git remote, without the name and password that a CI runner puts into it.

    A remote that is a folder has none.
    """
    if match := _SCP_ADDRESS.fullmatch(remote := remote.strip()):
        remote = f"ssh://{match[1]}/{match[2]}"
    try:
        parts = urlsplit(remote)
    except ValueError:
        return None
    path = parts.path.rstrip("/").removesuffix(".git")
    if parts.hostname and parts.scheme in ("http", "https"):
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    if parts.hostname and parts.scheme in ("ssh", "git", "git+ssh"):
        return f"https://{parts.hostname}{path}"
    return None


def url(repository: str | None, sha: str) -> str | None:
    """GitHub, GitLab and Gitea all answer at this path."""
    page = repository and web_address(repository)
    return f"{page}/commit/{sha}" if page else None


def diff_url(repository: str | None, base: str, head: str) -> str | None:
    """Those three all answer at this path too."""
    page = repository and web_address(repository)
    return f"{page}/compare/{base}...{head}" if page else None
