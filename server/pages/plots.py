"""Computes the coordinates of each plot, which the template `plot.html` draws as SVG."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from catalog import units
from catalog.limits import LONGEST_LABEL, cut
from catalog.times import parse_instant
from server.pages import scales
from server.pages.rendering import software_line
from server.pages.scales import Scale

Data = dict[str, Any]
MOST_SERIES = 6


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    url: str
    label: str
    width: float = 0  # A mark with a width is drawn as a bar, and one without as a point.


@dataclass(frozen=True)
class Series:
    marks: list[Mark]
    name: str = ""
    line: str = ""


@dataclass(frozen=True)
class Plot:
    width, height, left, right, top, bottom = 440, 270, 58, 428, 12, 222

    title: str
    across: Scale
    up: Scale
    series: list[Series] = field(default_factory=list)
    note: str = ""

    def x(self, value: float) -> float:
        return round(self.left + self.across.share(value) * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.up.share(value) * (self.bottom - self.top), 1)


def _value(run: Data) -> float:
    value: float = run["primaryMeasurement"]["value"]
    return value


def _describe(run: Data) -> str:
    name = run["implementation"]["name"] if run["implementation"] else run["title"]
    return f"{run['primaryMeasurement']['display']} by {name}"


def record_history(group: Data, records: Data) -> Plot | None:
    runs = [record["run"] for record in reversed(records["nodes"])]
    if not runs:
        return None
    moments = [parse_instant(run["observedAt"]).timestamp() for run in runs]
    cut = records["totalCount"] > len(runs)
    plot = Plot(
        "The record over time",
        scales.dates(moments, "observed (UTC)"),
        scales.measured([_value(run) for run in runs], group["metric"], group["unit"]),
        note=f"The newest {len(runs)} of {records['totalCount']:,} records." if cut else "",
    )
    marks = [
        Mark(plot.x(at), plot.y(_value(r)), r["url"], f"{_describe(r)}, {r['observedAt'][:10]}")
        for at, r in zip(moments, runs, strict=True)
    ]
    steps = "".join(f"H{mark.x}V{mark.y}" for mark in marks[1:])
    plot.series.append(Series(marks, line=f"M{marks[0].x} {marks[0].y}{steps}H{plot.right}"))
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
    plot.series.append(Series(marks))
    return plot


def _parameters(group: Data) -> dict[str, str]:
    return {each["key"]: each["value"] for each in group["workload"]["parameters"]}


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def varying_axes(groups: list[Data]) -> list[str]:
    """Returns the numeric parameters that vary across the groups, those with most values first.

    `seed` is left out, because it does not describe the size of the problem.
    """
    values: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        for name, text in _parameters(group).items():
            if _is_number(text) and name != "seed":
                values[name].add(text)
    varying = [name for name, found in values.items() if len(found) > 1]
    return sorted(varying, key=lambda name: (-len(values[name]), name))


def best_by_axis(groups: list[Data], axis: str) -> list[Plot]:
    """Plots each group's leader against a workload axis, with one plot for each metric.

    Groups share a series if they have the same environment, protocol and text parameters.
    """
    by_metric: dict[tuple[str, str], list[Data]] = defaultdict(list)
    for group in groups:
        if _is_number(_parameters(group).get(axis, "")) and group["leader"]:
            by_metric[group["metric"], group["unit"]].append(group)
    return [_against(found, axis, *metric) for metric, found in by_metric.items()]


def _against(groups: list[Data], axis: str, metric: str, unit: str) -> Plot:
    settings: dict[tuple[str, ...], list[Data]] = defaultdict(list)
    words = [{k: v for k, v in _parameters(g).items() if not _is_number(v)} for g in groups]
    telling = [name for name in words[0] if len({each.get(name) for each in words}) > 1]
    for group, said in zip(groups, words, strict=True):
        environment = group["environment"]
        name = ", ".join([environment["hardware"]["product"], *(said.get(k, "") for k in telling)])
        settings[name, environment["id"], group["protocol"]["id"]].append(group)
    largest = sorted(settings.items(), key=lambda each: (-len(each[1]), each[0]))[:MOST_SERIES]
    shown = [group for _, found in largest for group in found]
    left_out = len(settings) - len(largest)

    def size(group: Data) -> float:
        return float(_parameters(group)[axis])

    plot = Plot(
        f"The best {metric} against {axis}",
        scales.numeric(map(size, shown), axis, whole=all(size(g).is_integer() for g in shown)),
        scales.measured([_value(group["leader"]) for group in shown], metric, unit),
        note=f"{left_out} smaller series are left out." if left_out else "",
    )
    names = [key[0] for key, _ in largest]
    for (name, *_), found in largest:
        marks = [
            Mark(
                plot.x(size(group)),
                plot.y(_value(group["leader"])),
                group["leader"]["url"],
                f"{cut(group['workload']['label'])}: {_describe(group['leader'])}",
            )
            for group in sorted(found, key=size)
        ]
        # Where other axes vary too, a line through the points would mislead.
        is_curve = all(a.x != b.x for a, b in pairwise(marks))
        line = "M" + "L".join(f"{mark.x} {mark.y}" for mark in marks) if is_curve else ""
        if names.count(name) > 1:
            software = found[0]["environment"]["software"]
            name += f" ({software_line(software, ', ') or 'other setup'})"
        plot.series.append(Series(marks, cut(name, LONGEST_LABEL), line))
    return plot
