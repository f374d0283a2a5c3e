"""Computes the plots of an operation: each group's best result against one axis of its shape."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.server.pages.common.rendering import software_line
from kernelgraph.server.pages.plots import scales
from kernelgraph.server.pages.plots.plots import Data, Line, Mark, Plot, describe, names_apart

MOST_SERIES = 6  # This is how many colours there are.


class Point(NamedTuple):
    group: Data
    numbers: dict[str, float]
    words: dict[str, str]

    @property
    def value(self) -> float:
        found: float = self.group["leader"]["primaryMeasurement"]["value"]
        return found


class Curve(NamedTuple):
    name: str
    points: list[Point]
    is_joined: bool


def points_of(groups: list[Data]) -> list[Point]:
    points = []
    for group in groups:
        stated = {each["key"]: each["value"] for each in group["workload"]["parameters"]}
        stated.pop("seed", None)  # It says nothing of the problem's size or kind.
        numbers = {name: n for name, text in stated.items() if (n := _number(text)) is not None}
        words = {name: text for name, text in stated.items() if name not in numbers}
        points += [Point(group, numbers, words)] if group["leader"] else []
    return points


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def varying_axes(points: list[Point]) -> list[str]:
    """Most values first. A scalar such as `alpha` counts only where no size varies."""
    values = defaultdict[str, set[float]](set)
    for point in points:
        for name, number in point.numbers.items():
            values[name].add(number)
    varying = sorted((n for n in values if len(values[n]) > 1), key=lambda n: (-len(values[n]), n))
    sizes = {each["name"] for point in points for each in point.group["axisRanges"]}
    return [name for name in varying if name in sizes] or varying


def best_by_axis(points: list[Point], axis: str) -> list[Plot]:
    """Each metric has plots of its own, and as many as it takes to give each series a colour."""
    by_metric = defaultdict[tuple[str, str], list[Point]](list)
    for point in points:
        if axis in point.numbers:
            by_metric[point.group["metric"], point.group["unit"]].append(point)
    plots: list[Plot] = []
    for metric, found in by_metric.items():
        series = curves_of(found, axis)
        count = math.ceil(len(series) / MOST_SERIES)
        ends = [len(series) * part // count for part in range(count + 1)]
        plots += (_plot(series[start:end], axis, *metric) for start, end in pairwise(ends))
    return plots


def curves_of(points: list[Point], axis: str) -> list[Curve]:
    return [each for pair in _series_of(points) for each in _lines_of(*pair, axis)]


def _series_of(points: list[Point]) -> list[tuple[str, list[Point]]]:
    """Points share a series if they have one operation, environment, protocol and set of words."""
    names = dict.fromkeys(name for point in points for name in point.words)
    telling = [name for name in names if len({point.words.get(name) for point in points}) > 1]
    settings = defaultdict[tuple[str, ...], list[Point]](list)
    for point in points:
        group, said = point.group, (point.words.get(name) for name in telling)
        name = ", ".join(filter(None, [group["environment"]["hardware"]["product"], *said]))
        parts = (group["environment"], group["protocol"], group["workload"]["operation"])
        settings[name, *(part["id"] for part in parts)].append(point)
    taken = Counter(key[0] for key in settings)
    return [
        (name if taken[name] == 1 else f"{name} ({_setup(found[0].group)})", found)
        for (name, *_), found in sorted(settings.items(), key=itemgetter(0))
    ]


def _lines_of(name: str, points: list[Point], axis: str) -> list[Curve]:
    """A line through points that differ on another axis too would mislead, so each has its own."""
    # In a sweep of squares, `n` and `k` are only other names for `m`.
    others = {
        n for point in points for n, size in point.numbers.items() if size != point.numbers[axis]
    }
    telling = sorted(n for n in others if len({point.numbers.get(n) for point in points}) > 1)
    curves = defaultdict[tuple[tuple[str, float], ...], list[Point]](list)
    for point in points:
        curves[tuple((n, point.numbers[n]) for n in telling if n in point.numbers)].append(point)
    lines, loose = list[Curve](), list[Point]()
    for sizes, found in sorted(curves.items(), key=itemgetter(0)):
        if 1 < len(found) == len({point.numbers[axis] for point in found}):
            label = ", ".join([name, *(f"{n} = {size:.10g}" for n, size in sizes)])
            lines.append(Curve(label, found, is_joined=True))
        else:
            loose += found
    rest = Curve(f"{name}, other shapes" if lines else name, loose, is_joined=False)
    return [*lines, rest] if loose else lines


def _setup(group: Data) -> str:
    software = software_line(group["environment"]["software"], ", ")
    return ", ".join(filter(None, [group["protocol"]["harness"]["name"], software]))


def _plot(series: list[Curve], axis: str, metric: str, unit: str) -> Plot:
    points = [point for line in series for point in line.points]
    sizes = [point.numbers[axis] for point in points]
    plot = Plot(
        f"The best {metric} against {axis}",
        scales.numeric(sizes, axis, whole=all(map(float.is_integer, sizes))),
        scales.measured([point.value for point in points], metric, unit),
    )
    for name, found, is_joined in series:
        marks = sorted((_mark(plot, point, axis) for point in found), key=attrgetter("x"))
        line = "M" + "L".join(f"{mark.x} {mark.y}" for mark in marks) if is_joined else ""
        plot.series.append(Line(marks, cut(name, LONGEST_LABEL), line))
    if len(series) > 1:
        return plot
    by_kernel = defaultdict[str, list[Mark]](list)
    for point, kernel in zip(points, names_apart([p.group["leader"] for p in points]), strict=True):
        by_kernel[kernel].append(_mark(plot, point, axis))
    if len(by_kernel) > MOST_SERIES:
        return plot
    # With one line, the colours are free to say which kernel is best at each size.
    [only], kernels = plot.series, [Line(marks, name) for name, marks in by_kernel.items()]
    return replace(plot, series=kernels, trace=only.line, note=f"{only.name}, by the best kernel")


def _mark(plot: Plot, point: Point, axis: str) -> Mark:
    leader, label = point.group["leader"], cut(point.group["workload"]["label"])
    x, y = plot.x(point.numbers[axis]), plot.y(point.value)
    return Mark(x, y, leader["url"], f"{label}: {describe(leader)}")
