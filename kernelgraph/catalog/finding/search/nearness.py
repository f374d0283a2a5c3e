"""How far one size, type or GPU is from another. Distances are in doublings, so they add up."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from kernelgraph.catalog.hardware import gpus, number_types
from kernelgraph.catalog.ranking.differences import Difference

FAR_TIMES = 4
# Another type of the same width takes about the same time, so it is nearer than half the size.
_OTHER_TYPE, _EACH_DOUBLING_OF_WIDTH = 0.5, 2


@dataclass(frozen=True)
class Miss:
    difference: Difference  # Its two values are the one searched for and the one found.
    distance: float = 0

    @property
    def is_axis(self) -> bool:
        return self.difference.path.startswith("axes.")


def closeness(misses: Collection[Miss]) -> tuple[int, float, int]:
    """Less is closer. An axis that is not there at all is further off than any of its values."""
    distances = [miss.distance for miss in misses if math.isfinite(miss.distance)]
    return len(misses) - len(distances), round(sum(distances), 9), len(misses)


def times_off(misses: Iterable[Miss]) -> float:
    """The product of the ratios between the sizes that were asked for and those that were found."""
    doublings = sum(m.distance for m in misses if m.is_axis and math.isfinite(m.distance))
    return round(math.pow(2, min(doublings, 1000)), 6)


def of_sizes(asked: int, found: int | None) -> float:
    if found is None:
        return math.inf
    if asked > 0 and found > 0:
        return abs(math.log2(asked / found))
    return math.log2(1 + abs(asked - found))


def of_types(asked: Collection[str], found: Collection[str]) -> float:
    """Of mixed types, the widest sets the pace."""
    widths = [
        max(filter(None, map(number_types.bytes_of, each)), default=0) for each in (asked, found)
    ]
    doublings = abs(math.log2(widths[0] / widths[1])) if all(widths) else 0
    return _OTHER_TYPE + _EACH_DOUBLING_OF_WIDTH * doublings


@lru_cache(4096)
def of_gpus(asked: str, found: str) -> tuple[bool, bool, float, str]:
    """Less is nearer. A kernel may not run at all on another maker's GPU, or on another design."""
    one, other = gpus.find(asked), gpus.find(found)
    peaks, apart = list(filter(None, map(gpus.peaks_of, (asked, found)))), math.inf
    if len(peaks) == 2:
        figures = [(each.gb_s, each.tflops.get("fp16")) for each in peaks]
        apart = sum(abs(math.log2(a / b)) for a, b in zip(*figures, strict=True) if a and b)
    if not (one and other):
        return True, True, apart, found
    return one.vendor != other.vendor, one.architecture != other.architecture, apart, found
