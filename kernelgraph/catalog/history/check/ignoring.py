"""The cases that a check reports, and does not judge."""

from collections.abc import Sequence
from dataclasses import replace

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import LONGEST_LABEL, over_limit
from kernelgraph.catalog.history.check.patterns import fits
from kernelgraph.catalog.history.check.verdicts import Case, Verdict

_MOST_PATTERNS = 100


class Ignored:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        if len(patterns) > _MOST_PATTERNS:
            raise Invalid(over_limit(len(patterns), "patterns", _MOST_PATTERNS))
        if (longest := max(map(len, patterns), default=0)) > LONGEST_LABEL:
            raise Invalid(f"a pattern {over_limit(longest, 'characters', LONGEST_LABEL)}")
        self._patterns = [each.strip() for each in patterns if each.strip()]
        self._unused = dict.fromkeys(self._patterns)

    def applied_to(self, case: Case) -> Case:
        fitting = [each for each in self._patterns if fits(each, case.case)]
        if not fitting:
            return case
        for each in fitting:
            self._unused.pop(each, None)
        why = f"it fits {fitting[0]}, and its verdict would be: {case.verdict}"
        return replace(case, verdict=Verdict.IGNORED, why=why, new=None, too_noisy=False)

    def warnings(self) -> list[str]:
        return [f"No case matches the pattern {each} of --ignore." for each in self._unused]
