"""Pairs the runs of two commits, and judges each pair."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.benchmarks import Benchmark, nearest_pairs, successions
from kernelgraph.catalog.history.check import verdicts
from kernelgraph.catalog.history.check.baselines import Baseline, Level
from kernelgraph.catalog.history.check.branches import as_one
from kernelgraph.catalog.history.check.tolerances import Tolerance
from kernelgraph.catalog.history.check.verdicts import Case
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.series import name_key
from kernelgraph.catalog.runs.runs import Run


def _key(run: Run) -> tuple[str, str]:
    return name_key(run.project or "", run.series_name or ""), run.group


def one_for_each_case(runs: Iterable[Run]) -> list[Run]:
    """Repeats count as their median. A job that failed, and passed when it ran again, passed."""
    results, failures = defaultdict[Hashable, list[Run]](list), dict[Hashable, Run]()
    passed = set[Hashable]()
    for run in (each for each in runs if each.series_name):
        where = _key(run)[0], run.workload, run.protocol, run.environment
        if run.has_result:
            results[_key(run)].append(run)
            passed.add(where)
        else:
            failures[where] = run
    failed = (run for where, run in failures.items() if where not in passed)
    return [*map(as_one, results.values()), *failed]


def pairs(
    base: Iterable[Run], head: Iterable[Run], benchmarks: Mapping[str, Benchmark], renames: Renames
) -> dict[str, Run]:
    """The run of `base` for each run of `head` that has one, across upgrades and renames too."""
    left = {_key(run): run for run in base if run.has_result}
    results = [run for run in head if run.has_result]
    found = {run.id: left.pop(_key(run)) for run in results if _key(run) in left}
    others = {run.id: run for run in left.values()}
    old = {id: benchmarks[id] for id in others if id in benchmarks}
    new = {r.id: benchmarks[r.id] for r in results if r.id not in found and r.id in benchmarks}
    moved = nearest_pairs(old, new, successions(old, new, renames))
    return found | {id: others[other] for id, other in moved.items()}


def baseline_of(run: Run, level: Level | None) -> Baseline:
    assert run.primary and run.series_name, "Only a result in a series is a baseline."
    return Baseline(
        run=run.id,
        implementation=run.series_name,
        project=run.project,
        measurement=run.primary,
        group=run.group,
        workload=run.workload,
        environment=run.environment,
        protocol=run.protocol,
        level=level,
    )


def judged(case: Case, base: Baseline, tolerance: Tolerance) -> Case:
    """Both sides are single measurements, so their ratio has √2 times the noise of one."""
    assert case.figures.result, "Only a result is judged."
    bar = verdicts.bar_of(case.figures.result, base, tolerance)
    values = base.level.values if base.level else ()
    own = bar.on_series(values).noise if len(values) >= noise.FEWEST_COMMITS else None
    if own is not None:
        bar = replace(bar, noise=own * math.sqrt(2), offset=noise.offset_of(values))
    reasons = [verdicts.rule(bar, len(values), of_ratio=True)]
    case = verdicts.judged(replace(case, noise=own), bar, base, reasons)
    return replace(case, figures=replace(case.figures, baseline=base.measurement))
