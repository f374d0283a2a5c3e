"""A lasting change of a series' level, and how the stored ones follow the series."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from catalog import commits, steps
from catalog.events import Event, Subject
from catalog.series import Point, Series

# A run affects the steps within REACH commits of it, and finding those takes REACH more.
REACH = 2 * steps.LONGEST
# Only a change among this many newest commits is news. None takes longer to be established.
NEWS_COMMITS = steps.LONGEST
_MOST_MOVE = steps.SHORTEST - 1
_LARGEST_LOG = 700


@dataclass(frozen=True, kw_only=True)
class LevelChange:
    id: str
    series: str
    project: str
    branch: str
    position: str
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


@dataclass(frozen=True, kw_only=True)
class ChangeDetected(Event, kind="change_detected"):
    change: Subject
    project: str
    commit: str


def revised(
    series: Series, points: Sequence[Point], first: int, stored: Sequence[LevelChange]
) -> list[LevelChange]:
    """The changes to add or replace, so that those from `points[first]` on are right.

    `points` reach to the series' newest commit, and `stored` has the changes among them. A change
    that has only moved by a few commits keeps its record, and so is not announced again.
    """

    def index(change: LevelChange) -> int:
        return bisect_left(points, change.position, key=attrgetter("position"))

    unmatched, result = {each: index(each) for each in stored}, []
    for step in steps.find_steps([point.value for point in points]):
        found = _change_at(series, points, step)
        near = [
            (abs(at - step.at), not each.standing, each.id, each)
            for each, at in unmatched.items()
            if each.regression == found.regression and abs(at - step.at) <= _MOST_MOVE
        ]
        was_at = step.at
        if near:
            *_, old = min(near)
            was_at = unmatched.pop(old)
            found = replace(found, id=old.id, due=old.due, announced=old.announced)
        is_news = series.stale and series.stale.loud and step.at >= len(points) - NEWS_COMMITS
        if max(step.at, was_at) >= first:
            result.append(replace(found, due=True) if is_news and not found.announced else found)
    gone = (each for each, at in unmatched.items() if at >= first)
    result += (replace(each, standing=False, due=False) for each in gone)
    unchanged = set(stored)
    return [each for each in result if each not in unchanged]


def _change_at(series: Series, points: Sequence[Point], step: steps.Step) -> LevelChange:
    point = points[step.at]
    rise = max(-_LARGEST_LOG, min(math.log(step.after) - math.log(step.before), _LARGEST_LOG))
    worse = rise if point.score > 0 else -rise  # A rate has a negative score.
    return LevelChange(
        id=f"{series.id}:{series.version}:{point.sha}",
        series=series.id,
        project=series.project,
        branch=series.branch,
        position=point.position,
        run=point.run,
        previous=points[step.at - 1].run,
        before=step.before,
        after=step.after,
        times_worse=math.exp(worse),
        regression=worse > 0,
    )
