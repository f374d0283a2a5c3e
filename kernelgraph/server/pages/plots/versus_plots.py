"""Computes the plots of `versus`, each with a line for the candidate and one for the baseline."""

from collections import defaultdict
from operator import attrgetter, itemgetter

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import counted, ratio_in_figures
from kernelgraph.catalog.ranking.speedups import SPEED
from kernelgraph.catalog.ranking.versus_report import operation_of
from kernelgraph.server.pages.plots import scales, shape_plots
from kernelgraph.server.pages.plots.plots import Data, Line, Mark, Plot
from kernelgraph.server.pages.plots.shape_plots import Curve

MOST_PLOTS = 8
_LEAST_RANGE = (0.9, 1.1)
_SIDES = ("candidate", "baseline")


def plots(found: Data) -> list[Plot]:
    """A plot for each sweep of a size, if a few such plots hold every case. Else the speedups."""
    sweeps = _sweeps(found["speedups"])
    if 0 < len(sweeps) <= MOST_PLOTS:
        return [_against_size(found, *each) for each in sweeps]
    parts = defaultdict[tuple[str, str], list[Data]](list)
    for row in found["speedups"]:
        parts[row["measure"], row["group"]["environment"]["hardware"]["product"]].append(row)
    if len(parts) > MOST_PLOTS:
        parts.clear()
        for row in found["speedups"]:
            parts[row["measure"], "all GPUs"].append(row)
    order = sorted(parts, key=lambda key: (key[0] != SPEED, key))[:MOST_PLOTS]
    return [_by_speedup(found, parts[key], *key) for key in order]


def _sweeps(rows: list[Data]) -> list[tuple[Curve, str]]:
    """Each with its axis. There are none if some case has no place on any."""
    parts = defaultdict[tuple[str, str, str], list[Data]](list)
    for row in rows:
        group = row["group"]
        if not (group["workload"] and group["workload"]["operation"]):
            return []
        key = group["workload"]["operation"]["id"], group["metric"], group["unit"]
        parts[key].append(group | {"leader": row["candidate"], "row": row})
    sweeps = []
    for groups in parts.values():
        points = shape_plots.points_of(groups)
        axes = [a for a in shape_plots.varying_axes(points) if all(a in p.numbers for p in points)]
        if not axes:
            return []
        sweeps += [(curve, axes[0]) for curve in shape_plots.curves_of(points, axes[0])]
    return sweeps if all(curve.is_joined for curve, _ in sweeps) else []


def _against_size(found: Data, curve: Curve, axis: str) -> Plot:
    group, sizes = curve.points[0].group, [point.numbers[axis] for point in curve.points]
    rows = [point.group["row"] for point in curve.points]
    way = "higher" if group["direction"] == "HIGHER_IS_BETTER" else "lower"
    plot = Plot(
        f"{group['workload']['operation']['name']}: {way} is better",
        scales.numeric(sizes, axis, whole=all(map(float.is_integer, sizes))),
        scales.measured(
            [_value(row[side]) for row in rows for side in _SIDES], group["metric"], group["unit"]
        ),
        note=cut(curve.name),
    )
    for side in _SIDES:
        marks = [
            _mark(plot, size, _value(row[side]), row, side)
            for size, row in zip(sizes, rows, strict=True)
        ]
        plot.series.append(_line(sorted(marks, key=attrgetter("x")), found[f"{side}Name"]))
    return plot


def _by_speedup(found: Data, rows: list[Data], measure: str, gpu: str) -> Plot:
    rows = sorted(rows, key=itemgetter("times"))
    gain = "speedup" if measure == SPEED else "gain"
    # The plots of a measure share a scale, so that a small gain does not look like a large one.
    every = [row["times"] for row in found["speedups"] if row["measure"] == measure]
    operations = {operation_of(row["group"]) for row in rows}
    subject = counted(len(operations), "operation") if len(operations) > 1 else min(operations)
    plot = Plot(
        "The speedup of each case" if measure == SPEED else f"The gain in {measure} of each case",
        scales.numeric([0, len(rows) + 1], "cases, from the worst to the best", whole=True),
        scales.numeric([*_LEAST_RANGE, *every], f"{gain} (×)"),
        note=f"{gpu}, {counted(len(rows), 'case')} of {subject or 'one operation'}",
    )
    marks = [_mark(plot, at, row["times"], row, "candidate") for at, row in enumerate(rows, 1)]
    plot.series.append(_line(marks, found["candidateName"]))
    plot.series.append(Line([], found["baselineName"], f"M{plot.left} {plot.y(1)}H{plot.right}"))
    return plot


def _value(run: Data) -> float:
    value: float = run["primaryMeasurement"]["unrounded"] or run["primaryMeasurement"]["value"]
    return value


def _mark(plot: Plot, x: float, y: float, row: Data, side: str) -> Mark:
    shape, run = cut((row["group"]["workload"] or {}).get("label", "")), row[side]
    label = f"{shape}: {run['primaryMeasurement']['display']}"
    ratio = f", {ratio_in_figures(row['times'])}" if side == "candidate" else ""
    return Mark(plot.x(x), plot.y(y), run["url"], label + ratio)


def _line(marks: list[Mark], name: str) -> Line:
    return Line(marks, name, "M" + "L".join(f"{mark.x} {mark.y}" for mark in marks))
