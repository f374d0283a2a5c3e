"""An axis of a plot: where a value falls on it, and where its ticks are."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from kernelgraph.catalog.runs import units

_LOG_FROM_RATIO = 8
_MARGIN = 0.05
_DAY = 86400


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool
    label: str
    ticks: list[tuple[float, str]]

    def share(self, value: float) -> float:
        """Returns a value's position on the axis, from 0 at the low end to 1 at the high end."""
        turn: Callable[[float], float] = math.log if self.log else float
        return (turn(value) - turn(self.low)) / (turn(self.high) - turn(self.low))


def _compact(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < size * 1e3 and value % (size / 100) == 0:
            return f"{value / size:g}{suffix}"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 and value % 1 == 0 else f"{value:g}"


def _round_steps(low: float, high: float, whole: bool) -> list[float]:
    rough = (high - low) / 7
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(next(power * n for n in (1, 2, 5, 10) if power * n >= rough), 1 if whole else 0)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _powers(low: float, high: float) -> list[float]:
    exponents = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        found = [v for e in exponents for n in multiples if low <= (v := n * 10.0**e) <= high]
        if len(found) <= 7:
            return found
    return found[:: math.ceil(len(found) / 7)]


def numeric(values: Iterable[float], label: str, *, per: float = 1, whole: bool = False) -> Scale:
    """Fits a linear or log axis to the values. Tick labels show the value divided by `per`."""
    shown = [max(min(value / per, 1e100), -1e100) for value in values]
    low, high = min(shown), max(shown)
    log = low > 1e-100 and high / low >= _LOG_FROM_RATIO
    if log:
        room = (high / low) ** _MARGIN
        low, high = low / room, high * room
    else:
        spread = high - low if high - low > abs(high) * 1e-6 else 0
        room = spread * _MARGIN or max(abs(high) * 0.1, 1e-100)
        low, high = (low - room, high + room) if low or high else (0, 1)
    ticks = _powers(low, high) if log else _round_steps(low, high, whole)
    label += ", log scale" if log else ""
    return Scale(low * per, high * per, log, label, [(t * per, _compact(t)) for t in ticks])


def measured(values: list[float], metric: str, unit: str) -> Scale:
    """Fits an axis to measurements. Times use the unit that suits them."""
    shown = unit
    if units.kind_of(unit) == "time":
        # With a wide range, the unit of the smallest would give the largest too many digits.
        typical = max(min(values), max(values) / 10) * units.UNITS[unit].scale
        shown = next((u for u in ("s", "ms", "us") if typical >= units.UNITS[u].scale), "ns")
    label = f"{metric.removesuffix(units.HIGHER_ENDING)} ({units.symbol_of(shown)})"
    return numeric(values, label, per=units.convert(1, shown, unit) or 1)


def counts(most: int, label: str) -> Scale:
    high = most * (1 + _MARGIN)
    return Scale(0, high, False, label, [(t, _compact(t)) for t in _round_steps(0, high, True)])


def dates(moments: list[float], label: str) -> Scale:
    room = (max(moments) - min(moments)) * _MARGIN or 3 * _DAY
    low, high = min(moments) - room, max(moments) + room
    span = high - low
    grain, pattern = (_DAY, "%Y-%m-%d") if span > 4 * _DAY else (60, "%m-%d %H:%M")
    ticks = sorted({(low + span * share) // grain * grain for share in (0.17, 0.5, 0.87)})
    return Scale(
        low,
        high,
        False,
        label,
        [
            (tick, datetime.fromtimestamp(tick, UTC).strftime(pattern))
            for tick in ticks
            if tick >= low and 0 < tick < 2.5e11
        ],
    )
