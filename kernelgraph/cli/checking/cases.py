"""Judges one run against its baseline."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.history import noise
from kernelgraph.catalog.history.bars import NOTABLE, Bar
from kernelgraph.catalog.runs import measurements, names, units
from kernelgraph.catalog.runs.measurements import ROUNDING, Measurement
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.checking.baselines import Baseline
from kernelgraph.cli.checking.by_name import workload_uuid
from kernelgraph.cli.checking.tolerances import Tolerances
from kernelgraph.cli.common.elsewhere import Elsewhere

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Case:
    """A row of the result. Its fields are those of the JSON."""

    case: str
    implementation: str
    result: str | None
    verdict: str  # ok, better, regression, failed, no match or not measured
    baseline: str | None = None
    baselineRun: str | None = None
    baselineProject: str | None = None
    ratio: float | None = None
    threshold: float | None = None  # A higher ratio is a regression.
    limit: str | None = None  # the result at that ratio
    deviation: float | None = None  # as the file reports it
    noise: float | None = None  # the series' own
    seriesUrl: str | None = None
    why: str | None = None
    elsewhere: Elsewhere | None = None
    new: bool | None = None  # For no match on a branch: the branch does not measure it at all.
    tooNoisy: bool = False

    @property
    def fails(self) -> bool:
        return self.verdict in ("regression", "failed") or self.new is False


@dataclass(frozen=True)
class Judge:
    documents: Mapping[str, Any]  # all that the files gave, by id
    tolerances: Tolerances
    merged_groups: set[str]

    def implementation_of(self, run: Run) -> str:
        code = self.documents.get(run.implementation)
        return names.implementation_name(code) if code else ""

    def case(self, run: Run, stored: Baseline | None = None) -> Case:
        workload, environment = (
            self.documents.get(run.workload),
            self.documents.get(run.environment),
        )
        operation = workload and self.documents.get(workload.operation)
        name = names.case_name(
            operation,
            names.workload_label(workload) if workload else run.heading.name,
            workload_uuid(run) if run.group in self.merged_groups else None,
            environment and environment.gpu,
        )
        tolerance = self.tolerances.of(name, names.case_name(operation))
        shown = run.primary.display if run.primary else None
        case = Case(name, self.implementation_of(run), shown, "failed")
        if not run.has_result or run.primary is None:
            return case
        deviation = measurements.reported_noise(run.manifest.spec, run.primary)
        case = replace(case, deviation=deviation and round(deviation, 6))
        if stored is None:
            return replace(case, verdict="no match")
        return _held_against(case, run.primary, stored, tolerance)


def _held_against(case: Case, result: Measurement, stored: Baseline, tolerance: float) -> Case:
    history, value, run = stored.history, result.finest, stored.run
    bar = Bar(
        baseline=stored.measurement.finest,
        direction=result.direction,
        tolerance=tolerance,
        baseline_error=ROUNDING * (history.coarse if history else stored.measurement.is_coarse),
        result_error=ROUNDING * result.is_coarse,
    )
    reasons, is_rounded = [], bar.baseline_error or bar.result_error
    is_better = bar.is_beaten_by(value) if is_rounded else bar.times_worse(value) < 1 - tolerance
    if history:
        bar = replace(bar, noise=case.deviation).on_series(history.values)
        reasons.append(_rule(bar, len(history.values)))
        is_better, last = bar.is_beaten_by(value), history.values[-1]
        if newest := bar.at_newest(history.values, value):
            reasons.insert(0, f"{history.branch} {_already_slow(bar, newest, value, result.unit)}")
            bar, run = newest, history.newest_run
        elif bar.fails(value) and bar.fails(last):
            shown = units.display(last, result.unit)
            reasons.append(f"{history.branch}'s newest commit has {shown}, which may be a spike")
        own_noise = bar.noise if len(history.values) >= noise.FEWEST_COMMITS else None
        case = replace(case, noise=own_noise, seriesUrl=history.url)
    if is_rounded:
        reasons.append("it allows for a time that was rounded to whole nanoseconds")
    if bar.is_too_noisy:
        reasons.append(f"too noisy to show a {NOTABLE:.0%} slowdown")
    ratio, threshold = bar.times_worse(value), bar.times_worse(bar.limit)
    return replace(
        case,
        verdict="regression" if bar.fails(value) else "better" if is_better else "ok",
        baseline=units.display(bar.baseline, result.unit),
        baselineRun=run,
        baselineProject=stored.project,
        ratio=ratio if math.isfinite(ratio) else None,
        threshold=threshold if math.isfinite(threshold) else None,
        limit=units.display(bar.limit, result.unit),
        why="; ".join(reasons) or None,
        tooNoisy=bar.is_too_noisy,
    )


def _already_slow(level: Bar, newest: Bar, value: float, unit: str) -> str:
    was, now = (units.display(bar.baseline, unit) for bar in (level, newest))
    state = "has slowed too" if newest.fails(value) else "is already this slow"
    return f"{state}: its newest commit has {now}, and its level was {was}"


def _rule(bar: Bar, count: int) -> str:
    commits, is_enough = counted(count, "commit"), count >= noise.FEWEST_COMMITS
    if is_enough:
        spread = f"its noise of {bar.noise:.1%} over {commits}"
    elif bar.noise:
        spread = f"the file's noise of {bar.noise:.1%}"
    else:
        return f"too little history ({commits}), and the file reports no noise: the tolerance"
    by_noise = noise.threshold(bar.noise) > 1 + bar.tolerance
    rule = f"{noise.DEVIATIONS} × {spread}" if by_noise else f"the tolerance, which covers {spread}"
    return rule if is_enough else f"too little history ({commits}): {rule}"


def not_measured(name: str, stored: Baseline) -> Case:
    return Case(
        name,
        stored.implementation,
        None,
        NOT_MEASURED,
        stored.measurement.display,
        stored.run,
        stored.project,
        seriesUrl=stored.history.url if stored.history else None,
    )
