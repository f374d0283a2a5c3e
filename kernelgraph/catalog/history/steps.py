"""Finds the lasting steps in a sequence of values, none of which is negative.

Each place is tried as the border between a stretch before it and one after it, at several lengths.
The strongest border is taken first, and no weaker one may use a stretch that crosses it. So a step
depends only on the values near it, and a long series can be searched a part at a time.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_LENGTHS = (5, 6, 8, 11, 15, 20)
SHORTEST, LONGEST = _LENGTHS[0], _LENGTHS[-1]
_SPIKE = 3  # So many values at another level are no step.
SMALLEST_STEP = math.log(1.04)
# Even a very quiet series drifts, so none is taken to have less noise than this.
_LEAST_NOISE = 0.01
# A value counts as at most this share of the step beyond either level, which disarms spikes.
_OVERSHOOT = 0.25
# Twice the logarithm of how much likelier two levels must be than one.
_LEAST_EVIDENCE = 20
_AT_ONCE = 5000
_ZERO = 1e-300  # It stands for 0, which has no logarithm.

Floats = NDArray[np.float64]


class Step(NamedTuple):
    """A change of level, at one value or gradually."""

    at: int  # the index of the first value at the new level
    before: float
    after: float
    since: int  # the index of the last value at the old level

    @property
    def gradual(self) -> bool:
        return self.at - self.since > 1

    @property
    def rise(self) -> float:
        """The logarithm of the levels' ratio. It is infinite where one of them is 0."""
        before, after = (math.log(v) if v else -math.inf for v in (self.before, self.after))
        return 0 if before == after else after - before


def find_steps(values: Sequence[float], trend: Floats | None = None) -> list[Step]:
    """`trend` is the part of each value's logarithm that drifts explain."""
    trend = np.zeros(len(values)) if trend is None else trend
    [borders] = borders_in(logarithms([values]) - trend)
    return steps_at(borders, values, trend)


def steps_at(borders: Sequence[int], values: Sequence[float], trend: Floats) -> list[Step]:
    ends = [0, *borders, len(values)]
    steps = (
        Step(
            at,
            level_at(at - 1, values, trend, range(max(start, at - LONGEST), at)),
            level_at(at, values, trend, range(at, min(end, at + LONGEST))),
            since=at - 1,
        )
        for start, at, end in zip(ends, borders, ends[2:], strict=False)
    )
    # Over these longer stretches, a step that short ones showed may turn out to be nothing.
    return [step for step in steps if abs(step.rise) >= SMALLEST_STEP]


def logarithms(rows: Sequence[Sequence[float]]) -> Floats:
    logs: Floats = np.log(np.maximum(np.asarray(rows, dtype=float), _ZERO))
    return logs


def level_at(at: int, values: Sequence[float], trend: Floats, near: range) -> float:
    """The median of the values in `near`, once each is moved along the trend to `at`."""
    return median(values[each] * math.exp(trend[at] - trend[each]) for each in near)


def middle(rows: Floats) -> Floats:
    """The medians along the last axis. Short rows sort faster than `np.median` takes."""
    ordered, (half, is_odd) = np.sort(rows), divmod(rows.shape[-1], 2)
    return ordered[..., half] if is_odd else (ordered[..., half - 1] + ordered[..., half]) / 2


def borders_in(logs: Floats) -> list[list[int]]:
    """Each row is a sequence of its own. On one short row, numpy's overhead is most of the work."""
    count, width = logs.shape
    found: list[list[int]] = [[] for _ in range(count)]
    if width < 2 * SHORTEST:
        return found
    # These are the medians of the stretches that end before each place, and that start at it.
    ending = np.full((count, len(_LENGTHS), width + 1), np.nan)
    starting = ending.copy()
    for kind, length in enumerate(each for each in _LENGTHS if each <= width):
        medians = middle(sliding_window_view(logs, length, axis=1))
        ending[:, kind, length:] = starting[:, kind, : medians.shape[1]] = medians
    rises = starting[:, None] - ending[:, :, None]
    row, left, right, at = np.nonzero(np.abs(rises, out=rises) >= SMALLEST_STEP)
    before, after = ending[row, left, at], starting[row, right, at]
    left, right = np.take(_LENGTHS, left), np.take(_LENGTHS, right)

    around = sliding_window_view(np.pad(logs, [(0, 0), (LONGEST, LONGEST)]), 2 * LONGEST, axis=1)
    evidence = np.zeros(len(at))
    for start in range(0, len(at), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        evidence[part] = _evidence(
            around[row[part], at[part]], before[part], after[part], left[part], right[part]
        )

    strongest = np.argsort(-evidence, kind="stable")[: np.sum(evidence >= _LEAST_EVIDENCE)]
    for own, place, back, ahead in np.stack([row, at, left, right], axis=1)[strongest].tolist():
        borders = found[own]
        crossed = bisect_right(borders, place - back)
        if crossed == len(borders) or borders[crossed] >= place + ahead:
            insort(borders, place)
    return found


def _evidence(
    around: Floats, before: Floats, after: Floats, left: NDArray[np.intp], right: NDArray[np.intp]
) -> Floats:
    """Each row of `around` has the values on both sides of one border."""
    offsets = np.arange(-LONGEST, LONGEST)
    old = (offsets < 0) & (offsets >= -left[:, None])
    new = (offsets >= 0) & (offsets < right[:, None])
    # On this scale the old level is 0, and the new level is 1.
    scaled = (around - before[:, None]) / (after - before)[:, None]
    tamed = np.clip(scaled, -_OVERSHOOT, 1 + _OVERSHOOT)

    count = left + right
    between = left * right / count * (tamed.mean(1, where=new) - tamed.mean(1, where=old)) ** 2
    within = left * tamed.var(1, where=old) + right * tamed.var(1, where=new)
    within += count * (_LEAST_NOISE / (after - before)) ** 2
    # The border must be where the fewest values are on the side of the wrong level.
    misplaced = np.cumsum((np.clip(scaled, 0, 1) - 0.5) * (old | new), axis=1)
    is_best = misplaced[:, LONGEST - 1] <= misplaced.min(axis=1) + 1e-9
    # Three high values make the median of five, but they are still a spike.
    lasts = np.minimum(np.sum(old & (scaled < 0.5), 1), np.sum(new & (scaled > 0.5), 1)) > _SPIKE
    return np.where(is_best & lasts, (count - 2) * np.log1p(between / within), 0)
