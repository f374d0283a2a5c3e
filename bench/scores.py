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
from kernelgraph.catalog.history import drifts, noise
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
# Each has a goal, and says whether that is the most allowed. They are in the order of `DriftScore`.
DRIFT_GOALS = {
    "drifts of 3% for 8 commits found": (0.8, False),
    "drifts of 1% for 40 commits found": (0.85, False),
    "drifts of 0.15% for 80 commits found": (0.85, False),
    "drifts of 1% first reported as a step": (0.15, True),
    "quiet windows with a drift": (0.01, True),
    "10% steps called drifts": (0.01, True),
}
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
    """A drift blames no commit, so it counts as a change at a place that no step has."""
    found = map(drifts.find_changes, windows)
    return [[-1 if change.gradual else change.at for change in each] for each in found]


def otavas_steps(windows: list[Values]) -> list[list[int]]:
    argv = [os.environ["OTAVA"], "-W", "ignore", "-c", _OTAVA]
    found: list[list[int]] = json.loads(
        subprocess.check_output(argv, input=json.dumps(windows), text=True)
    )
    return found


def step_score(history: list[Values], find: Finder) -> tuple[float, float]:
    """The share of quiet windows with a change, and of added steps that are placed exactly."""
    quiet = _quiet_windows(history, 40)
    places, stepped = _with_steps(quiet)
    exact = (at in found for at, found in zip(places, find(stepped), strict=True))
    return fmean(map(bool, find(quiet))), fmean(exact)


class DriftScore(NamedTuple):
    steep_found: float
    steady_found: float
    slow_found: float
    first_called_steps: float
    quiet_with_drift: float
    steps_called_drifts: float


def drift_score(history: list[Values]) -> DriftScore:
    short, middling, long = (_quiet_windows(history, length) for length in (40, 64, 104))
    steady = _with_drifts(middling, 1.01, 40)
    return DriftScore(
        fmean(map(_is_found, _with_drifts(short, 1.03, 8))),
        fmean(map(_is_found, steady)),
        fmean(map(_is_found, _with_drifts(long, 1.0015, 80))),
        fmean(_is_first_called_a_step(each.values) for each in steady),
        fmean(map(_has_drift, [*short, *middling, *long])),
        fmean(map(_has_drift, _with_steps(short)[1])),
    )


class Planted(NamedTuple):
    values: Values
    since: int
    at: int


def _quiet_windows(history: list[Values], length: int) -> list[Values]:
    windows = (
        values[at : at + length]
        for values in history
        for at in range(0, len(values) - length + 1, 40)
    )
    return [each for each in windows if _is_quiet(each)]


def _is_quiet(window: Values) -> bool:
    medians = [median(window[at : at + 8]) for at in range(0, len(window), 8)]
    return max(medians) / min(medians) < 1.03


def _with_steps(windows: list[Values]) -> tuple[list[int], list[Values]]:
    chance = random.Random(1)
    places = [chance.randint(10, 34) for _ in windows]
    return places, [
        [*each[:at], *(value * _SLOWDOWN for value in each[at:])]
        for each, at in zip(windows, places, strict=True)
    ]


def _with_drifts(windows: list[Values], factor: float, commits: int) -> list[Planted]:
    chance = random.Random(1)

    def plant(window: Values) -> Planted:
        since = chance.randint(10, len(window) - commits - 6)
        values = [v * factor ** min(max(at - since, 0), commits) for at, v in enumerate(window)]
        return Planted(values, since, since + commits)

    return [plant(each) for each in windows]


def _is_found(planted: Planted) -> bool:
    """The only change must be a drift, with each end right to within a quarter of its length."""
    found, slack = drifts.find_changes(planted.values), (planted.at - planted.since) / 4
    return [
        each.gradual and max(abs(each.since - planted.since), abs(each.at - planted.at)) <= slack
        for each in found
    ] == [True]


def _is_first_called_a_step(values: Values) -> bool:
    """The values arrive one at a time, and the first change to be found is the one announced."""
    searches = (drifts.find_changes(values[:count]) for count in range(len(values) + 1))
    return any(not each.gradual for each in next(filter(None, searches), []))


def _has_drift(values: Values) -> bool:
    return any(each.gradual for each in drifts.find_changes(values))


def _row(name: str, ours: float, peer: float | None, goal: float | None, *, at_most: bool) -> Row:
    stated = "" if goal is None else f"{'≤' if at_most else '≥'} {goal:.1%}"
    holds = goal is None or (ours <= goal if at_most else ours >= goal)
    return Row(name, f"{ours:.1%}", "" if peer is None else f"{peer:.1%}", "", stated, holds)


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
        for (what, (goal, at_most)), ours in zip(
            DRIFT_GOALS.items(), drift_score(history), strict=True
        ):
            wanted = goal if history is real else None
            yield _row(f"{name}: {what}", ours, None, wanted, at_most=at_most)
