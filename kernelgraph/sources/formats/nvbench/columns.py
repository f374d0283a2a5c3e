"""Tells the axes of NVBench's CSV from its summaries, which the header does not.

NVBench adds a column when a row first needs it, and writes a row's axes before its summaries. So
the first benchmark's axes stand before `Skipped`, but those of later ones stand among summaries.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile
from operator import itemgetter

Cells = Sequence[str]

_OWN = ("benchmark", "device", "device name")
_POW2 = " (pow2)"
_UNITS = (" (sec)", " (elem/sec)", " (bytes)", " (bytes/sec)", " (%)")
_AXIS_UNITS = (" (bytes)", " (%)")  # An axis may be named with these too.
_RATIOS = ("bwutil", "bwpeak", "hbwpeak", "loadeff", "storeeff", "l1hitrate", "l2hitrate")
# An axis may have one of these names too, so they are summaries only at this offset from a time.
_BESIDE_A_TIME = {"samples": 1, "noise": -1, "batch": -1}


@dataclass(frozen=True)
class Columns:
    axes: list[int]
    doubtful: list[int]  # The file does not prove whether these are axes.


def sort_columns(header: Cells, rows: Sequence[Cells], asked: Collection[str]) -> Columns:
    """`header` and `asked` are in lower case. If any names are asked for, they settle all doubt."""
    name, skipped = header.index("benchmark"), header.index("skipped")
    devices = [index for index, heading in enumerate(header) if heading == "device"]
    axes = [
        index
        for index, heading in enumerate(header)
        if heading and heading not in _OWN and not heading.endswith(_POW2)
        if index < skipped
        or header[index - 1] == heading + _POW2
        or _is_asked(header, index, asked)
    ]
    doubtful: list[int] = []
    for first, added in _late_columns(header, rows, set(axes)):
        states = list(next(groupby(rows[first:], itemgetter(name)))[1])
        proven = _proven_axes(states, added, devices + axes, skipped)
        axes += proven
        rest = list(takewhile(lambda i: not header[i].endswith(_UNITS), added[len(proven) :]))
        if not asked and rows[first - 1][name] != rows[first][name]:
            # A benchmark's states all have its axes, so a column that one lacks is a summary.
            rest = [index for index in rest if all(cells[index] for cells in states)]
            doubtful += rest
            # An axis that tells no states apart most likely has one value.
            axes += takewhile(partial(_is_constant, states), rest)
    return Columns(sorted(axes), doubtful)


def _is_asked(header: Cells, index: int, asked: Collection[str]) -> bool:
    is_namesake = header[index] in _BESIDE_A_TIME and _is_summary(header, index)
    return header[index] in asked and not is_namesake


def _is_constant(states: list[Cells], index: int) -> bool:
    return len({cells[index] for cells in states}) == 1


def _is_summary(header: Cells, index: int) -> bool:
    if offset := _BESIDE_A_TIME.get(header[index]):
        beside = header[index + offset] if index + offset < len(header) else ""
        is_batch_time = beside == "batch gpu (sec)"
        return is_batch_time if header[index] == "batch" else beside.endswith(" (sec)")
    if header[index].endswith(_AXIS_UNITS):
        return header[index].removesuffix(" (%)") in _RATIOS
    return header[index].endswith(_UNITS) or header[index] in _RATIOS


def _late_columns(
    header: Cells, rows: Sequence[Cells], axes: set[int]
) -> Iterator[tuple[int, list[int]]]:
    """Each row but the first that adds columns, with those that precede its known summaries."""
    added = defaultdict(list)
    for index in range(header.index("skipped") + 1, len(header)):
        if header[index] and index not in axes and not header[index].endswith(_POW2):
            added[next((n for n, cells in enumerate(rows) if cells[index]), 0)].append(index)
    for first, columns in sorted(added.items()):
        candidates = list(takewhile(lambda i: not _is_summary(header, i), columns))
        if first and candidates:
            yield first, candidates


def _proven_axes(
    states: list[Cells], added: list[int], known: list[int], skipped: int
) -> list[int]:
    """The columns up to the last that a skipped state fills, or that tells two states apart."""
    keys: list[object] = [tuple(cells[index] for index in known) for cells in states]
    count = 0
    for position, index in enumerate(added, 1):
        before = len(set(keys))
        numbers: dict[object, int] = {}
        pairs = zip(keys, states, strict=True)
        keys = [numbers.setdefault((key, cells[index]), len(numbers)) for key, cells in pairs]
        in_skipped = any(cells[index] and cells[skipped].lower() == "yes" for cells in states)
        if in_skipped or len(numbers) > before:
            count = position
    return added[:count]
