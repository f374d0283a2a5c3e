"""Figures in words, for messages and pages."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times_worse_in_words(ratio: float) -> str:
    size, way = (ratio, "worse") if ratio > 1 else (1 / ratio, "better")
    return f"{size - 1:.1%} {way}" if size < 2 else f"{size:.3g}× {way}"
