"""Computes the coordinates of a series' plot, large or small."""

import math
from dataclasses import dataclass, field
from typing import Any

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


@dataclass(frozen=True)
class Flag:
    """A change, at its first commit."""

    mark: Mark
    regression: bool
    commit: Data


@dataclass(frozen=True)
class SeriesPlot(Plot):
    width, height, left, right, top, bottom = 900, 340, 58, 888, 26, 292

    line: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    bands: list[str] = field(default_factory=list)
    points: list[Mark] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)


def _band(stretch: Data) -> tuple[float, float]:
    ratio = noise.threshold(stretch["noise"])
    return stretch["value"] / ratio, stretch["value"] * ratio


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
        low, high = map(plot.y, _band(stretch))
        plot.bands.append(f"M{left} {low}H{right}V{high}H{left}Z")
        plot.levels.append(f"M{left} {plot.y(stretch['value'])}H{right}")
        if change := stretch["change"]:
            size = times_worse_in_words(change["timesWorse"], change["before"], change["after"])
            first = mark(stretch["start"], f": {size}")
            plot.flags.append(Flag(first, change["regression"], change["run"]["commit"]))
    return plot


@dataclass(frozen=True)
class SmallPlot:
    width, height = 160, 32

    line: str
    flags: list[tuple[float, bool]]  # where each change is, and whether it is a regression


def small(data: Data) -> SmallPlot:
    logs = noise.logs_of(data["values"]) or [0]
    middle, span = (max(logs) + min(logs)) / 2, max(max(logs) - min(logs), math.log(_FLAT))

    def x(index: int) -> float:
        return round(2 + (SmallPlot.width - 4) * index / max(len(logs) - 1, 1), 1)

    heights = (SmallPlot.height * (0.5 - 0.85 * (each - middle) / span) for each in logs)
    line = "L".join(f"{x(index)} {y:.1f}" for index, y in enumerate(heights))
    changes = ((each["start"], each["change"]) for each in data["stretches"])
    return SmallPlot(f"M{line}h0", [(x(at), each["regression"]) for at, each in changes if each])
