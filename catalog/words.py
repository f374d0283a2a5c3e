"""Figures in words, for messages and pages."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times_worse_in_words(ratio: float) -> str:
    size, way = (ratio, "worse") if ratio > 1 else (1 / ratio, "better")
    if size > 1e300:  # A change from or to 0 has such a ratio, since JSON has no infinity.
        return f"∞× {way}"
    return f"{size - 1:.1%} {way}" if size < 2 else f"{size:.3g}× {way}"


def share(fraction: float) -> str:
    if fraction < 0.001:
        return "under 0.1%"
    return f"{fraction:,.0%}" if fraction >= 0.0995 else f"{fraction:.1%}"
