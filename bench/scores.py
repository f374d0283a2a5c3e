"""How often the check and the search for changes are right, beside their peers.

The method is in docs/reference/performance.md.
"""

import json
import math
import os
import random
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import NormalDist, fmean, median, stdev
from typing import NamedTuple

from bench.rig import Rig, Row
from kernelgraph.catalog.history import noise, steps
from kernelgraph.catalog.history.check.bars import Bar
from kernelgraph.catalog.history.check.tolerances import DEFAULT
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored, Hints
from kernelgraph.sources.recognition import recognise_all

Values = Sequence[float]
Gate = Callable[[Values], Callable[[float], bool]]  # After a history, it says which values fail.
Finder = Callable[[list[Values]], list[list[int]]]
_SLOWDOWN = 1.1
_OTAVA = """
import json, sys
from otava.analysis import compute_change_points
found = (compute_change_points(each, 50, 0.001, 0.05)[0] for each in json.load(sys.stdin))
print(json.dumps([[int(point.index) for point in each] for each in found]))"""


def read_history(path: Path) -> list[Values]:
    """Each benchmark's values, in the order of the file."""
    by_group = defaultdict[str, list[float]](list)
    for found in recognise_all([File(path.name, path)], Hints(gpu="A100")).read(AlreadyStored()):
        if isinstance(found, Item) and isinstance(run := found.document, Run) and run.primary:
            by_group[run.group].append(run.primary.finest)
    return list(by_group.values())


def noisy_history() -> list[Values]:
    """Made up, and with no change: shared runners that are often 5% to 30% slower for a commit."""
    chance = random.Random(1)

    def one() -> Values:
        usual, often = chance.uniform(0.005, 0.03), chance.uniform(0.05, 0.3)
        slower = chance.uniform(0.05, 0.3)
        return [
            math.exp(chance.gauss(0, usual) + (slower if chance.random() < often else 0))
            for _ in range(330)
        ]

    return [one() for _ in range(56)]


def our_gate(history: Values) -> Callable[[float], bool]:
    recent = history[-noise.RECENT_COMMITS :]
    bar = Bar(baseline=0, direction=Direction.LOWER_IS_BETTER, tolerance=DEFAULT).on_series(recent)
    return lambda value: (bar.at_newest(recent, value) or bar).fails(value)


def t_test_gate(history: Values) -> Callable[[float], bool]:
    """Student's t at 0.99, from the first terms of its series in the normal quantile."""
    recent, z = history[-64:], NormalDist().inv_cdf(0.99)
    limit = fmean(recent) + (z + (z**3 + z) / (4 * (len(recent) - 1))) * stdev(recent)
    return lambda value: value > limit


class GateScore(NamedTuple):
    cases_failed: float
    caught: float
    doublings_caught: float
    commits_failed_twice: float
    caught_twice: float


def gate_score(history: list[Values], gate: Gate) -> GateScore:
    cases = [
        (at, values[at], min(values[at : at + 2]), gate(values[:at]))
        for values in history
        for at in range(30, len(values) - 6)
        if abs(median(values[at + 2 : at + 7]) / median(values[at - 5 : at]) - 1) < 0.02
    ]
    commits = {at for at, *_ in cases}
    return GateScore(
        fmean(fails(once) for _, once, _, fails in cases),
        fmean(fails(once * _SLOWDOWN) for _, once, _, fails in cases),
        fmean(fails(once * 2) for _, once, _, fails in cases),
        len({at for at, _, twice, fails in cases if fails(twice)}) / len(commits),
        fmean(fails(twice * _SLOWDOWN) for _, _, twice, fails in cases),
    )


def our_steps(windows: list[Values]) -> list[list[int]]:
    return [[step.at for step in steps.find_steps(each)] for each in windows]


def otavas_steps(windows: list[Values]) -> list[list[int]]:
    argv = [os.environ["OTAVA"], "-W", "ignore", "-c", _OTAVA]
    found: list[list[int]] = json.loads(
        subprocess.check_output(argv, input=json.dumps(windows), text=True)
    )
    return found


def step_score(history: list[Values], find: Finder) -> tuple[float, float]:
    """The share of quiet windows with a change, and of added steps that are placed exactly."""
    windows = (values[at : at + 40] for values in history for at in range(0, len(values) - 39, 40))
    quiet = [each for each in windows if _is_quiet(each)]
    chance = random.Random(1)
    places = [chance.randint(10, 34) for _ in quiet]
    stepped: list[Values] = [
        [*each[:at], *(value * _SLOWDOWN for value in each[at:])]
        for each, at in zip(quiet, places, strict=True)
    ]
    exact = (at in found for at, found in zip(places, find(stepped), strict=True))
    return fmean(map(bool, find(quiet))), fmean(exact)


def _is_quiet(window: Values) -> bool:
    medians = [median(window[at : at + 8]) for at in range(0, 40, 8)]
    return max(medians) / min(medians) < 1.03


def _row(name: str, ours: float, peer: float, goal: float | None, *, at_most: bool) -> Row:
    stated = "" if goal is None else f"{'≤' if at_most else '≥'} {goal:.1%}"
    holds = goal is None or (ours <= goal if at_most else ours >= goal)
    return Row(name, f"{ours:.1%}", f"{peer:.1%}", "", stated, holds)


def scores(rig: Rig) -> Iterator[Row]:
    if not (os.environ.get("SAMPLES") and os.environ.get("OTAVA")):
        raise SystemExit("This row needs SAMPLES, and OTAVA: a Python that has apache-otava")
    real = read_history(Path(os.environ["SAMPLES"], "history/data.js.gz"))
    for name, history in (("CUDA.jl", real), ("Noisy", noisy_history())):
        gate, t_test = gate_score(history, our_gate), gate_score(history, t_test_gate)
        found, otava = step_score(history, our_steps), step_score(history, otavas_steps)
        figures = zip((*gate, *found), (*t_test, *otava), strict=True)
        goals = {
            "unchanged cases failed": 0.02,
            "10% slowdowns caught": 0.83,
            "doublings caught": 0.96,
            "unchanged commits failed, on two measurements": 0.1,
            "10% slowdowns caught, on two measurements": 0.79,
            "quiet windows with a change": otava[0],
            "10% steps at their exact commit": otava[1],
        }
        for (what, goal), (ours, peer) in zip(goals.items(), figures, strict=True):
            wanted = goal if history is real else None
            yield _row(
                f"{name}: {what}", ours, peer, wanted, at_most="failed" in what or "quiet" in what
            )
