"""Puts the outcome of a check into its reply."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import starmap

from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.history.check.bars import NOTABLE
from kernelgraph.catalog.history.check.ignoring import Ignored
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.check.verdicts import Case, Figures, Outcome, Verdict
from kernelgraph.catalog.publishing.replies import CheckedCase, CheckReply, Elsewhere
from kernelgraph.catalog.publishing.summaries import Summary


@dataclass(frozen=True)
class Against:
    """What a check holds its results against, and how strictly."""

    name: str
    is_branch: bool
    base: str | None
    tolerances: Tolerances
    require_all: bool
    ignored: Ignored = field(default_factory=Ignored)
    is_in_files: bool = False  # The rival was measured with the results, and is not a stored one.
    is_commit: bool = False  # The results are another commit's.

    def __str__(self) -> str:
        if self.is_in_files:
            return f"{self.name} in the same files"
        upto = f" up to {self.base[:12]}" if self.base else ""
        return f"the branch {self.name}{upto}" if self.is_branch else self.name

    @property
    def has_one_threshold(self) -> bool:
        return not (self.is_branch or self.is_commit) and self.tolerances.are_uniform


@dataclass(frozen=True)
class Checked:
    reply: CheckReply
    figures: list[Figures]  # for each of its cases, and then for each that was not measured


def as_reply(
    outcome: Outcome, best: Sequence[Elsewhere | None], against: Against, read: Summary
) -> CheckReply:
    """`best` has the best result elsewhere for each of the outcome's cases."""
    problems = read.problems()
    if not outcome.matched and any(each.verdict != Verdict.FAILED for each in outcome.cases):
        problems["warnings"].insert(0, _why_nothing_matched(against))
    return {
        "passed": outcome.passes(require_all=against.require_all),
        "summary": _in_words(outcome, against),
        "geomeanTimesWorse": outcome.geomean_times_worse,
        "tolerance": against.tolerances.default,
        "oneThreshold": against.has_one_threshold,
        "tooNoisy": sum(each.too_noisy for each in outcome.cases),
        "cases": list(starmap(_case, zip(outcome.cases, best, strict=True))),
        "notMeasured": [_case(each, None) for each in outcome.not_measured],
        **problems,
    }


def _why_nothing_matched(against: Against) -> str:
    alike = "has the same operation, shape, GPU, harness and metric"
    if against.is_in_files or against.is_commit:
        return f"Nothing matched: no result of {against} {alike}."
    how = "--commit and the same flags" if against.is_branch else "the same flags"
    advice = f"Import a baseline with {how} first."
    return f"Nothing matched: no stored run of {against} {alike}. {advice}"


def _in_words(outcome: Outcome, against: Against) -> str:
    cases, share = outcome.cases, against.tolerances.default
    verdicts = Counter(each.verdict for each in (*cases, *outcome.not_measured))
    remarks = {
        "that the branch measures found no baseline, which fails the check": sum(
            each.lost_its_baseline for each in cases
        ),
        f"too noisy to show a {NOTABLE:.0%} slowdown": sum(each.too_noisy for each in cases),
        "of the baseline not measured": verdicts[Verdict.NOT_MEASURED],
        "got better": verdicts[Verdict.BETTER],
        "ignored": verdicts[Verdict.IGNORED],
    }
    past = f" past {share * 100:g}%" if against.has_one_threshold else ""
    return (
        f"{counted(verdicts[Verdict.REGRESSION], 'regression')}{past} in "
        f"{counted(outcome.matched, 'matched case')} against {against}; "
        f"{verdicts[Verdict.FAILED]:,} failed, and {verdicts[Verdict.NO_MATCH]:,} with no match."
    ) + "".join(f" {counted(n, 'case')} {what}." for what, n in remarks.items() if n)


def _case(case: Case, best: Elsewhere | None) -> CheckedCase:
    return {
        "case": case.case,
        "implementation": case.implementation,
        "result": case.result,
        "verdict": case.verdict.value,
        "baseline": case.baseline,
        "baselineRun": case.baseline_run,
        "baselineProject": case.baseline_project,
        "ratio": case.ratio,
        "threshold": case.threshold,
        "limit": case.limit,
        "deviation": case.deviation,
        "noise": case.noise,
        "seriesUrl": case.series_url,
        "diffUrl": case.diff_url,
        "why": case.why,
        "new": case.new,
        "tooNoisy": case.too_noisy,
        "elsewhere": best,
    }
