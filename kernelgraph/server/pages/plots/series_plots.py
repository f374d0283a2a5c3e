"""Computes the coordinates of a series' plot, large or small."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import times_worse_in_words
from kernelgraph.catalog.history import noise
from kernelgraph.catalog.runs import units
from kernelgraph.server.pages.plots import scales
from kernelgraph.server.pages.plots.plots import Mark, Plot
from kernelgraph.server.pages.plots.scales import Scale

Data = dict[str, Any]
# With more commits than this their points overlap, so only the changes are links.
_MOST_LINKED = 1000
_DATE_TICKS = (0.06, 0.28, 0.5, 0.72, 0.94)
_FLAT = 1.1  # A small plot spans at least this ratio, or any noise would look like a change.
_LONGEST_TEXT, _LETTER_WIDTH, _TEXT_GAP = 48, 7, 20


@dataclass(frozen=True)
class Flag:
    """A change, at the first commit of its new level."""

    mark: Mark
    change: Data
    since: float  # where the last commit of its old level is


@dataclass(frozen=True)
class Transition:
    x: float
    label: str
    text: str  # It is empty where there is no room for it.
    is_left: bool


@dataclass(frozen=True)
class SeriesPlot(Plot):
    width, height, left, right, top, bottom = 900, 352, 58, 888, 38, 304

    line: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    bands: list[str] = field(default_factory=list)
    points: list[Mark] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)


def _is_drift(stretch: Data) -> bool:
    return bool(stretch["change"] and stretch["change"]["gradual"])


def _levels(stretch: Data) -> list[float]:
    """Where it begins and where it ends, which differ only in a drift."""
    change = stretch["change"]
    return [change["before"], change["after"]] if _is_drift(stretch) else [stretch["value"]] * 2


def _band(stretch: Data) -> list[float]:
    """Its four corners, from the lower left and against the clock."""
    ratio, (first, last) = noise.threshold(stretch["noise"]), _levels(stretch)
    return [first / ratio, last / ratio, last * ratio, first * ratio]


def _span(stretch: Data) -> tuple[int, int]:
    """The indexes of its change's last commit at the old level, and first at the new."""
    start = stretch["start"]
    return max(start - 1, 0), stretch["end"] - 1 if _is_drift(stretch) else start


def large(series: Data, base: str) -> SeriesPlot | None:
    data, group = series["plot"], series["group"]
    values, last = data["values"], len(data["values"]) - 1
    if not values:
        return None
    ticks = sorted({round(share * last) for share in _DATE_TICKS})
    edges = [edge for stretch in data["stretches"] for edge in _band(stretch)]
    plot = SeriesPlot(
        "Each commit",
        Scale(-0.5, last + 0.5, False, "commits", [(n, data["times"][n][:10]) for n in ticks]),
        scales.measured([*values, *edges], group["metric"], group["unit"]),
        note=f"{group['direction'].replace('_', ' ').capitalize()}. The band is the noise.",
    )

    def mark(index: int, remark: str = "") -> Mark:
        result = units.display(values[index], group["unit"])
        label = f"{result} at {data['shas'][index][:12]}, {data['times'][index][:10]}{remark}"
        url = f"{base}/runs/{data['runIds'][index]}"
        return Mark(plot.x(index), plot.y(values[index]), url, label)

    plot.line.extend(f"{plot.x(index)} {plot.y(value)}" for index, value in enumerate(values))
    plot.points.extend(map(mark, range(len(values)) if len(values) <= _MOST_LINKED else ()))
    for stretch in data["stretches"]:
        left, right = plot.x(stretch["start"] - 0.5), plot.x(stretch["end"] - 0.5)
        corners = zip((left, right, right, left), map(plot.y, _band(stretch)), strict=True)
        plot.bands.append(f"M{'L'.join(f'{x} {y}' for x, y in corners)}Z")
        begins, ends = map(plot.y, _levels(stretch))
        plot.levels.append(f"M{left} {begins}L{right} {ends}")
        if change := stretch["change"]:
            since, at = _span(stretch)
            size = times_worse_in_words(change["timesWorse"], change["before"], change["after"])
            first = mark(at, f": {size}")
            if change["gradual"]:
                first = replace(first, label=f"A drift over {at - since:,} commits: {size}")
            plot.flags.append(Flag(first, change, plot.x(since)))
    plot.transitions.extend(_transitions(plot, data))
    return plot


def _transitions(plot: Plot, data: Data) -> Iterator[Transition]:
    """Each has its text on whichever side has room before the next mark."""
    places = [plot.x(each["start"] - 0.5) for each in data["transitions"]]
    taken: float = plot.left
    for each, (x, following) in zip(
        data["transitions"], pairwise([*places, plot.width]), strict=True
    ):
        text = cut(each["summary"], _LONGEST_TEXT)
        width = _LETTER_WIDTH * len(text) + _TEXT_GAP
        is_left, is_right = x - width >= taken, x + width <= following
        yield Transition(x, each["summary"], text if is_left or is_right else "", is_left)
        taken = x + width if is_right and not is_left else x


@dataclass(frozen=True)
class SmallPlot:
    width, height = 160, 32

    line: str
    flags: list[tuple[str, Data]]  # each change, with the path that marks it


def small(data: Data) -> SmallPlot:
    logs = noise.logs_of(data["values"]) or [0]
    middle, span = (max(logs) + min(logs)) / 2, max(max(logs) - min(logs), math.log(_FLAT))

    def x(index: int) -> float:
        return round(2 + (SmallPlot.width - 4) * index / max(len(logs) - 1, 1), 1)

    heights = (SmallPlot.height * (0.5 - 0.85 * (each - middle) / span) for each in logs)
    line = "L".join(f"{x(index)} {y:.1f}" for index, y in enumerate(heights))

    def flag(stretch: Data) -> str:
        since, at = map(x, _span(stretch))
        return f"M{at} 0V{SmallPlot.height}" + f"H{since}V0Z" * _is_drift(stretch)

    flags = [(flag(each), each["change"]) for each in data["stretches"] if each["change"]]
    return SmallPlot(f"M{line}h0", flags)
