"""Units: their spellings, which way is better, conversion and display."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from enum import StrEnum

import rfc8785

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_NAME, cut


class Direction(StrEnum):
    LOWER_IS_BETTER = "lower"
    HIGHER_IS_BETTER = "higher"

    def score(self, value: float) -> float:
        """Negates a value of which more is better, so that a lower score always wins."""
        return float(value if self is Direction.LOWER_IS_BETTER else -value)


# A metric with this ending ranks its highest value first, where its unit does not tell.
HIGHER_ENDING = "_higher_is_better"


@dataclass(frozen=True)
class Unit:
    kind: str
    scale: int  # One of this unit equals this many of the smallest unit of its kind.
    symbol: str


UNITS = {
    "ns": Unit("time", 1, "ns"),
    "us": Unit("time", 10**3, "µs"),
    "ms": Unit("time", 10**6, "ms"),
    "s": Unit("time", 10**9, "s"),
    "bytes": Unit("size", 1, "bytes"),
    "kb": Unit("size", 10**3, "kB"),
    "mb": Unit("size", 10**6, "MB"),
    "gb": Unit("size", 10**9, "GB"),
    "kib": Unit("size", 2**10, "KiB"),
    "mib": Unit("size", 2**20, "MiB"),
    "gib": Unit("size", 2**30, "GiB"),
    "gb_s": Unit("bandwidth", 1, "GB/s"),
    "tb_s": Unit("bandwidth", 10**3, "TB/s"),
    "gflops": Unit("throughput", 1, "GFLOPS"),
    "tflops": Unit("throughput", 10**3, "TFLOPS"),
    "tokens_s": Unit("token rate", 1, "tokens/s"),
    "items_s": Unit("item rate", 1, "items/s"),
    "speedup": Unit("speedup", 1, "×"),
}
_SPELLINGS = {
    "b": "bytes",
    "byte": "bytes",
    "gflop_s": "gflops",
    "gflops_s": "gflops",
    "tflop_s": "tflops",
    "tflops_s": "tflops",
    "tok_s": "tokens_s",
    "nanoseconds": "ns",
    "usec": "us",
    "microseconds": "us",
    "msec": "ms",
    "milliseconds": "ms",
    "sec": "s",
    "seconds": "s",
    "x": "speedup",
    "×": "speedup",
}
_PERCENT = re.compile(r"(?:%|percent)(?: ?(?:of )?([a-z][a-z0-9 ]*))?")
_PER = re.compile(r"\s*(/|\bper\b)\s*")
# Only a capital B says bytes: Gbps may be bits.
_BYTES_PER_SECOND = re.compile(r"([kKMGT]i?B)ps")
_SECOND, _OTHER_TIME = "s|secs?|seconds?", "ms|msec|us|usec|ns|min|minute|h|hr|hour"
_RATE = re.compile(
    rf"\w+_({_SECOND})"
    # `tokens_ms` is a rate and `fused_ms` a time, so here the thing counted must be plain to see.
    rf"|(\w+s|\w+_per|it|op|req|elem|tok|img|flop|[kmgt]i?b)_({_OTHER_TIME})"
    r"|(\w+_)?([kmgtpe]?(fl|i)?ops|[kmgt]?i?bps|[fiqrstw]ps|[kmg]?hz|[kmgt](l?u|te)ps)"
)
# A rate for each GPU or each watt is still a rate, and a time is still a time.
_FOR_EACH = re.compile(r"_(per_)?(gpu|device|chip|sm|core|node|user|w|watt)$")
# A token such as `latency_s` or `ns_per_flops` ends like a rate, but is a time.
_NAMES_A_TIME = re.compile(
    rf"({_SECOND}|{_OTHER_TIME})_\w+"
    r"|(\w+_)?(\w*time|latency|duration|elapsed|wall|cpu|gpu|kernel|total|mean|avg|median|min|max"
    rf"|p[0-9]+|pass|fwd|bwd|forward|backward|train|eval|compile)_({_SECOND}|{_OTHER_TIME})"
)
_TIME_FOR_EACH = re.compile(r"(ns|us|ms|s|sec|seconds)_\w+")  # as in `ms/token`
_QUANTITY = re.compile(r"([0-9]+(?:[.,][0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?\s*([^\d\s.,].*)")
_MOST_DIGITS_FOR_ALL, _MOST_MORE_DIGITS = 2, 12
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


def unit_token(text: str) -> str:
    """Normalises a unit's spelling: `µs` becomes `us`, and `TFLOP/s` becomes `tflops`."""
    token = _BYTES_PER_SECOND.sub(r"\1/s", " ".join(text.split())).lower()
    token = _PER.sub("_", re.sub("[µ\N{GREEK SMALL LETTER MU}]", "u", token))
    token = re.sub(r"_sec(ond)?$", "_s", token)
    token = _SPELLINGS.get(token, token)
    if ("%" in token or " " in token) and (share := _PERCENT.fullmatch(token)):
        token = f"percent_of_{share[1].replace(' ', '_')}" if share[1] else "percent"
    if token == "gbps":
        raise Invalid(f"{quoted(text)} may mean bits or bytes. For bytes, write GB/s")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", token):
        raise Invalid(f"{quoted(text)} is not a unit. Known units: {' '.join(UNITS)} %")
    return token


def is_rate(unit: str) -> bool:
    """Whether it counts something in a span of time, as `tops` and `img_s` do."""
    # An old manifest may have a unit of any length, and its end is what tells.
    unit = _FOR_EACH.sub("", unit[-LONGEST_NAME:])
    return bool(_RATE.fullmatch(unit)) and not _NAMES_A_TIME.fullmatch(unit)


