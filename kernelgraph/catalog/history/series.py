"""A series: one implementation of one project, on one branch, on one benchmark."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from statistics import median
from typing import TYPE_CHECKING, NamedTuple, Self

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.decisions import MainBranch

if TYPE_CHECKING:
    from kernelgraph.catalog.history.legs import Leg

PREFIX = "series:"
_MOST_ACCEPTED = 20


@dataclass(frozen=True)
class Stale:
    """What has happened to a series' runs since it was last searched for changes."""

    position: str  # of the oldest commit that gained or lost a run
    since: datetime
    latest: datetime
    # The oldest of those commits that is not quiet. A change is news if it takes these to find it.
    news_from: str | None = None


@dataclass(frozen=True)
class Accepted:
    sha: str
    acceptance: str


@dataclass(frozen=True, kw_only=True)
class Described:
    """What a leg measures. A series has these of the leg with its newest commit."""

    id: str
    project: str
    name: str  # the implementation's
    branch: str
    group: str
    workload: str
    environment: str
    protocol: str = ""
    metric_key: str = ""
    gpu: str
    operation: str | None = None
    label: str  # Lists are sorted by this.
    title: str = ""  # Lists are filtered by this.
    run_count: int = 0


_DESCRIBING = [each.name for each in fields(Described) if each.name not in ("id", "run_count")]


@dataclass(frozen=True, kw_only=True)
class Series(Described):
    """It has the id of its first leg. One that another took over is left with no leg."""

    legs: tuple[str, ...] = ()  # oldest first
    last: str = ""  # the position of its newest commit
    newest_legs: tuple[str, ...] = ()  # those that have that commit
    accepted: tuple[Accepted, ...] = ()
    version: int = 0  # raised by every write to its runs
    stale: Stale | None = None
    searched: int = 0  # the version that its stored changes were found in
    # The position and the size of its newest open regression.
    regressed_at: str | None = None
    regressed_by: float | None = None

    @classmethod
    def empty(cls, id: str, like: Described) -> Self:
        return cls(id=id, **{name: getattr(like, name) for name in _DESCRIBING})

    def ending_in(self, legs: Collection["Leg"]) -> Self:
        """`legs` are some of its own, among which are the newest."""
        if not legs:
            return replace(self, last="", newest_legs=())
        newest = max(legs, key=attrgetter("last", "first", "id"))
        sha = commits.sha_at(newest.last)
        return replace(
            self,
            last=newest.last,
            newest_legs=tuple(sorted(each.id for each in legs if commits.sha_at(each.last) == sha)),
            **{name: getattr(newest, name) for name in _DESCRIBING},
        )

    def accepting(self, more: Iterable[Accepted]) -> Self:
        by_commit = {each.sha: each for each in (*self.accepted, *more)}
        return replace(self, accepted=tuple(by_commit.values())[-_MOST_ACCEPTED:])

    def stale_from(self, position: str, at: datetime, *, news: bool = False) -> Self:
        was = self.stale or Stale(position, at, at)
        news_from = min(filter(None, [was.news_from, position if news else None]), default=None)
        return replace(self, stale=Stale(min(was.position, position), was.since, at, news_from))

    def standing(self, main: MainBranch | None) -> set[tuple[str, str]]:
        """Each leg with the commit whose runs have a rank, if this is its project's main branch."""
        legs = self.newest_legs if main and self.branch == main.name else ()
        return {(leg, commits.sha_at(self.last)) for leg in legs}


@lru_cache(256)
def name_key(project: str, name: str) -> str:
    """Code that is named after its project stays one series, however `--project` is spelt."""
    return project if slugify(name) == slugify(project) else name.casefold()


def leg_id(project: str, name: str, branch: str, group: str) -> str:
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
    ordered = sorted(measured)
    if len({commits.sha_at(each.position) for each in ordered}) == len(ordered):
        return ordered
    by_commit: dict[str, list[Point]] = {}
    for each in ordered:
        by_commit.setdefault(each.sha, []).append(each)
    return [_point(runs) if runs[1:] else runs[0] for runs in by_commit.values()]


def _point(runs: list[Point]) -> Point:
    middle = median(each.score for each in runs)
    nearest = min(runs, key=lambda each: abs(each.score - middle))
    return Point(runs[0].position, nearest.run, middle, nearest.coarse)
