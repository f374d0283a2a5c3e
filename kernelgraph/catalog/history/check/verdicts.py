"""The verdict on each case of a check, and whether the check passes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import geometric_mean
from typing import Any, Self

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware.roofline import Roofline
from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.check.bars import NOTABLE, Bar
from kernelgraph.catalog.history.check.baselines import (
    Baseline,
    merged_groups,
    workload_uuid,
)
from kernelgraph.catalog.history.check.near_misses import why_unmatched
from kernelgraph.catalog.history.check.tolerances import Tolerance, Tolerances
from kernelgraph.catalog.ranking import warnings
from kernelgraph.catalog.runs import measurements, names, units
from kernelgraph.catalog.runs.measurements import ROUNDING, Measurement
from kernelgraph.catalog.runs.runs import Run


class Verdict(StrEnum):
    OK = "ok"
    BETTER = "better"
    REGRESSION = "regression"
    FAILED = "failed"
    NO_MATCH = "no match"
    NOT_MEASURED = "not measured"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Figures:
    """What a case's words stand for."""

    result: Measurement | None = None
    baseline: Measurement | None = None
    series: str | None = None


@dataclass(frozen=True)
class Case:
    """A row of the outcome."""

    case: str
    implementation: str
    result: str | None
    verdict: Verdict
    baseline: str | None = None
    baseline_run: str | None = None
    baseline_project: str | None = None
    ratio: float | None = None
    threshold: float | None = None  # A higher ratio is a regression.
    limit: str | None = None  # the result at that ratio
    deviation: float | None = None  # as the file reports it
    noise: float | None = None  # the series' own
    series_url: str | None = None
    diff_url: str | None = None  # Between two commits, the page that compares the two runs.
    why: str | None = None
    new: bool | None = None  # For no match on a branch: the branch does not measure it at all.
    too_noisy: bool = False
    figures: Figures = field(default_factory=Figures)

    def remarking(self, remark: str | None) -> Self:
        if not remark:
            return self
        parts = [self.why, remark] if self.verdict is Verdict.NO_MATCH else [remark, self.why]
        return replace(self, why="; ".join(filter(None, parts)))

    @property
    def lost_its_baseline(self) -> bool:
        return self.new is False

    @property
    def fails(self) -> bool:
        return self.verdict in (Verdict.REGRESSION, Verdict.FAILED) or self.lost_its_baseline


@dataclass(frozen=True)
class Outcome:
    cases: list[Case]
    not_measured: list[Case]
    all_was_read: bool

    @property
    def matched(self) -> int:
        return sum(each.baseline_run is not None for each in self.cases)

    @property
    def geomean_times_worse(self) -> float | None:
        """A ratio to or from 0 is left out, since one such would decide the whole mean."""
        ratios = [
            each.ratio for each in self.cases if each.ratio and each.verdict != Verdict.IGNORED
        ]
        return round(geometric_mean(ratios), 9) if ratios else None

    def passes(self, *, require_all: bool) -> bool:
        """A check that compared nothing does not pass."""
        lacks = any(each.verdict is Verdict.NOT_MEASURED for each in self.not_measured)
        fails = any(each.fails for each in self.cases) or (require_all and lacks)
        return bool(self.matched and self.all_was_read and not fails)


