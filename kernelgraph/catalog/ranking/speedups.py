"""Speedups of one side over another, and the geomeans that may fairly be taken of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.runs import units

SPEED, MEMORY = "speed", "memory"
_LARGEST_RATIO = 1e300


class Best(NamedTuple):
    """One side's best ranked run in a group."""

    run: str
    value: float
    metric: str
    unit: str
    gpu: str
    operation: str | None

    @property
    def measure(self) -> str:
        """Times and rates are both speed. Any other figure is averaged only with its like."""
        kind = units.kind_of(self.unit)
        if kind == "size":
            return MEMORY
        is_speed = units.tells_direction(self.unit)
        return SPEED if is_speed else cut(self.metric.removesuffix(units.HIGHER_ENDING))


class Speedup(NamedTuple):
    group: str
    candidate: Best
    baseline: Best
    times: float  # Above 1, the candidate is the better.


@dataclass(frozen=True)
class Geomean:
    measure: str
    gpu: str | None
    operation: str | None
    speedups: list[float]

    @property
    def times(self) -> float:
        return geometric_mean(self.speedups)


def speedups(candidate: dict[str, Best], baseline: dict[str, Best]) -> list[Speedup]:
    """One for each group that has both, in the order of the groups' ids."""
    return [
        Speedup(group, candidate[group], baseline[group], _times(candidate[group], baseline[group]))
        for group in sorted(candidate.keys() & baseline.keys())
    ]


def _times(ours: Best, theirs: Best) -> float:
    """A ranked value is above 0, but the ratio of two may be more than a float holds."""
    is_rate = units.direction_of(ours.unit, ours.metric) is units.Direction.HIGHER_IS_BETTER
    ratio = ours.value / theirs.value if is_rate else theirs.value / ours.value
    return min(max(ratio, 1 / _LARGEST_RATIO), _LARGEST_RATIO)


def geomeans(
    found: Iterable[Speedup], *, by_gpu: bool = False, by_operation: bool = False
) -> list[Geomean]:
    """Speed comes first. Within a measure, those of the most groups do."""
    parts = defaultdict[tuple[str, str | None, str | None], list[float]](list)
    for each in found:
        best = each.candidate
        gpu, operation = best.gpu if by_gpu else None, best.operation if by_operation else None
        parts[best.measure, gpu, operation].append(each.times)
    return sorted(
        (Geomean(*key, times) for key, times in parts.items()),
        key=lambda each: (each.measure != SPEED, each.measure, -len(each.speedups)),
    )


def overall(found: Iterable[Speedup]) -> float | None:
    """That of speed, or else of the only measure. Several others have no one figure."""
    means = geomeans(found)
    return means[0].times if len(means) == 1 or (means and means[0].measure == SPEED) else None
