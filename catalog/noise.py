"""A series' recent level and its noise, and how far a new result may lie from that level.

The work is done on logarithms, so that one rule serves times and rates of any size.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, median

RECENT_COMMITS = 20  # The noise is taken from this many.
FEWEST_COMMITS = 8
LEVEL_COMMITS = 5
DEVIATIONS = 2.7  # This many times the noise is still no change.
_IGNORED_SHARE, _FEWEST_IGNORED = 0.15, 2
_LARGEST_NOISE = 5.0


def level_of(values: Sequence[float]) -> float:
    """The median follows a lasting step after three commits, and ignores a spike."""
    return median(values[-LEVEL_COMMITS:])


def noise_of(values: Sequence[float]) -> float | None:
    """The standard deviation of one value, as a share. Too few values give None.

    It comes from the differences between neighbours, of which a step makes one large and a spike
    two. Those are ignored, and the next largest sets the scale. The median difference would miss
    the noise of a runner that is slow for one commit in four.
    """
    if len(values) < FEWEST_COMMITS:
        return None
    differences = sorted(abs(b - a) for a, b in pairwise(map(math.log, values)))
    rank = len(differences) - max(_FEWEST_IGNORED, round(_IGNORED_SHARE * len(differences)))
    # This is what that difference would be, were the noise normal with a deviation of 1.
    expected = NormalDist(0, math.sqrt(2)).inv_cdf((1 + rank / (len(differences) + 1)) / 2)
    return min(differences[rank - 1] / expected, _LARGEST_NOISE)


def threshold(noise: float | None, tolerance: float = 0) -> float:
    """How many times worse than the level a result may be."""
    return max(1 + tolerance, math.exp(DEVIATIONS * min(noise or 0, _LARGEST_NOISE)))