class Judge:
    def __init__(
        self, documents: Mapping[str, Any], tolerances: Tolerances, branch: str | None
    ) -> None:
        """`documents` are all that the files gave, by id. Against a name, `branch` is None."""
        self._documents, self._tolerances, self._branch = documents, tolerances, branch
        self.runs = [each for each in documents.values() if isinstance(each, Run)]
        self._merged_groups = merged_groups(self.runs)

    def picked(self, implementation: str | None) -> list[Run]:
        """The runs to judge. Of a file with several implementations, a name picks one."""
        return self.named(implementation or "") or self.runs

    def named(self, implementation: str) -> list[Run]:
        name = implementation.casefold()
        return [run for run in self.runs if self.name_of(run).casefold() == name]

    def case(self, run: Run, stored: Baseline | None) -> Case:
        name = self.case_name(run)
        tolerance = self._tolerances.of(name, run.primary.unit if run.primary else None)
        shown = run.primary.display if run.primary else None
        case = Case(name, self.name_of(run), shown, Verdict.FAILED, figures=Figures(run.primary))
        if not run.has_result or run.primary is None:
            return case
        deviation = measurements.reported_noise(run.manifest.spec, run.primary)
        case = replace(case, deviation=deviation and round(deviation, 6))
        if stored is None:
            return replace(case, verdict=Verdict.NO_MATCH)
        return _held_against(case, run.primary, stored, tolerance)

    def unmatched(self, run: Run, near: Sequence[Baseline], conditions: Mapping[str, Any]) -> Case:
        """For a result with no baseline. `near` has its benchmark's under other conditions."""
        case, why = self.case(run, None), why_unmatched(run, near, conditions)
        if self._branch is None:
            return replace(case, why=why)
        if not near:
            return replace(case, new=True, why=f"it is new to {self._branch}")
        reasons = filter(None, [f"{self._branch} measures it, so this fails", why])
        return replace(case, new=False, why=": ".join(reasons))

    def missed(self, unpaired: Iterable[Baseline], implementation: str | None) -> list[Baseline]:
        """Those of the baselines without a run that the files should have measured."""
        # A case that failed has a row already, though with no result it is in another group.
        failed = {run.workload for run in self.runs if not run.has_result}
        missed = [each for each in unpaired if each.workload not in failed]
        if self._branch and implementation:
            own = {self.name_of(run).casefold() for run in self.picked(implementation)}
            return [each for each in missed if each.implementation.casefold() in own]
        return missed

    def warnings_of(self, run: Run) -> Iterator[str]:
        """A broken timer would otherwise pass for a gain. A warning changes no verdict."""
        workload, operation, environment = self._named_by(run)
        computation = operation and environment and Computation.of(operation, workload)
        if roofline := computation and Roofline.of(computation, environment):
            for warning in warnings.against_hardware(roofline.efficiency(run)):
                yield f"{self.case_name(run)}: {warning.message}"

    def name_of(self, run: Run) -> str:
        code = self._documents.get(run.implementation)
        return names.implementation_name(code) if code else ""

    def _named_by(self, run: Run) -> tuple[Any, Any, Any]:
        """Its workload, operation and environment. The files may lack any of them."""
        workload = self._documents.get(run.workload)
        operation = workload and self._documents.get(workload.operation)
        return workload, operation, self._documents.get(run.environment)

    def case_name(self, run: Run) -> str:
        workload, operation, environment = self._named_by(run)
        return names.case_name(
            operation,
            names.workload_label(workload) if workload else run.heading.name,
            workload_uuid(run) if run.group in self._merged_groups else None,
            environment and environment.gpu,
        )


def bar_of(result: Measurement, stored: Baseline, tolerance: Tolerance) -> Bar:
    return Bar(
        baseline=stored.measurement.finest,
        direction=result.direction,
        tolerance=tolerance.share,
        amount=tolerance.amount,
        baseline_error=ROUNDING * stored.measurement.is_coarse,
        result_error=ROUNDING * result.is_coarse,
    )


