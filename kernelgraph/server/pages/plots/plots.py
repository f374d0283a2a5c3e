"""Computes the coordinates of each plot, which the template `plot.html` draws as SVG."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.runs import units
from kernelgraph.server.pages.plots import scales
from kernelgraph.server.pages.plots.scales import Scale

Data = dict[str, Any]


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    url: str
    label: str
    width: float = 0  # A mark with a width is drawn as a bar, and one without as a point.


@dataclass(frozen=True)
class Line:
    marks: list[Mark]
    name: str = ""
    line: str = ""


@dataclass(frozen=True)
class Plot:
    width, height, left, right, top, bottom = 440, 270, 58, 428, 12, 222

    title: str
    across: Scale
    up: Scale
    series: list[Line] = field(default_factory=list)
    note: str = ""
    trace: str = ""  # the path through the marks of all the series
    roof: str = ""  # the path of a limit that the marks lie under

    def x(self, value: float) -> float:
        return round(self.left + self.across.share(value) * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.up.share(value) * (self.bottom - self.top), 1)


def _value(run: Data) -> float:
    value: float = run["primaryMeasurement"]["value"]
    return value


def name_of(run: Data) -> str:
    name: str = (run["implementation"] or {}).get("name") or run["title"] or run["name"]
    return name


def names_apart(runs: list[Data]) -> list[str]:
    """Each run's kernel, with its project where two projects have one name for theirs."""
    pairs = [
        (name_of(run), ((run["implementation"] or {}).get("project") or {}).get("name"))
        for run in runs
    ]
    makers = Counter(name for name, _ in set(pairs))
    return [
        f"{name} ({project})" if project and makers[name] > 1 else name for name, project in pairs
    ]


def describe(run: Data) -> str:
    return f"{run['primaryMeasurement']['display']} by {name_of(run)}"


def record_history(group: Data) -> Plot | None:
    records = group["records"]
    runs = [record["run"] for record in records["nodes"]]
    if not runs:
        return None
    moments = [parse_instant(run["countsFrom"]).timestamp() for run in runs]
    cut = records["totalCount"] > len(runs)
    plot = Plot(
        "The record over time",
        scales.dates(moments, "date (UTC)"),
        scales.measured([_value(run) for run in runs], group["metric"], group["unit"]),
        note=f"The newest {len(runs)} of {records['totalCount']:,} records." if cut else "",
    )
    marks = [
        Mark(plot.x(at), plot.y(_value(r)), r["url"], f"{describe(r)}, {r['countsFrom'][:10]}")
        for at, r in zip(moments, runs, strict=True)
    ]
    steps = "".join(f"H{mark.x}V{mark.y}" for mark in marks[1:])
    plot.series.append(Line(marks, line=f"M{marks[0].x} {marks[0].y}{steps}H{plot.right}"))
    return plot


def spread(group: Data) -> Plot | None:
    bands, unit = group["spread"], group["unit"]
    if not bands:
        return None
    ends = [band[end] for band in bands for end in ("low", "high")]
    plot = Plot(
        "The spread of results",
        scales.measured(ends, group["metric"], unit),
        scales.counts(max(band["count"] for band in bands), "runs"),
        note="A bar opens the best run in it.",
    )
    marks = []
    for band in bands:
        left, right = plot.x(band["low"]), plot.x(band["high"])
        width = max(right - left - 1, 2) if right > left else 16
        low, high = units.display(band["low"], unit), units.display(band["high"], unit)
        label = f"{band['count']:,} at {low}" + (f" to {high}" if high != low else "")
        start = round((left + right - width) / 2, 1)
        marks.append(Mark(start, plot.y(band["count"]), band["best"]["url"], label, width))
    plot.series.append(Line(marks))
    return plot
