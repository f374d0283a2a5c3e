"""A lasting change of a series' level, and how the stored ones follow the series."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.history import commits, drifts, steps
from kernelgraph.catalog.history.accepting import accepted_in, with_accepted_levels
from kernelgraph.catalog.history.series import Point, Series, index_at
from kernelgraph.catalog.history.steps import LONGEST, SMALLEST_STEP, Step
from kernelgraph.catalog.runs.measurements import ROUNDING

# A run affects the steps within REACH commits of it, and finding those takes REACH more.
REACH = 2 * LONGEST
# Only a change among this many newest commits is news. None takes longer to be established.
NEWS_COMMITS = LONGEST
_LARGEST_LOG = 700
# A level is back once it is within a third of the change, but at least and at most these shares.
_NEAREST, _FARTHEST = 0.02, 0.04
_RECOVERY_COMMITS = 10


@dataclass(frozen=True, kw_only=True)
class Change:
    id: str
    series: str
    project: str
    branch: str
    position: str
    # The positions of the last commit at the old level, and of the fifth at the new.
    previous_position: str
    settled_position: str
    run: str  # the first at the new level
    previous: str  # the last at the old level
    before: float
    after: float
    times_worse: float
    regression: bool
    gradual: bool = False
    recovered: bool = False
    reduced_to: float | None = None  # the nearest to `before` that a later change has brought it
    acceptance: str | None = None
    # One that the runs no longer show is kept, so that it is not announced twice if it returns.
    standing: bool = True
    due: bool = False  # It is about to be announced.
    announced: bool = False

    @property
    def sha(self) -> str:
        return commits.sha_at(self.position)

    @property
    def is_open(self) -> bool:
        return self.standing and self.regression and not (self.recovered or self.acceptance)

    @property
    def still_times_worse(self) -> float:
        """What is left of it."""
        if not (self.reduced_to and self.before):
            return self.times_worse
        ratio = max(self.reduced_to / self.before, self.before / self.reduced_to)
        return ratio if self.regression else 1 / ratio

    def is_same_as(self, old: "Change") -> bool:
        """Noise may move a change a little, and so may measuring the commits that it spans."""
        if self.regression != old.regression:
            return False
        if self.gradual or old.gradual:
            return old.previous_position < self.position and self.previous_position < old.position
        return (
            old.previous_position < self.position <= old.settled_position
            or self.position <= old.position <= self.settled_position
        )

    def is_undone_at(self, level: float) -> bool:
        """Whether this level is near its old one, or beyond it."""
        size = self.after - self.before
        allowed = min(max(abs(size) / 3, _NEAREST * self.before), _FARTHEST * self.before)
        return math.copysign(1, size) * (level - self.before) <= allowed


@dataclass(frozen=True, kw_only=True)
class ChangeDetected(Event, kind="change_detected"):
    change: About
    project: str
    commit: str  # It is empty for a drift, which blames none.


class Window(NamedTuple):
    """A part of a series, whose changes from `points[first]` on are sought again."""

    series: Series
    points: Sequence[Point]  # They reach to its newest commit.
    first: int
    stored: Sequence[Change]


def revised(windows: Sequence[Window]) -> list[list[Change]]:
    """All the changes of each series.

    A change that has only moved keeps its document, and so is not announced again.
    """
    found = _changes_in([(each.series, each.points) for each in windows])
    return list(map(_revised, windows, found))


def _revised(window: Window, found: Sequence[Change]) -> list[Change]:
    series, points, first, stored = window
    index, result = partial(index_at, points), []
    news = _news(series, points, found)
    unmatched = {each.id: replace(each, series=series.id) for each in stored}
    for change in found:
        is_news, at = change in news, index(change.position)
        if same := [each for each in unmatched.values() if change.is_same_as(each)]:
            old = min(same, key=lambda each: _distance(change, each, at - index(each.position)))
            if max(at, index(old.position)) < first:
                result.append(unmatched.pop(old.id))
                continue
            del unmatched[old.id]
            change = replace(change, id=old.id, due=old.due, announced=old.announced)
            if change.position == old.position:
                change = replace(change, acceptance=old.acceptance)
        elif at < first:
            continue
        if change.gradual and any(each.announced for each in stored if change.is_same_as(each)):
            change = replace(change, due=False, announced=True)
        result.append(replace(change, due=True) if is_news and not change.announced else change)
    drifting = [each for each in result if each.gradual and index(each.position) >= first]
    for old in unmatched.values():
        is_gone = index(old.position) >= first or any(each.is_same_as(old) for each in drifting)
        result.append(replace(old, standing=False, due=False) if is_gone else old)
    standing = sorted((each for each in result if each.standing), key=attrgetter("position"))
    accepted = [(points[at], id) for at, id in accepted_in(series, points).items()]
    judged = (_accepted(each, accepted) for each in _with_recoveries(points, standing))
    return [*judged, *(each for each in result if not each.standing)]


def _distance(change: Change, old: Change, commits_apart: int) -> tuple[bool, int, bool]:
    return change.gradual != old.gradual, abs(commits_apart), not old.standing


def _news(series: Series, points: Sequence[Point], found: Sequence[Change]) -> list[Change]:
    oldest = len(points) - NEWS_COMMITS
    recent = [each for each in found if index_at(points, each.position) >= oldest]
    if not (recent and series.stale and series.stale.news_from):
        return []
    [past] = _changes_in([(series, points[: index_at(points, series.stale.news_from)])])
    return [each for each in recent if not any(map(each.is_same_as, past))]


def _with_recoveries(points: Sequence[Point], changes: Sequence[Change]) -> Iterable[Change]:
    """A change is undone by a later one, or by steps and drifts that are too small to be found."""
    since = index_at(points, changes[-1].position) if changes else 0
    newest = [point.value for point in points[since:][-_RECOVERY_COMMITS:]]
    now = [median(newest)] if len(newest) >= steps.SHORTEST else []
    for at, change in enumerate(changes, 1):
        levels = [later.after for later in changes[at:]]
        recovered = any(map(change.is_undone_at, [*levels, *now]))
        low, high = sorted((change.before, change.after))
        between = sorted(level for level in levels if low < level < high and not recovered)
        nearest = between[0 if low == change.before else -1] if between else None
        yield replace(change, recovered=recovered, reduced_to=nearest)


def _accepted(change: Change, accepted: Iterable[tuple[Point, str]]) -> Change:
    """Accepting a level accepts each open regression that led to it."""
    for point, acceptance in accepted:
        is_near = abs(Step(0, point.value, change.after, 0).rise) < SMALLEST_STEP
        is_within = change.previous_position < point.position and change.gradual and is_near
        is_past = change.position <= point.position
        if change.position == point.position or (change.is_open and (is_past or is_within)):
            change = replace(change, acceptance=acceptance, due=False)
    return change


def _changes_in(parts: Sequence[tuple[Series, Sequence[Point]]]) -> list[list[Change]]:
    searched = [with_accepted_levels(*each) for each in parts]
    found = drifts.find_changes_in_each([[abs(each.score) for each in own] for own in searched])
    return list(map(_as_changes, (series for series, _ in parts), searched, found))


def _as_changes(series: Series, points: Sequence[Point], found: Sequence[Step]) -> list[Change]:
    # Only a value of which more is better has a negative score.
    sign = -1 if found and min(point.score for point in points) < 0 else 1
    return [_change_at(series, points, each, sign) for each in found if _is_real(each, points)]


def _is_real(step: Step, points: Sequence[Point]) -> bool:
    """From 1 ns to 2 ns may be from 1.49 to 1.51, if only the whole nanoseconds were stored."""
    if points[step.since] is points[step.at]:
        return False  # Both are copies of one accepted commit.
    error = ROUNDING * (points[step.since].coarse + points[step.at].coarse)
    low, high = sorted((step.before, step.after))
    return not error or high - error >= low * math.exp(SMALLEST_STEP)


def _change_at(series: Series, points: Sequence[Point], step: Step, sign: int) -> Change:
    point = points[step.at]
    worse = sign * max(-_LARGEST_LOG, min(step.rise, _LARGEST_LOG))
    return Change(
        id=f"{series.id}:{series.version}:{point.sha}",
        series=series.id,
        project=series.project,
        branch=series.branch,
        position=point.position,
        previous_position=points[step.since].position,
        settled_position=points[step.at : step.at + steps.SHORTEST][-1].position,
        run=point.run,
        previous=points[step.since].run,
        before=step.before,
        after=step.after,
        times_worse=math.exp(worse),
        regression=worse > 0,
        gradual=step.gradual,
    )