def _held_against(case: Case, result: Measurement, stored: Baseline, tolerance: Tolerance) -> Case:
    level, value, bar = stored.level, result.finest, bar_of(result, stored, tolerance)
    if level is None:
        is_rounded = bar.baseline_error or bar.result_error
        is_clear = is_rounded or bar.times_worse(value) < 1 - bar.tolerance
        case = judged(case, bar, stored, [])
        is_ok = case.verdict is Verdict.BETTER and not is_clear
        return replace(case, verdict=Verdict.OK) if is_ok else case
    bar = replace(bar, noise=case.deviation, baseline_error=ROUNDING * level.coarse)
    bar = bar.on_series(level.values, level.since)
    reasons, last = [rule(bar, len(level.values))], level.values[-1]
    if level.since and len(level.values) - level.since < noise.LEVEL_COMMITS:
        reasons.insert(0, "its level was accepted")
    case = replace(case, noise=bar.noise if len(level.values) >= noise.FEWEST_COMMITS else None)
    if newest := bar.at_newest(level.values, value):
        reasons.insert(0, f"{level.branch} {_already_slow(bar, newest, value, result.unit)}")
        case = judged(case, newest, replace(stored, run=level.newest_run), reasons)
        return case if case.fails else replace(case, verdict=Verdict.OK)
    if bar.fails(value) and bar.fails(last):
        shown = units.display(last, result.unit)
        reasons.append(f"{level.branch}'s newest commit has {shown}, which may be a spike")
    return judged(case, bar, stored, reasons)


def judged(case: Case, bar: Bar, stored: Baseline, reasons: list[str]) -> Case:
    result, level = case.figures.result, stored.level
    assert result, "Only a result is judged."
    if bar.baseline_error or bar.result_error:
        reasons.append("it allows for a time that was rounded to whole nanoseconds")
    if is_too_noisy := bar.is_too_noisy:
        reasons.append(f"too noisy to show a {NOTABLE:.0%} slowdown")
    value = result.finest
    ratio, threshold = bar.times_worse(value), bar.times_worse(bar.limit)
    baseline = replace(stored.measurement, value=bar.baseline) if level else stored.measurement
    passing = Verdict.BETTER if bar.is_beaten_by(value) else Verdict.OK
    return replace(
        case,
        verdict=Verdict.REGRESSION if bar.fails(value) else passing,
        baseline=units.display(bar.baseline, result.unit),
        baseline_run=stored.run,
        baseline_project=stored.project,
        ratio=ratio if math.isfinite(ratio) else None,
        threshold=threshold if math.isfinite(threshold) else None,
        limit=units.display(bar.limit, result.unit),
        why="; ".join(reasons) or None,
        too_noisy=is_too_noisy,
        series_url=level.url if level else None,
        figures=Figures(result, baseline, level.series if level else None),
    )


def _already_slow(level: Bar, newest: Bar, value: float, unit: str) -> str:
    was, now = (units.display(bar.baseline, unit) for bar in (level, newest))
    state = "has slowed too" if newest.fails(value) else "is already this slow"
    return f"{state}: its newest commit has {now}, and its level was {was}"


def rule(bar: Bar, count: int, *, of_ratio: bool = False) -> str:
    commits, is_enough = counted(count, "commit"), count >= noise.FEWEST_COMMITS
    whose = "a ratio's" if of_ratio else "its"
    if is_enough:
        spread = f"{whose} noise of {bar.noise:.1%} over {commits}"
    elif bar.noise:
        spread = f"the file's noise of {bar.noise:.1%}"
    elif of_ratio:
        return f"too little history ({commits}): the tolerance"
    else:
        return f"too little history ({commits}), and the file reports no noise: the tolerance"
    by_amount = bar.limit != replace(bar, amount=0).limit
    by_noise = noise.threshold(bar.noise) > 1 + bar.tolerance and not by_amount
    how = f"{noise.DEVIATIONS} × {spread}" if by_noise else f"the tolerance, which covers {spread}"
    return how if is_enough else f"too little history ({commits}): {how}"


def crashed(what: str) -> Case:
    """A crash leaves no run to judge, and still fails the check."""
    return Case(what, "", None, Verdict.FAILED)


def not_measured(name: str, stored: Baseline) -> Case:
    return Case(
        name,
        stored.implementation,
        None,
        Verdict.NOT_MEASURED,
        stored.measurement.display,
        stored.run,
        stored.project,
        series_url=stored.level.url if stored.level else None,
        figures=Figures(None, stored.measurement, stored.level.series if stored.level else None),
    )
