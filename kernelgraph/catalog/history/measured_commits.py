"""A commit of a project, as the sum of its runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Self

from kernelgraph.catalog.history.commits import MOST_BRANCHES, Commit, time_at, within_second_at
from kernelgraph.catalog.runs.runs import Run

# Each name has the number of runs that give it, so that it goes when the last is withdrawn.
_Counts = tuple[tuple[str, int], ...]


def commit_id(project: str, sha: str) -> str:
    return f"{project}:{sha}"


def commit_id_of(run: Run) -> str | None:
    """None where the run counts for no commit."""
    counts = run.project and run.commit and not run.withdrawn
    return commit_id(run.project or "", run.sha or "") if counts else None


@dataclass(frozen=True, kw_only=True)
class MeasuredCommit:
    id: str
    project: str
    sha: str
    position: str
    # Without a time of its own, each of its runs stands where it was measured.
    latest_position: str
    committed_at: datetime | None = None
    implementation: str  # one that has its repository's address
    run_count: int = 0  # neither retracted nor superseded
    branch_counts: _Counts = ()
    tag_counts: _Counts = ()

    @classmethod
    def begun_by(cls, run: Run) -> Self:
        assert run.project and run.sha and run.position
        return cls(
            id=commit_id(run.project, run.sha),
            project=run.project,
            sha=run.sha,
            position=run.position,
            latest_position=run.position,
            implementation=run.implementation,
        )

    @property
    def branches(self) -> list[str]:
        return [name for name, _ in self.branch_counts]

    @property
    def tags(self) -> list[str]:
        return [name for name, _ in self.tag_counts]

    def is_changed_by(self, given: Commit) -> bool:
        """Whether that moves it in time, or puts it on its first branch."""
        moves = given.committed_at not in (None, self.committed_at)
        return moves or bool(given.branches and not self.branches)

    def completing(self, commit: Commit) -> Commit:
        """A rerun often names no branch or time, and must not pass for today's code."""
        commit = replace(commit, branches=commit.branches or tuple(self.branches[:MOST_BRANCHES]))
        if commit.committed_at:
            return commit
        return replace(
            commit,
            committed_at=self.committed_at,
            first_measured_at=None if self.committed_at else time_at(self.position),
            within_second=within_second_at(self.position),
        )

    def counting(self, runs: Sequence[Run], instead_of: Sequence[Run] = ()) -> Self:
        """The time that was given last places it. Without one, its first measurement does."""
        new, old = ([run.commit for run in each if run.commit] for each in (runs, instead_of))
        counted = replace(
            self,
            run_count=self.run_count + len(new) - len(old),
            branch_counts=_plus(
                self.branch_counts, (c.branches for c in new), (c.branches for c in old)
            ),
            tag_counts=_plus(self.tag_counts, (c.tags for c in new), (c.tags for c in old)),
        )
        own = [] if old and len(old) == self.run_count else [self.position, self.latest_position]
        positions = [*own, *(run.position for run in runs if run.position)] or [self.position]
        counted = replace(counted, latest_position=max(positions))
        for run in runs:
            if run.position and run.commit and (time := run.commit.committed_at):
                return replace(counted, position=run.position, committed_at=time)
        return counted if self.committed_at else replace(counted, position=min(positions))


def _plus(counts: _Counts, new: Iterable[Iterable[str]], old: Iterable[Iterable[str]]) -> _Counts:
    total = Counter(dict(counts)) + Counter(chain(*new)) - Counter(chain(*old))
    return tuple(sorted(total.items()))
