"""Finds the drifts in a sequence of values, and the steps that are left without them.

The values' logarithms are cut into the level and sloping lines that fit them best, at a price for
each line. Slopes that follow each other in one direction are a drift. Steps are sought with the
drifts taken out, and a step cuts the drift that it falls in.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernelgraph.catalog.history import steps
from kernelgraph.catalog.history.steps import LONGEST, SHORTEST, SMALLEST_STEP, Floats, Step

_LONGEST_LINE = 120
_LINE_PRICE = 10
_SLOPE_PRICE = 3
_LEAST_EVIDENCE = 30
_LEAST_NOISE = 0.008
_SPIKE = 3
_SPIKE_WEIGHT = 0.1
_STEEPEST = 1
_LONGEST_PAUSE = 10
_JUMP = 0.04
_JN = 4
_CL = 0.5
_FL = 0.002
_RAT = 0.75
_MR = 0.03
_HS = 0.08
_HR = 0.2
_HN = 10
_LOW = 3
_Q = 0.5
_MINLEN = 5
_LL = 5
_SMALLEST = SMALLEST_STEP
_AT_ONCE = 1000


class _Line(NamedTuple):
    first: int
    last: int
    end: float
    slope: float
    evidence: float

    @property
    def start(self) -> float:
        return self.end - self.slope * (self.last - self.first)


def find_changes(values: Sequence[float]) -> list[Step]:
    if len(values) < 2 * SHORTEST:
        return []
    logs = steps.logarithms(values)
    padded = np.pad(logs, SHORTEST - 1, "median", stat_length=3)
    smooth = _medians(padded, 2 * SHORTEST - 1)
    if np.ptp(smooth) < SMALLEST_STEP:
        return steps.find_steps(values)
    gaps = np.pad(np.diff(logs), (LONGEST + 1, LONGEST), "reflect")
    w = sliding_window_view(gaps, 2 * LONGEST + 1)
    noise = np.maximum(
        np.quantile(np.abs(w - np.median(w, axis=1)[:, None]), _Q, axis=1)
        / NormalDist(0, 2**0.5).inv_cdf(0.5 + _Q / 2),
        _LEAST_NOISE,
    )
    spike = np.abs(logs - smooth) > _SPIKE * noise
    lines = _lines(np.where(spike, smooth, logs), np.where(spike, _SPIKE_WEIGHT, 1) / noise**2)
    rises = np.zeros(len(values))
    spans = []
    runs = []
    plain = steps.find_steps(values)
    for i, line in enumerate(lines):
        if not line.slope:
            continue
        if (
            runs
            and line.first - lines[runs[-1][-1]].last <= _LONGEST_PAUSE
            and line.slope * lines[runs[-1][-1]].slope > 0
        ):
            runs[-1].append(i)
        else:
            runs.append([i])
    for run in runs:
        a, b = run[0], run[-1]
        since, at = lines[a].first, lines[b].last
        fit = np.concatenate(
            [np.linspace(l.start, l.end, l.last - l.first + 1) for l in lines[a : b + 1]]
        )
        rise = sum(l.end - l.start for l in lines[a : b + 1])
        n = at - since + 1
        part = logs[since : at + 1]
        cuts = [e.at - since for e in plain if since < e.at <= at]
        stairs = np.concatenate([e - np.median(e) for e in np.split(part, cuts)])
        r, o = (np.minimum(np.abs(e), abs(rise) * _CL).mean() + _FL for e in (stairs, part - fit))
        ev = 2 * n * np.log(r / o)
        inside = any(since < e.at <= at and e.rise * rise > 0 for e in plain)
        if ev < (_LOW if inside else _LEAST_EVIDENCE) or (o > _RAT * r and not inside):
            continue
        for line in lines[a : b + 1]:
            rises[line.first + 1 : line.last + 1] = line.slope
        for i in range(max(a, 1), min(b + 2, len(lines))):
            p, q = lines[i - 1], lines[i]
            jump = q.start - p.end
            slope = max(p.slope, q.slope, key=abs)
            if abs(jump - slope) < max(_JUMP, _JN * noise[q.first]):
                rises[q.first] = jump
                if jump / (slope or 1) > 0.5:
                    since, at = min(since, p.last), max(at, q.first)
        spans.append((since, at))
    trend = np.cumsum(rises)
    found = steps.find_steps(values, trend)
    ends = [0, *(s.at for s in found), len(values)]
    done = 0
    for since, at in spans:
        for lo, hi in pairwise(ends):
            s, e = max(since, lo, done), min(at, hi - 1)
            if e - s >= _MINLEN:
                before, after = (
                    steps.level_at(x, values, trend, range(max(lo, x - 10), min(hi, x + 11)))
                    for x in (s, e)
                )
                d = Step(e, before, after, s)
                if abs(d.rise) >= _SMALLEST:
                    found.append(d)
                    done = e

    def held(e):
        return (
            not e.gradual
            and len(values) - e.at < _HN
            and abs(e.rise) < _HS
            and (logs[e.at + 3 : e.at + 5].mean() - logs[e.at : e.at + 2].mean()) / e.rise > _HR
        )

    return sorted(e for e in found if not held(e))


def _medians(x, n):
    return np.median(sliding_window_view(x, n), axis=1)


def _lines(logs: Floats, weights: Floats) -> list[_Line]:
    n = len(logs)
    L = min(n, _LONGEST_LINE)
    y, w = (sliding_window_view(np.pad(e, (L - 1, 0)), L)[:, ::-1] for e in (logs, weights))
    y = y - y[:, :1]
    x = -np.arange(L)
    sw, sx, sy, sxx, sxy, syy = (np.cumsum(w * e, axis=1) for e in (1, x, y, x * x, x * y, y * y))
    sxx = sxx - sx * sx / sw
    sxy = sxy - sx * sy / sw
    syy = syy - sy * sy / sw
    slope = np.divide(sxy, sxx, out=np.zeros_like(sxy), where=(-x >= _LL - 1) & (sxx > 0))
    gain = slope * sxy
    sloping = (gain > _SLOPE_PRICE) & (np.abs(slope) < _STEEPEST) & (np.abs(slope * x) >= _MR)
    slope *= sloping
    cost = syy - sloping * (gain - _SLOPE_PRICE) + _LINE_PRICE
    end = logs[:, None] + (sy - slope * sx) / sw
    best = np.zeros(n + 1)
    back = []
    for i in range(n):
        t = best[i::-1][:L] + cost[i, : i + 1]
        k = int(t.argmin())
        best[i + 1] = t[k]
        back.append(k)
    out = []
    i = n - 1
    while i >= 0:
        k = back[i]
        out.append(_Line(i - k, i, end[i, k], slope[i, k], gain[i, k]))
        i -= k + 1
    return out[::-1]
