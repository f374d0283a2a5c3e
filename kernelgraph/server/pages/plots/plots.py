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
    """A series may lose the lead by a newer commit, which sets no record. The line breaks there."""
    records = group["records"]["nodes"]
    if not records:
        return None
    runs = [record["run"] for record in records]
    beaten = [record["previous"] or record["run"] for record in records]
    leader = next((edge["node"] for edge in group["top"]["edges"]), None)
    held = [
        later is not None and _value(later) == _value(run)
        for run, later in zip(runs, [*beaten[1:], leader], strict=True)
    ]
    moments = [parse_instant(run["countsFrom"]).timestamp() for run in runs]
    total = group["records"]["totalCount"]
    plot = Plot(
        "The record over time",
        scales.dates(moments, "date (UTC)"),
        scales.measured(list(map(_value, runs + beaten)), group["metric"], group["unit"]),
        note=f"The newest {len(runs)} of {total:,} records. " * (total > len(runs))
        + "Where the line stops, a newer commit moved the lead." * (not all(held)),
    )
    marks = [
        Mark(plot.x(at), plot.y(_value(r)), r["url"], f"{describe(r)}, {r['countsFrom'][:10]}")
        for at, r in zip(moments, runs, strict=True)
    ]
    ends = [*(mark.x for mark in marks[1:]), plot.right]
    line = "".join(
        f"M{mark.x} {plot.y(_value(old))}V{mark.y}" + f"H{end}" * has_held
        for mark, old, end, has_held in zip(marks, beaten, ends, held, strict=True)
    )
    plot.series.append(Line(marks, line=line))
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
