"""Finds the drifts in a sequence of values, and the steps that remain without them.

The values' logarithms are cut into the level and sloping lines that fit best, at a price for each
line. Slopes that follow each other in one direction are a drift, if they fit better than steps do.
Steps are then sought with the drifts taken out, and a step cuts the drift that it falls in.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernelgraph.catalog.history import steps
from kernelgraph.catalog.history.steps import LONGEST, SHORTEST, SMALLEST_STEP, Floats, Step, middle

_LONGEST_LINE = 120  # A longer drift is made of several lines.
_LONGEST_PAUSE = 10  # A drift may rest for so many values, and still be one.
_STEEPEST = 1  # A line that is steeper only joins zeros to other values.
# A line, and its slope, must each save this much squared error, in units of the noise.
_LINE_PRICE, _SLOPE_PRICE = 10, 5
_LEAST_NOISE = 0.008
_NOISE_PER_GAP = 1.05  # For normal noise, this turns the median gap into the standard deviation.
# A value this many times the noise from its neighbours' median is a spike, and counts little.
_SPIKE, _SPIKE_WEIGHT = 3, 0.1
_JUMP = 4  # Lines that miss each other by less than this many times the noise are joined.
# Twice the logarithm of how much likelier a drift must be than one level.
_LEAST_EVIDENCE = 30
_LEAST_ERROR = 0.002  # Without it, a perfect fit would be endless evidence.
# A step this small and this young may be how a drift begins, if it rises by this share of itself.
_SMALL_STEP, _YOUNG, _STILL_RISING = math.log(1.08), 10, 0.2
_AT_ONCE = 1000


class _Line(NamedTuple):
    first: int
    last: int
    end: float  # its height at `last`
    slope: float

    @property
    def start(self) -> float:
        return self.end - self.slope * (self.last - self.first)


def find_changes(values: Sequence[float]) -> list[Step]:
    """The steps and the drifts, oldest first. One may begin where another ends, but no sooner."""
    return find_changes_in_each([values])[0]


def find_changes_in_each(sequences: Sequence[Sequence[float]]) -> list[list[Step]]:
    """Those of one length are searched together, as the rows of one array."""
    found: list[list[Step]] = [[] for _ in sequences]
    by_length = defaultdict[int, list[int]](list)
    for index, values in enumerate(sequences):
        by_length[len(values)].append(index)
    for alike in (each for length, each in by_length.items() if length >= 2 * SHORTEST):
        logs = steps.logarithms([sequences[index] for index in alike])
        borders, smooth = steps.borders_in(logs), _smoothed(logs)
        moves = np.ptp(smooth, axis=1) >= SMALLEST_STEP
        for row, index in enumerate(alike):
            if borders[row] or moves[row]:
                found[index] = _changes(sequences[index], logs[row], borders[row], smooth[row])
    return found


def _smoothed(logs: Floats) -> Floats:
    """The running medians of each row."""
    # The padding repeats the median of three values, since the outermost one may be a spike.
    first, last = (
        middle(end[:, None]).repeat(SHORTEST - 1, 1) for end in (logs[:, :3], logs[:, -3:])
    )
    return middle(sliding_window_view(np.hstack([first, logs, last]), 2 * SHORTEST - 1, axis=1))


def _changes(
    values: Sequence[float], logs: Floats, borders: Sequence[int], smooth: Floats
) -> list[Step]:
    found = steps.steps_at(borders, values, np.zeros(len(values)))
    trend, spans = _trend(logs, smooth, found)
    if spans:
        found = steps.find_steps(values, trend)
        found = sorted([*found, *_drifts_between(found, spans, values, trend)])
    return [each for each in found if not _may_become_a_drift(each, logs)]


def _trend(
    logs: Floats, smooth: Floats, plain: Sequence[Step]
) -> tuple[Floats, list[tuple[int, int]]]:
    """How far drifts have moved each logarithm, and the first and last index of each drift."""
    rises = np.zeros(len(logs))
    spans: list[tuple[int, int]] = []
    if np.ptp(smooth) < SMALLEST_STEP:
        return rises, spans
    noise = _noise(logs)
    is_spike = np.abs(logs - smooth) > _SPIKE * noise
    weights = np.where(is_spike, _SPIKE_WEIGHT, 1) / noise**2
    lines = _best_lines(np.where(is_spike, smooth, logs), weights)
    for start, stop in _slopes_in_one_direction(lines):
        if not _beats_steps(lines[start:stop], logs, plain):
            continue
        since, at = lines[start].first, lines[stop - 1].last
        for line in lines[start:stop]:
            rises[line.first + 1 : line.last + 1] = line.slope
        for old, new in pairwise(lines[max(start - 1, 0) : stop + 1]):
            gap, slope = new.start - old.end, max(old.slope, new.slope, key=abs)
            # A wider gap stays in the values, where it is found as a step.
            if abs(gap - slope) < max(SMALLEST_STEP, _JUMP * noise[new.first]):
                rises[new.first] = gap
                if abs(gap - slope) < abs(gap):
                    since, at = min(since, old.last), max(at, new.first)
        spans.append((max(since, spans[-1][1]) if spans else since, at))
    return np.cumsum(rises), spans


def _noise(logs: Floats) -> Floats:
    """The standard deviation near each value. Neither a slope nor a step adds to it."""
    gaps = np.pad(np.diff(logs), (LONGEST + 1, LONGEST), "reflect")
    near = sliding_window_view(gaps, 2 * LONGEST + 1)
    usual = middle(np.abs(near - middle(near)[:, None]))
    return np.maximum(_NOISE_PER_GAP * usual, _LEAST_NOISE)


def _best_lines(logs: Floats, weights: Floats) -> list[_Line]:
    """The cheapest lines up to a value are one line, and the cheapest lines before that one."""
    cheapest = np.zeros(len(logs) + 1)
    ending: list[_Line] = []
    for last, (costs, ends, slopes) in enumerate(_fits(logs, weights)):
        totals = cheapest[last::-1][: len(costs)] + costs[: last + 1]
        back = int(totals.argmin())
        cheapest[last + 1] = totals[back]
        ending.append(_Line(last - back, last, ends[back], slopes[back]))
    lines = [ending[-1]]
    while lines[-1].first:
        lines.append(ending[lines[-1].first - 1])
    return lines[::-1]


def _fits(logs: Floats, weights: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each value, the cost, end and slope of the lines that end at it, shortest first."""
    length = min(len(logs), _LONGEST_LINE)
    earlier_logs, earlier_weights = (
        sliding_window_view(np.concatenate([np.ones(length - 1), each]), length)[:, ::-1]
        for each in (logs, weights)
    )
    x = -np.arange(length, dtype=float)
    for start in range(0, len(logs), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        y, w = earlier_logs[part] - logs[part, None], earlier_weights[part]
        # These sums give a weighted least-squares fit for every length at once.
        total, sx, sy, sxx, sxy, syy = (
            np.cumsum(w * each, axis=1) for each in (1, x, y, x * x, x * y, y * y)
        )
        xx, xy, yy = sxx - sx * sx / total, sxy - sx * sy / total, syy - sy * sy / total
        slopes = np.divide(xy, xx, out=np.zeros_like(xy), where=-x >= SHORTEST - 1)
        saved = slopes * xy - _SLOPE_PRICE
        sloping = (saved > 0) & (np.abs(slopes * x) >= SMALLEST_STEP) & (np.abs(slopes) < _STEEPEST)
        slopes *= sloping
        ends = logs[part, None] + (sy - slopes * sx) / total
        yield from zip(_LINE_PRICE + yy - saved * sloping, ends, slopes, strict=True)


def _slopes_in_one_direction(lines: Sequence[_Line]) -> list[tuple[int, int]]:
    """The start and stop of each slice of `lines` that may be a drift."""
    slices: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        if not line.slope:
            continue
        old = lines[slices[-1][1] - 1] if slices else None
        goes_on = old and old.slope * line.slope > 0 and line.first - old.last <= _LONGEST_PAUSE
        slices.append((slices.pop()[0] if goes_on else index, index + 1))
    return slices


def _beats_steps(lines: Sequence[_Line], logs: Floats, plain: Sequence[Step]) -> bool:
    """Where steps already show a change, the better fit wins. Elsewhere it takes evidence."""
    first, last = lines[0].first, lines[-1].last
    part, rise = logs[first : last + 1], sum(line.end - line.start for line in lines)
    inside = [step for step in plain if first < step.at <= last]
    levels = np.split(part, [step.at - first for step in inside])
    off_steps = np.concatenate([level - np.median(level) for level in levels])
    off_lines = part - np.concatenate(
        [np.linspace(line.start, line.end, line.last - line.first + 1) for line in lines]
    )
    # No value counts as further off than half of the drift, which disarms spikes.
    steps_error, lines_error = (
        np.minimum(np.abs(each), abs(rise) / 2).mean() + _LEAST_ERROR
        for each in (off_steps, off_lines)
    )
    needed = 0 if any(step.rise * rise > 0 for step in inside) else _LEAST_EVIDENCE
    return 2 * len(part) * math.log(steps_error / lines_error) > needed


def _drifts_between(
    found: Sequence[Step], spans: Sequence[tuple[int, int]], values: Sequence[float], trend: Floats
) -> Iterator[Step]:
    """Cuts the spans at the steps, and keeps the parts that are long and large enough."""
    borders = [0, *(step.at for step in found), len(values)]

    def level(at: int, start: int, stop: int) -> float:
        near = range(max(start, at - LONGEST // 2), min(stop, at + LONGEST // 2 + 1))
        return steps.level_at(at, values, trend, near)

    for first, last in spans:
        around = borders[bisect_right(borders, first) - 1 : bisect_right(borders, last) + 1]
        for start, stop in pairwise(around):
            since, at = max(first, start), min(last, stop - 1)
            drift = Step(at, level(since, start, stop), level(at, start, stop), since)
            # No slope leads to 0, or from it.
            if at - since >= SHORTEST and SMALLEST_STEP <= abs(drift.rise) < math.inf:
                yield drift


def _may_become_a_drift(change: Step, logs: Floats) -> bool:
    """Such a step waits for a few more values, so that no commit is blamed for a drift."""
    if change.gradual or len(logs) - change.at >= _YOUNG or abs(change.rise) >= _SMALL_STEP:
        return False
    # Later values are left out, so that they cannot hide a step that was already reported.
    first = logs[change.at : change.at + SHORTEST]
    return bool((first[-2:].mean() - first[:2].mean()) / change.rise > _STILL_RISING)
