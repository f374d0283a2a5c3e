"""Computes an operation's rooflines: each group's best result under its GPU's limit."""

from collections import defaultdict
from dataclasses import replace

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import share
from kernelgraph.server.pages.plots import scales
from kernelgraph.server.pages.plots.plots import Data, Line, Mark, Plot, describe

_Roof = tuple[str, float, float | None]  # a GPU, its bytes a second, and its FLOP a second


def rooflines(groups: list[Data]) -> list[Plot]:
    """There is a plot for each GPU and peak. Where only bytes are counted, its roof is flat."""
    by_roof = defaultdict[_Roof, list[Data]](list)
    for group in groups:
        if (it := group["leader"] and group["leader"]["efficiency"]) and it["bytes"]:
            gpu = group["environment"]["hardware"]["product"]
            by_roof[gpu, it["peakBytesPerSecond"], it["peakFlopsPerSecond"]].append(group)
    return [_plot(found, *roof) for roof, found in by_roof.items()]


def _point(efficiency: Data) -> tuple[float, float]:
    seconds = efficiency["limitNanoseconds"] / efficiency["fraction"] / 1e9
    moved, flops = efficiency["bytes"], efficiency["flops"]
    return (flops / moved, flops / seconds) if flops else (moved, moved / seconds)


def _plot(groups: list[Data], gpu: str, bandwidth: float, peak: float | None) -> Plot:
    points = [_point(group["leader"]["efficiency"]) for group in groups]
    across, up = ([point[side] for point in points] for side in (0, 1))
    if peak:
        ridge = peak / bandwidth
        sideways = scales.numeric([*across, ridge / 4, ridge * 4], "FLOP for each byte")
        corners = [(sideways.low, sideways.low * bandwidth), (ridge, peak), (sideways.high, peak)]
        # The slope is a straight line only if both axes are logarithmic, which this range ensures.
        upwards = scales.numeric([*up, corners[0][1], peak, peak / 10], "TFLOPS", per=1e12)
        roof = f"{bandwidth / 1e9:,g} GB/s and {peak / 1e12:,g} TFLOPS"
    else:
        sideways = scales.numeric(across, "bytes moved (MB)", per=1e6)
        corners = [(sideways.low, bandwidth), (sideways.high, bandwidth)]
        upwards = scales.numeric([*up, bandwidth], "GB/s", per=1e9)
        roof = f"{bandwidth / 1e9:,g} GB/s"
    plot = Plot(f"Roofline on {cut(gpu)}", sideways, upwards, note=f"The line is {roof}.")
    marks = [
        Mark(plot.x(x), plot.y(y), group["leader"]["url"], _label(group))
        for (x, y), group in zip(points, groups, strict=True)
    ]
    line = "M" + "L".join(f"{plot.x(x)} {plot.y(y)}" for x, y in corners)
    return replace(plot, roof=line, series=[Line(marks)])


def _label(group: Data) -> str:
    leader = group["leader"]
    reached = f"{share(leader['efficiency']['fraction'])} of the limit"
    return f"{cut(group['workload']['label'])}: {describe(leader)}, {reached}"
