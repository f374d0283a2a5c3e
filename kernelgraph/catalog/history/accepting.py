"""What an accepted commit does to a series' level, and to the search for its changes."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.series import Point, Series
from kernelgraph.catalog.history.steps import SHORTEST, SMALLEST_STEP, Step


def accepted_in(series: Series, points: Sequence[Point]) -> dict[int, str]:
    """Each acceptance of one of these commits, by that commit's index, oldest first."""
    by_commit = {each.sha: each.acceptance for each in series.accepted}
    pairs = enumerate(points) if by_commit else ()
    return {at: by_commit[point.sha] for at, point in pairs if point.sha in by_commit}


def new_levels(series: Series, points: Sequence[Point]) -> Iterator[tuple[int, bool]]:
    """The index of each accepted commit that begins a level, and whether that level is worse.

    One within the noise begins none. An acceptance may cover thousands of series, most of which
    have a better level than one value.
    """
    since = 0
    for at in filter(None, accepted_in(series, points)):
        level = points[since:at][-noise.LEVEL_COMMITS :]
        step = Step(at, noise.level_of([each.value for each in level]), points[at].value, at - 1)
        spread = noise.noise_of([each.score for each in points[:at][-noise.RECENT_COMMITS :]])
        if abs(step.rise) > max(SMALLEST_STEP, math.log(noise.threshold(spread))):
            since = at
            yield at, points[at].score > median(each.score for each in level)


def with_accepted_levels(series: Series, points: Sequence[Point]) -> Sequence[Point]:
    """Repeats each accepted slowdown, so that it needs no later commits to show that it lasts.

    A gain is not repeated. If it was luck, the commits after it would be a regression.
    """
    repeated = list(points)
    for at, is_worse in sorted(new_levels(series, points), reverse=True):
        if is_worse:
            repeated[at:at] = [points[at]] * (SHORTEST - 1)
    return repeated
