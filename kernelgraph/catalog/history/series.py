"""A series: one implementation of one project, on one branch, on one benchmark."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history import commits

PREFIX = "series:"
_MOST_LATER_GROUPS = 20


@dataclass(frozen=True)
class Stale:
    """What has happened to a series' runs since it was last searched for changes."""

    position: str  # of the oldest commit that gained or lost a run
    since: datetime
    latest: datetime
    # The oldest of those commits that is not quiet. A change is news if it takes these to find it.
    news_from: str | None = None


@dataclass(frozen=True, kw_only=True)
class Series:
    id: str
    project: str
    name: str  # the implementation's
    branch: str
    group: str  # the one in which it began
    later_groups: tuple[str, ...] = ()  # the newest of those in which it went on
    workload: str
    environment: str
    gpu: str
    operation: str | None = None
    label: str  # Lists are sorted by this.
    run_count: int = 0
    version: int = 0  # raised by every write to its runs
    stale: Stale | None = None
    searched: int = 0  # the version that its stored changes were found in
    regressed_at: str | None = None  # the position of its newest regression

    def later_groups_with(self, group: str) -> tuple[str, ...]:
        is_known = group == self.group or group in self.later_groups
        return self.later_groups if is_known else (*self.later_groups, group)[-_MOST_LATER_GROUPS:]


@lru_cache(256)
def name_key(project: str, name: str) -> str:
    """Code that is named after its project stays one series, however `--project` is spelt."""
    return project if slugify(name) == slugify(project) else name.casefold()


def series_id(project: str, name: str, branch: str, group: str) -> str:
    digest = digests.digest_of_text("\0".join((project, branch, group, name_key(project, name))))
    return PREFIX + digest.removeprefix(digests.PREFIX)[:32]


class Point(NamedTuple):
    """A run of a series, or a commit: that has its runs' median, and the run nearest to it."""

    position: str
    run: str
    score: float  # with the fractions of a nanosecond, where those are known
    coarse: bool = False  # See `Measurement.is_coarse`.

    @property
    def sha(self) -> str:
        return commits.sha_at(self.position)

    @property
    def value(self) -> float:
        return abs(self.score)


def index_at(points: Sequence[Point], position: str) -> int:
    """The index of the first point that is not older than a position."""
    return bisect_left(points, position, key=attrgetter("position"))


def points_of(measured: Iterable[Point]) -> list[Point]:
    """Oldest first. A commit whose runs give it several times stands at the earliest."""
    by_commit: dict[str, list[Point]] = {}
    for each in sorted(measured):
        by_commit.setdefault(each.sha, []).append(each)
    return [_point(runs) if runs[1:] else runs[0] for runs in by_commit.values()]


def _point(runs: list[Point]) -> Point:
    middle = median(each.score for each in runs)
    nearest = min(runs, key=lambda each: abs(each.score - middle))
    return Point(runs[0].position, nearest.run, middle, nearest.coarse)
