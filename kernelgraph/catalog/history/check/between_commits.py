"""Pairs the runs of two commits, and judges each pair."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.benchmarks import Benchmark, nearest_pairs, successions
from kernelgraph.catalog.history.check import renaming, verdicts
from kernelgraph.catalog.history.check.baselines import Baseline, Level
from kernelgraph.catalog.history.check.branches import as_one
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.check.verdicts import Case, Figures, Outcome, Verdict
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.series import name_key
from kernelgraph.catalog.runs.runs import Run


def _key(run: Run) -> tuple[str, str]:
    return name_key(run.project or "", run.series_name or ""), run.group


def _place(run: Run) -> Hashable:
    """A run that failed has no metric, and so is in another group than its case."""
    return _key(run)[0], run.workload, run.protocol, run.environment


def one_for_each_case(runs: Iterable[Run]) -> list[Run]:
    """Repeats count as their median. A job that failed, and passed when it ran again, passed."""
    results, failures = defaultdict[Hashable, list[Run]](list), dict[Hashable, Run]()
    for run in (each for each in runs if each.series_name):
        if run.has_result:
            results[_key(run)].append(run)
        else:
            failures[_place(run)] = run
    passed = {_place(repeats[0]) for repeats in results.values()}
    failed = (run for place, run in failures.items() if place not in passed)
    return [*map(as_one, results.values()), *failed]


class Extent(NamedTuple):
    """A series, with the positions of its oldest and newest commits."""

    series: str
    first: str
    last: str


def _are_jobs_of_a_matrix(runs: Iterable[Run], on_main: Mapping[str, Extent]) -> bool:
    """Whether either's series was going on at the other's commit. Its job may be yet to report."""
    early, late = sorted(runs, key=attrgetter("position"))
    old, new = on_main.get(early.id), on_main.get(late.id)
    if not (old and new and early.position and late.position) or old.series == new.series:
        return False
    return new.first <= early.position or old.last >= late.position


class Pairs:
    """Each side has one run for each case, and `benchmarks` has them by their ids."""

    def __init__(
        self,
        base: list[Run],
        head: list[Run],
        benchmarks: Mapping[str, Benchmark],
        renames: Renames,
        on_main: Mapping[str, Extent],
    ) -> None:
        """`on_main` has the series that each run has on the main branch, or would be in there."""
        self._head, self._benchmarks = head, benchmarks
        left = {_key(run): run for run in base if run.has_result}
        results = [run for run in head if run.has_result]
        self._base_of = {run.id: left.pop(_key(run)) for run in results if _key(run) in left}
        others = {run.id: run for run in left.values()}
        old = self._named(others.values())
        new = self._named(run for run in results if run.id not in self._base_of)
        heads = {run.id: run for run in results}
        possible = (
            (id, other)
            for id, other in successions(old, new, renames)
            if not _are_jobs_of_a_matrix((heads[id], others[other]), on_main)
        )
        for id, other in nearest_pairs(old, new, possible).items():
            self._base_of[id] = others.pop(other)
        failed = {run.workload for run in head if not run.has_result}
        self._lost = [run for run in others.values() if run.workload not in failed]

    def _named(self, runs: Iterable[Run]) -> dict[str, Benchmark]:
        return {run.id: self._benchmarks[run.id] for run in runs if run.id in self._benchmarks}

    def legs(self, main: str | None) -> dict[str, str]:
        """For each case's run, a leg of the series that gives its noise: main if it can be."""
        found = {}
        for run in (*self._head, *self._lost):
            both = run.legs | self._base_of.get(run.id, run).legs
            if both:
                found[run.id] = next((id for id in both if both[id] == main), min(both))
        return found

    def outcome(
        self, levels: Mapping[str, Level], tolerances: Tolerances, url: Callable[[str], str]
    ) -> Outcome:
        """`levels` has those of `legs`, and `url` turns a path into an address."""
        kept = self._named(run for run in self._head if run.id in self._base_of)
        gained = self._named(run for run in self._head if run.id not in self._base_of)
        renamed = renaming.suggestions(self._named(self._lost).values(), gained, kept.values())
        cases = []
        for run in self._head:
            case, level = self._case(run), levels.get(run.id)
            if base := self._base_of.get(run.id):
                case = _judged(case, _baseline(base, level), tolerances)
                case = replace(case, diff_url=url(paths.runs_compared(base.id, run.id)))
                case = case.remarking(self._transition(base, run))
            elif run.has_result:
                case = _new(case, level).remarking(renamed.get(run.id))
            cases.append(case)
        missing = [
            verdicts.not_measured(self._case(run).case, _baseline(run, levels.get(run.id)))
            for run in self._lost
        ]
        return Outcome(cases, missing, all_was_read=True)

    def _case(self, run: Run) -> Case:
        known, shown = self._benchmarks.get(run.id), run.primary.display if run.primary else None
        name = known.case_name if known else str(run.heading)
        return Case(
            name, run.series_name or "", shown, Verdict.FAILED, figures=Figures(run.primary)
        )

    def _transition(self, base: Run, head: Run) -> str | None:
        if _key(base) == _key(head):
            return None
        return self._benchmarks[head.id].transition_from(self._benchmarks[base.id])


def _baseline(run: Run, level: Level | None) -> Baseline:
    return Baseline.of(run, run.series_name or "", run.project, level=level)


def _new(case: Case, level: Level | None) -> Case:
    return replace(
        case,
        verdict=Verdict.NO_MATCH,
        new=True,
        why="the base commit does not measure it",
        series_url=level.url if level else None,
        figures=replace(case.figures, series=level.series if level else None),
    )


def _judged(case: Case, base: Baseline, tolerances: Tolerances) -> Case:
    """Both sides are single measurements, so their ratio has √2 times the noise of one."""
    result, values = case.figures.result, base.level.values if base.level else ()
    assert result, "Only a result is judged."
    bar = verdicts.bar_of(result, base, tolerances.of(case.case, result.unit))
    if (own := noise.noise_of([result.direction.score(each) for each in values])) is not None:
        bar = replace(bar, noise=own * math.sqrt(2), offset=noise.offset_of(values))
    reasons = [verdicts.rule(bar, len(values), of_ratio=True)]
    case = verdicts.judged(replace(case, noise=own), bar, base, reasons)
    return replace(case, figures=replace(case.figures, baseline=base.measurement))
