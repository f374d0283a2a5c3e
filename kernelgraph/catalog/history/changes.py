"""A lasting change of a series' level, and how the stored ones follow the series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.history import commits, steps
from kernelgraph.catalog.history.series import Point, Series, index_at
from kernelgraph.catalog.runs.measurements import ROUNDING

# A run affects the steps within REACH commits of it, and finding those takes REACH more.
REACH = 2 * steps.LONGEST
# Only a change among this many newest commits is news. None takes longer to be established.
NEWS_COMMITS = steps.LONGEST
_LARGEST_LOG = 700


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
    # One that the runs no longer show is kept, so that it is not announced twice if it returns.
    standing: bool = True
    due: bool = False  # It is about to be announced.
    announced: bool = False

    @property
    def sha(self) -> str:
        return commits.sha_at(self.position)

    def is_same_as(self, old: "Change") -> bool:
        """Noise may move a change a little, and so may measuring the commits that it spans."""
        return self.regression == old.regression and (
            old.previous_position < self.position <= old.settled_position
            or self.position <= old.position <= self.settled_position
        )


@dataclass(frozen=True, kw_only=True)
class ChangeDetected(Event, kind="change_detected"):
    change: About
    project: str
    commit: str


def revised(
    series: Series, points: Sequence[Point], first: int, stored: Sequence[Change]
) -> list[Change]:
    """The changes to add or replace, so that those from `points[first]` on are right.

    `points` reach to the series' newest commit, and `stored` has the changes among them. A change
    that has only moved keeps its document, and so is not announced again.
    """
    index = partial(index_at, points)
    found, unmatched, result = _changes_in(series, points), list(stored), []
    news = []
    if found and series.stale and series.stale.news_from:
        past = _changes_in(series, points[: index(series.stale.news_from)])
        recent = (each for each in found if index(each.position) >= len(points) - NEWS_COMMITS)
        news = [each for each in recent if not any(map(each.is_same_as, past))]
    for change in found:
        is_news, at = change in news, index(change.position)
        was_at = at
        if same := [each for each in unmatched if change.is_same_as(each)]:
            old = min(same, key=lambda each: (abs(index(each.position) - at), not each.standing))
            unmatched.remove(old)
            was_at = index(old.position)
            change = replace(change, id=old.id, due=old.due, announced=old.announced)
        if max(at, was_at) >= first:
            result.append(replace(change, due=True) if is_news and not change.announced else change)
    gone = (each for each in unmatched if index(each.position) >= first)
    result += (replace(each, standing=False, due=False) for each in gone)
    unchanged = set(stored)
    return [each for each in result if each not in unchanged]


def _changes_in(series: Series, points: Sequence[Point]) -> list[Change]:
    found = steps.find_steps([point.value for point in points])
    # Only a value of which more is better has a negative score.
    sign = -1 if found and min(point.score for point in points) < 0 else 1
    return [_change_at(series, points, each, sign) for each in found if _is_real(each, points)]


def _is_real(step: steps.Step, points: Sequence[Point]) -> bool:
    """From 1 ns to 2 ns may be from 1.49 to 1.51, if only the whole nanoseconds were stored."""
    error = ROUNDING * (points[step.at - 1].coarse + points[step.at].coarse)
    low, high = sorted((step.before, step.after))
    return not error or high - error >= low * math.exp(steps.SMALLEST_STEP)


def _change_at(series: Series, points: Sequence[Point], step: steps.Step, sign: int) -> Change:
    point = points[step.at]
    worse = sign * max(-_LARGEST_LOG, min(step.rise, _LARGEST_LOG))
    return Change(
        id=f"{series.id}:{series.version}:{point.sha}",
        series=series.id,
        project=series.project,
        branch=series.branch,
        position=point.position,
        previous_position=points[step.at - 1].position,
        settled_position=points[step.at + steps.SHORTEST - 1].position,
        run=point.run,
        previous=points[step.at - 1].run,
        before=step.before,
        after=step.after,
        times_worse=math.exp(worse),
        regression=worse > 0,
    )
