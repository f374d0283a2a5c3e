"""Figures in words, for messages and pages."""

from decimal import Decimal

_LARGEST_RATIO = 1e9
_MOST_DECIMALS = 9


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float) -> str:
    """Three digits, or the whole number if that has more. It never has an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{Decimal(f'{value:.3g}'):f}"


def ratio_in_figures(ratio: float) -> str:
    """Only equal values read `1×`, so a ratio near 1 gets the digits that tell it from 1."""
    if ratio > 1e300:  # A change from or to 0 has such a ratio, since JSON has no infinity.
        return "∞×"
    if ratio > _LARGEST_RATIO:
        return f"over {figure(_LARGEST_RATIO)}×"
    if 0 < ratio < 1 / _LARGEST_RATIO:
        return f"under {figure(1 / _LARGEST_RATIO)}×"
    if not 0.1 <= ratio < 1.9995:
        return f"{figure(ratio)}×"
    digits = next((n for n in range(3, _MOST_DECIMALS + 1) if round(ratio, n) != 1), 0)
    return f"{ratio:.{digits}f}×"


def gap_in_words(times_behind: float) -> str:
    way, size = ("behind", times_behind) if times_behind > 1 else ("ahead", 1 / times_behind)
    return "level" if size == 1 else f"{ratio_in_figures(size)} {way}"


def times_worse_in_words(ratio: float, before: float, after: float) -> str:
    """A percentage is a share of `before`, whichever way is better, as a reader works it out."""
    size, way = (ratio, "worse") if ratio > 1 else (1 / ratio, "better")
    if size >= 1.995:
        return f"{ratio_in_figures(max(size, 2))} {way}"
    return f"{share(abs(after / before - 1))} {way}"


def share(fraction: float) -> str:
    if fraction < 0.001:
        return "under 0.1%"
    return f"{fraction:,.0%}" if fraction >= 0.0995 else f"{fraction:.1%}"
