"""Asks the git repository of the current folder about a commit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from subprocess import PIPE, Popen
from typing import Any

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import MOST_IN_A_SECOND, MOST_TAGS
from kernelgraph.catalog.history.decisions import USUAL_MAINS
from kernelgraph.catalog.publishing.uploads import as_texts, bad_flag


@dataclass(frozen=True)
class Revision:
    sha: str
    committed_at: datetime
    within_second: int
    branch: str | None


def _git(*arguments: str) -> str:
    try:
        git = Popen(["git", *arguments], stdout=PIPE, stderr=PIPE, errors="replace")
    except OSError as error:
        raise Invalid(f"git cannot be run: {error.strerror}") from None
    answer, complaint = git.communicate()
    if git.returncode:
        raise Invalid(complaint.strip().partition("\n")[0].removeprefix("fatal: "))
    return answer.strip()


def find(revision: str) -> Revision:
    try:
        sha = _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except Invalid as error:
        raise Invalid(
            f"{quoted(revision)} is not a commit's 40 hex digits, and git cannot find it: {error}"
        ) from None
    if not commits.SHA.fullmatch(sha):
        raise Invalid("the repository's hashes are not SHA-1, and a manifest holds no other kind")
    seconds = _git("rev-list", "--max-count=1", "--timestamp", sha).split()[0]
    # This counts the commit itself too.
    as_late = int(_git("rev-list", "--count", f"--max-age={seconds}", sha))
    name = _git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
    return Revision(
        sha,
        datetime.fromtimestamp(int(seconds), UTC),
        min(as_late - 1, MOST_IN_A_SECOND),
        name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else _branch_at(sha),
    )


def _branch_at(sha: str) -> str | None:
    """For a tag or a detached HEAD: the branch whose tip it is, if that leaves no doubt."""
    names = _refs_at(sha, 2, "refs/heads") | _refs_at(sha, 3, "refs/remotes/origin") - {"HEAD"}
    usual = next((name for name in USUAL_MAINS if name in names), None)
    return usual or (names.pop() if len(names) == 1 else None)


def _refs_at(sha: str, depth: int, folder: str) -> set[str]:
    named = _git("for-each-ref", f"--points-at={sha}", f"--format=%(refname:strip={depth})", folder)
    return {name for name in named.split() if len(name) <= LONGEST_NAME and name.isprintable()}


def find_if_known(revision: str) -> Revision | None:
    try:
        return find(revision)
    except Invalid:
        return None


def repository() -> str | None:
    """The web address of the remote `origin`, or else of the first remote."""
    remotes = _git("remote").split()
    if not remotes:
        return None
    chosen = "origin" if "origin" in remotes else remotes[0]
    return commits.web_address(_git("remote", "get-url", "--", chosen))


def about_commit(flags: Mapping[str, Any]) -> dict[str, object]:
    """The flags, with what git knows of `commit` and `base`. A server cannot ask it."""
    known = dict(flags)
    if address := known.get("repository"):  # CI may have put a password into it.
        known["repository"] = commits.web_address(address) or address
    for name, ask in (("commit", _commit), ("base", _base)):
        if known.get(name) is not None:
            try:
                known |= ask(known[name].strip(), known)
            except Invalid as error:
                raise bad_flag(name, str(error)) from None
    return known


def _commit(revision: str, given: Mapping[str, Any]) -> dict[str, object]:
    more: dict[str, object] = {}
    has_time = given.get("committed_at") is not None
    if commits.SHA.fullmatch(sha := revision.lower()):
        # Only the time is asked for, since the current folder must not change a digest.
        found = None if has_time else find_if_known(sha)
    else:
        found = find(revision)
        more = {"commit": found.sha, "branch": found.branch, "repository": repository()}
        more["tag"] = [
            *sorted(_refs_at(found.sha, 2, "refs/tags")),
            *as_texts(given).get("tag", ()),
        ][-MOST_TAGS:]
        more |= {
            name: given[name] for name in ("branch", "repository") if given.get(name) is not None
        }
    if found and not has_time:
        more |= {"committed_at": found.committed_at, "within_second": found.within_second}
    return more


def _base(revision: str, given: Mapping[str, Any]) -> dict[str, object]:
    """Git's time places a commit that was never measured. A stored one needs no git."""
    if not given.get("against_branch"):
        return {}  # That is refused, whatever the revision.
    is_hash = re.fullmatch(r"[0-9a-fA-F]{7,40}", revision)
    found = find_if_known(revision) if is_hash else find(revision)
    return {"base": found.sha, "base_committed_at": found.committed_at} if found else {}