def tells_direction(unit: str) -> bool:
    """A count or a percentage does not: it may be of cache hits, or of misses."""
    return unit in UNITS or is_rate(unit) or bool(_TIME_FOR_EACH.fullmatch(unit))


def kind_of(unit: str) -> str:
    return UNITS[unit].kind if unit in UNITS else unit


def direction_of(unit: str, metric: str = "") -> Direction:
    if unit in UNITS:
        higher_wins = UNITS[unit].kind not in ("time", "size")
    else:
        higher_wins = is_rate(unit) or (
            metric.endswith(HIGHER_ENDING) and not tells_direction(unit)
        )
    return Direction.HIGHER_IS_BETTER if higher_wins else Direction.LOWER_IS_BETTER


def symbol_of(unit: str) -> str:
    if unit in UNITS:
        return UNITS[unit].symbol
    if unit == "percent" or unit.startswith("percent_of_"):
        return cut(unit.replace("percent", "%", 1).replace("_", " "))
    if not is_rate(unit):
        return cut(unit)
    return cut(unit.upper() if unit.endswith("ops") else re.sub(r"_(per_)?s$", "/s", unit))


def convert(value: float, unit: str, target: str) -> float | None:
    """Returns None if the units cannot be converted, or if the result overflows."""
    if unit == target:
        return value
    if unit not in UNITS or target not in UNITS or kind_of(unit) != kind_of(target):
        return None
    # Decimal arithmetic makes 13.5 us exactly 13500 ns, so it ties with a run of that value.
    converted = float(Decimal(repr(value)) * UNITS[unit].scale / UNITS[target].scale)
    return converted if math.isfinite(converted) else None


def whole_nanoseconds(value: float, unit: str) -> int:
    return int((Decimal(repr(value)) * UNITS[unit].scale).to_integral_value(ROUND_HALF_UP))


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Quantity":
        """Parses a number above zero and its unit, as in `14.9 us` or `14,9 µs`."""
        match = _QUANTITY.fullmatch(text.strip())
        if match is None:
            raise Invalid(f"{quoted(text)} is not a number and a unit, such as '14.9 us'")
        digits, exponent, unit = match.groups("")
        if _MAYBE_THOUSANDS.fullmatch(digits):
            raise Invalid(
                f"{quoted(digits)} is ambiguous: write {digits.replace(',', '')} "
                f"or {digits.replace(',', '.')}"
            )
        value = float(digits.replace(",", ".") + exponent)
        if not 1e-100 < value < 1e100:
            raise Invalid(f"{quoted(text)} is not a plausible value above zero")
        token = unit_token(unit)
        # People also write a unit in the singular. A file's unit stays, since it is in a digest.
        return cls(value, _SPELLINGS.get(f"{token}s", token) if token not in UNITS else token)

    def in_unit(self, target: str) -> float:
        converted = convert(self.value, self.unit, target)
        if converted is None:
            raise Invalid(
                f"{quoted(self.unit)} does not measure {cut(kind_of(target))}; "
                f"use a unit such as {cut(target)}"
            )
        return converted


def format_number(value: float) -> str:
    """Formats a number as canonical JSON does: 0.000014, not 1.4e-05, and 16, not 16.0."""
    return rfc8785.dumps(float(value)).decode()


def display(value: float, unit: str, more_digits: int = 0) -> str:
    if unit == "speedup":
        return f"{_rounded(value, more_digits)}×"
    if unit not in UNITS or UNITS[unit].kind != "time":
        return f"{_rounded(value, more_digits)} {symbol_of(unit)}".replace(" %", "%")
    nanoseconds = value * UNITS[unit].scale
    if abs(nanoseconds) < 999.5:
        return f"{nanoseconds:.{3 + more_digits}g} ns"
    larger = next(
        (UNITS[name] for name in ("us", "ms") if abs(nanoseconds) < 999.95 * UNITS[name].scale),
        UNITS["s"],
    )
    return f"{_rounded(nanoseconds / larger.scale, more_digits)} {larger.symbol}"


def displays_apart(values: Collection[tuple[float, str]]) -> dict[tuple[float, str], str]:
    """Values that would read the same get more digits, until they do not."""
    # A column reads best with the same digits throughout, but one close pair must not widen it far.
    for more_digits in range(_MOST_DIGITS_FOR_ALL):
        shown = {pair: display(*pair, more_digits) for pair in values}
        if len(set(shown.values())) == len(shown):
            return shown
    return _apart(values, _MOST_DIGITS_FOR_ALL)


def _apart(values: Iterable[tuple[float, str]], more_digits: int) -> dict[tuple[float, str], str]:
    alike = defaultdict[str, list[tuple[float, str]]](list)
    for pair in set(values):
        alike[display(*pair, more_digits)].append(pair)
    shown: dict[tuple[float, str], str] = {}
    for text, pairs in alike.items():
        is_clear = len({convert(*pair, pairs[0][1]) for pair in pairs}) == 1
        if is_clear or more_digits == _MOST_MORE_DIGITS:
            shown |= dict.fromkeys(pairs, text)
        else:
            shown |= _apart(pairs, more_digits + 1)
    return shown


def _rounded(value: float, more_digits: int) -> str:
    if abs(value) < 0.9995 or abs(value) >= 1e15:
        return f"{value:.{3 + more_digits}g}"
    return f"{value:.{more_digits + (2 if abs(value) < 9.995 else 1)}f}"
