"""Computes the plots of an operation: each group's best result against one axis of its shape."""

import math
from collections import Counter, defaultdict
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from catalog.limits import LONGEST_LABEL, cut
from server.pages import scales
from server.pages.plots import Data, Mark, Plot, Series, describe
from server.pages.rendering import software_line

MOST_SERIES = 6  # This is how many colours there are.


class Point(NamedTuple):
    group: Data
    numbers: dict[str, float]
    words: dict[str, str]

    @property
    def value(self) -> float:
        found: float = self.group["leader"]["primaryMeasurement"]["value"]
        return found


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
    """Sizes, which are whole numbers, come first, and then those with the most values."""
    values = defaultdict[str, set[float]](set)
    for point in points:
        for name, number in point.numbers.items():
            values[name].add(number)

    def key(name: str) -> tuple[bool, int, str]:
        return not all(map(float.is_integer, values[name])), -len(values[name]), name

    return sorted((name for name, found in values.items() if len(found) > 1), key=key)


def best_by_axis(points: list[Point], axis: str) -> list[Plot]:
    """Each metric has plots of its own, and as many as it takes to give each series a colour."""
    by_metric = defaultdict[tuple[str, str], list[Point]](list)
    for point in points:
        if axis in point.numbers:
            by_metric[point.group["metric"], point.group["unit"]].append(point)
    plots: list[Plot] = []
    for metric, found in by_metric.items():
        series = _series_of(found)
        count = math.ceil(len(series) / MOST_SERIES)
        ends = [len(series) * part // count for part in range(count + 1)]
        plots += (_plot(series[start:end], axis, *metric) for start, end in pairwise(ends))
    return plots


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


def _setup(group: Data) -> str:
    software = software_line(group["environment"]["software"], ", ")
    return ", ".join(filter(None, [group["protocol"]["harness"]["name"], software]))


def _plot(series: list[tuple[str, list[Point]]], axis: str, metric: str, unit: str) -> Plot:
    points = [point for _, found in series for point in found]
    sizes = [point.numbers[axis] for point in points]
    plot = Plot(
        f"The best {metric} against {axis}",
        scales.numeric(sizes, axis, whole=all(map(float.is_integer, sizes))),
        scales.measured([point.value for point in points], metric, unit),
    )
    for name, found in series:
        # A line through points that differ on another axis too would mislead.
        curves = defaultdict[frozenset[tuple[str, float]], list[Mark]](list)
        for point in found:
            leader, label = point.group["leader"], cut(point.group["workload"]["label"])
            x, y = plot.x(point.numbers[axis]), plot.y(point.value)
            others = frozenset(pair for pair in point.numbers.items() if pair[0] != axis)
            curves[others].append(Mark(x, y, leader["url"], f"{label}: {describe(leader)}"))
        marks = [mark for curve in curves.values() for mark in curve]
        line = "".join(map(_line, curves.values()))
        plot.series.append(Series(marks, cut(name, LONGEST_LABEL), line))
    return plot


def _line(marks: list[Mark]) -> str:
    if len(marks) < 2 or len({mark.x for mark in marks}) < len(marks):
        return ""
    return "M" + "L".join(f"{mark.x} {mark.y}" for mark in sorted(marks, key=attrgetter("x")))
