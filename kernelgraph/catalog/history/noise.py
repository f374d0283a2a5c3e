"""A series' recent level and its noise.

The work is done on logarithms, so that one rule serves times and rates of any size.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

RECENT_COMMITS = 30  # The noise is taken from this many.
FEWEST_COMMITS = 8
LEVEL_COMMITS = 5
# This many times the noise is still no change. For normal noise, `noise_of` allows about that.
DEVIATIONS = 2.3
_NEIGHBOURS = 3  # A value is held against the median of itself and this many on each side.
_PERCENTILE, _FEWEST_SPIKES = 0.9, 2
_PAST_WORST, _MOST_PAST_GAP = 0.05, 0.2
_LARGEST_NOISE = 5.0


def level_of(values: Sequence[float]) -> float:
    """The median follows a lasting step after three commits, and ignores a spike."""
    return median(values[-LEVEL_COMMITS:])


def offset_of(values: Sequence[float]) -> float:
    """Zero has no logarithm, so values that include it are all raised by the least of the rest."""
    return min((abs(each) for each in values if each), default=1) if 0 in values else 0


def logs_of(values: Sequence[float]) -> list[float]:
    offset = offset_of(values)
    return [math.log(abs(each) + offset) for each in values]


def excesses_of(scores: Sequence[float]) -> list[float]:
    """How much worse each score is than those around it. A lasting step leaves no excess."""
    sign = -1 if min(scores) < 0 else 1
    logs = [sign * each for each in logs_of(scores)]
    return [
        each - median(logs[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1])
        for at, each in enumerate(logs)
    ]


def noise_of(scores: Sequence[float]) -> float | None:
    """The standard deviation of one score, as a share. Too few scores give None.

    A runner's spikes are slow ones, so only the worse side is measured. Its worst tenth is left
    out, since a threshold that allowed for rare spikes would let any slowdown through.
    """
    if (count := len(scores)) < FEWEST_COMMITS:
        return None
    excesses = sorted(excesses_of(scores))
    usual = excesses[min(int(_PERCENTILE * (count - 1)), count - 1 - _FEWEST_SPIKES)]
    # Where spikes are common, doubling them would allow far more than has ever been seen.
    allowed = min(2 * usual, excesses[-1] + _PAST_WORST)
    # A percentile of few values is often too low, so the gaps between neighbours set a floor.
    gap = median(abs(b - a) for a, b in pairwise(logs_of(scores)))
    floor = gap + min(gap * 24 / count, _MOST_PAST_GAP)
    return min(max(allowed, floor) / DEVIATIONS, _LARGEST_NOISE)


def threshold(noise: float | None) -> float:
    """How many times worse than the level this noise may make a result."""
    return math.exp(DEVIATIONS * min(noise or 0, _LARGEST_NOISE))
