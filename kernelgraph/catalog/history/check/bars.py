"""The bar that a new result must clear: a baseline, and how much worse than it may pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.history import noise
from kernelgraph.catalog.runs.units import Direction

# A bar that lets a result be this much worse, with no tolerance, is too noisy to rely on.
NOTABLE = 0.25


@dataclass(frozen=True, kw_only=True)
class Bar:
    baseline: float
    direction: Direction
    tolerance: float
    amount: float = 0  # A change of no more than this passes, whatever share it is.
    noise: float | None = None
    offset: float = 0  # The noise is a share of the baseline plus this. See `noise.offset_of`.
    # Rounding to whole nanoseconds may have moved the baseline, or the result, by this much.
    baseline_error: float = 0
    result_error: float = 0

    @property
    def limit(self) -> float:
        """The worst value that passes."""
        baseline, times = self.baseline + self.baseline_error, noise.threshold(self.noise)
        if self.direction is Direction.HIGHER_IS_BETTER:
            by_noise = (baseline + self.offset) / times - self.offset
            return max(min(baseline / (1 + self.tolerance), baseline - self.amount, by_noise), 0)
        by_noise = (baseline + self.offset) * times - self.offset
        tolerated = max(baseline * (1 + self.tolerance), baseline + self.amount)
        return max(tolerated, by_noise) + self.result_error

    def times_worse(self, value: float, than: float | None = None) -> float:
        """Infinite where a size has grown from 0, or a count to be raised has fallen to it."""
        than = self.baseline if than is None else than
        over, under = (
            (value, than) if self.direction is Direction.LOWER_IS_BETTER else (than, value)
        )
        return 1 if over == under else round(over / under, 9) if under else math.inf

    def fails(self, value: float) -> bool:
        return self.times_worse(value, self.limit) > 1

    def is_beaten_by(self, value: float) -> bool:
        """Whether the baseline would fail, if it came after this value."""
        mine, theirs = self.baseline_error, self.result_error
        turned = replace(self, baseline=value, baseline_error=theirs, result_error=mine)
        return turned.fails(self.baseline)

    @property
    def is_too_noisy(self) -> bool:
        strictest = replace(self, tolerance=0, amount=0)
        return self.times_worse(strictest.limit) >= 1 + NOTABLE

    def on_series(self, values: Sequence[float], since: int = 0) -> Self:
        """The bar of a series' recent values. With too few of them, it keeps its own noise.

        `since` is the index of one that was accepted, before which none counts for the level.
        """
        spread = noise.noise_of([self.direction.score(each) for each in values])
        bar = replace(self, baseline=noise.level_of(values[since:]))
        return bar if spread is None else replace(bar, noise=spread, offset=noise.offset_of(values))

    def at_newest(self, values: Sequence[float], result: float) -> Self | None:
        """The bar of the newest commit, if that is itself too slow and may explain the result.

        A slowdown that was merged is not the fault of the next pull request.
        """
        if not (self.fails(result) and self.fails(values[-1])):
            return None
        newest = replace(self, baseline=values[-1])
        if self.fails(values[-2]) or not newest.is_beaten_by(result):
            return newest
        # One slow commit may be a spike, which must not hide a slowdown that is smaller than it.
        is_notable = self.times_worse(result) >= 1 + NOTABLE
        return None if is_notable or self._has_spike(values) else newest

    def _has_spike(self, values: Sequence[float]) -> bool:
        excesses = noise.excesses_of([self.direction.score(each) for each in values[:-1]])
        return math.exp(min(max(excesses), 700)) > max(
            1 + self.tolerance, noise.threshold(self.noise)
        )
