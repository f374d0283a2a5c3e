"""Prints the cases, worst first."""

import math
from collections.abc import Callable

from kernelgraph.catalog.history.check.verdicts import Case, Verdict
from kernelgraph.cli.common.output import say, say_markdown_table, say_table

_VERDICTS = [Verdict.FAILED, Verdict.REGRESSION, Verdict.NOT_MEASURED]
_COLUMNS: dict[str, Callable[[Case], object]] = {
    "Case": lambda case: case.case,
    "Implementation": lambda case: case.implementation,
    "Result": lambda case: case.result,
    "Baseline": lambda case: case.baseline,
    "Ratio": lambda case: case.limit and ("∞" if case.ratio is None else f"{case.ratio:.3f}×"),
    "Threshold": lambda case: (
        f"{case.threshold:.3f}× ({case.limit})" if case.threshold else case.limit
    ),
    "Verdict": lambda case: case.verdict,
    "Deviation": lambda case: case.deviation and f"±{case.deviation:.1%}",
    "Why": lambda case: case.why,
}


def print_cases(cases: list[Case], *, markdown: bool, thresholds: bool) -> None:
    if not cases:
        return
    shown = {
        "Threshold": thresholds,
        "Deviation": any(case.deviation for case in cases),
        "Why": any(case.why for case in cases),
    }
    headings = [name for name in _COLUMNS if shown.get(name, True)]
    rows = [[_COLUMNS[name](case) for name in headings] for case in sorted(cases, key=_badness)]
    (say_markdown_table if markdown else say_table)(headings, rows)
    say()


def _badness(case: Case) -> tuple[int, float]:
    verdict = Verdict.FAILED if case.lost_its_baseline else case.verdict
    ratio = math.inf if case.limit and case.ratio is None else case.ratio or 0
    return [*_VERDICTS, verdict].index(verdict), -ratio
