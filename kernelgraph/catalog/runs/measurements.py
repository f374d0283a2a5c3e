"""What a run measured, and which of its measurements it is ranked by."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests.run import BenchmarkRun, RunSpec, Timing
from kernelgraph.catalog.runs.units import Direction

NO_METRIC = "none"
DEVIATIONS = ("std", "stddev", "stdev")
_DEVIATIONS_IN_MAD = 1.4826  # This holds for normal noise.
# A manifest's times are whole nanoseconds. This label has what the file said of a short one.
UNROUNDED_LABEL = "unrounded_ns"
# Below this many nanoseconds, rounding may move a time by more than half a percent.
COARSE_BELOW = 100
ROUNDING = 0.5  # the most that rounding moves a time, in nanoseconds


@dataclass(frozen=True)
class Measurement:
    metric: str
    statistic: str
    unit: str
    value: float
    sample_count: int | None = None
    confidence95: tuple[float, float] | None = None
    unrounded: float | None = None

    @property
    def key(self) -> str:
        return f"{self.metric}:{self.statistic}:{self.unit}"

    @property
    def nanoseconds(self) -> float | None:
        return units.convert(self.value, self.unit, "ns")

    @property
    def direction(self) -> Direction:
        return units.direction_of(self.unit, self.metric)

    @property
    def finest(self) -> float:
        """Ranks go by `value`, which is in the digest. Series, ratios and the check go by this."""
        return self.value if self.unrounded is None else self.unrounded

    @property
    def is_coarse(self) -> bool:
        """Whether it is a short time of which only the whole nanoseconds are known."""
        return self.unrounded is None and is_coarse(self.value, self.unit)

    @cached_property
    def display(self) -> str:
        return units.display(self.finest, self.unit)

    @property
    def plausible(self) -> bool:
        nanoseconds = self.nanoseconds
        return self.value > 0 if nanoseconds is None else nanoseconds >= 1

    @property
    def is_result(self) -> bool:
        """No kernel takes no time or has no rate, but one may well allocate nothing."""
        if units.kind_of(self.unit) == "time":
            return self.plausible or bool(self.unrounded)
        may_be_zero = units.direction_of(self.unit) is Direction.LOWER_IS_BETTER
        return self.value >= 0 if may_be_zero else self.value > 0

    def times_behind(self, baseline: "Measurement") -> float | None:
        """Returns a ratio, above 1 if worse than the baseline, or None if they are incomparable."""
        value = units.convert(self.finest, self.unit, baseline.unit)
        if value is None or self.metric != baseline.metric:
            return None
        return times_behind(value, baseline.finest, baseline.direction)


ByStatistic = dict[tuple[str, str], Measurement]  # The key is a metric and a statistic.


def is_coarse(value: float, unit: str) -> bool:
    return unit == "ns" and value < COARSE_BELOW and value == round(value)


def times_behind(value: float, baseline: float, direction: Direction) -> float | None:
    if value <= 0 or baseline <= 0:
        return None
    ratio = value / baseline if direction is Direction.LOWER_IS_BETTER else baseline / value
    return ratio if 0 < ratio < math.inf else None


def primary_with_label(run: BenchmarkRun) -> Measurement | None:
    """A label is outside the digest, so it counts only if it rounds to the manifest's time."""
    primary, label = primary_measurement(run.spec), (run.metadata.labels or {}).get(UNROUNDED_LABEL)
    if primary and label and run.spec.timing:
        with suppress(ValueError):
            if float(label) > 0 and abs(float(label) - primary.value) <= ROUNDING:
                return replace(primary, unrounded=float(label))
    return primary


def primary_measurement(spec: RunSpec) -> Measurement | None:
    if spec.timing is None:
        return next(iter(_reported(spec)), None)
    latency = spec.timing.latency_ns
    field = _primary_field(spec.timing)
    if field is None:
        return None
    ends = latency.confidence95
    return Measurement(
        "latency",
        spec.timing.primary_statistic,
        "ns",
        getattr(latency, field),
        spec.timing.samples,
        (ends[0], ends[1]) if ends else None,
    )


def all_measurements(spec: RunSpec) -> list[Measurement]:
    """Returns every measurement of a run, with the primary one first."""
    if spec.timing is None:
        return _reported(spec)
    primary = primary_measurement(spec)
    shown = {"minimum": "min", "maximum": "max"}
    others = [
        Measurement("latency", shown.get(field, field), "ns", value, spec.timing.samples)
        for field, value in spec.timing.latency_ns
        if isinstance(value, int) and field != _primary_field(spec.timing)
    ]
    return [*filter(None, [primary]), *others, *_reported(spec)]


def standard_deviation(spec: RunSpec, primary: Measurement) -> float | None:
    """Returns the primary metric's reported standard deviation, if any, in the primary unit."""
    return stated_as(DEVIATIONS, by_statistic(spec), primary)


def reported_noise(spec: RunSpec, primary: Measurement) -> float | None:
    """Returns the best figure that a run gives for its own spread, as a share of its value."""
    mad = spec.timing.latency_ns.mad if spec.timing else None
    low, high = primary.confidence95 or (0, 0)
    figures = by_statistic(spec)
    spread = (
        stated_as(DEVIATIONS, figures, primary)
        or (mad and _DEVIATIONS_IN_MAD * mad)
        or stated_as(("range",), figures, primary)
        or (high - low) / 2
    )
    return abs(spread) / primary.finest if spread and primary.finest > 0 else None


def by_statistic(spec: RunSpec) -> ByStatistic:
    """Where a run states a figure twice, the first counts."""
    return {(each.metric, each.statistic): each for each in reversed(all_measurements(spec))}


def stated_as(statistics: tuple[str, ...], figures: ByStatistic, of: Measurement) -> float | None:
    """Returns another statistic of a measurement's metric, in that measurement's unit."""
    for statistic in statistics:
        if reported := figures.get((of.metric, statistic)):
            return units.convert(reported.value, reported.unit, of.unit)
    return None


def _primary_field(timing: Timing) -> str | None:
    wanted = ("mean", "median") if timing.primary_statistic == "mean" else ("median", "mean")
    return next((name for name in wanted if getattr(timing.latency_ns, name) is not None), None)


def _reported(spec: RunSpec) -> list[Measurement]:
    return [
        Measurement(each.metric, each.statistic, each.unit, each.value, each.sample_count)
        for each in spec.measurements or ()
    ]
