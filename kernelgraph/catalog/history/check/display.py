"""A check's reply as tables, for a terminal and for a pull request."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kernelgraph.catalog.common import markdown
from kernelgraph.catalog.finding.wording import ELSEWHERE_HEADINGS, NO_RIVAL, elsewhere_row
from kernelgraph.catalog.publishing.replies import CheckedCase, CheckReply

_WORST_VERDICTS = ["failed", "regression", "not measured"]
_COLUMNS: dict[str, Callable[[CheckedCase], object]] = {
    "Case": lambda case: case["case"],
    "Implementation": lambda case: case["implementation"],
    "Result": lambda case: case["result"],
    "Baseline": lambda case: case["baseline"],
    "Ratio": lambda case: (
        case["limit"] and ("∞" if case["ratio"] is None else f"{case['ratio']:.3f}×")
    ),
    "Threshold": lambda case: (
        f"{case['threshold']:.3f}× ({case['limit']})" if case["threshold"] else case["limit"]
    ),
    "Verdict": lambda case: case["verdict"],
    "Deviation": lambda case: case["deviation"] and f"±{case['deviation']:.1%}",
    "Why": lambda case: case["why"],
}


class Section(NamedTuple):
    caption: str | None
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def badness(case: CheckedCase) -> tuple[int, float]:
    """Sorts the worst first. A case that has lost its baseline counts as failed."""
    verdict = "failed" if case["new"] is False else case["verdict"]
    ratio = math.inf if case["limit"] and case["ratio"] is None else case["ratio"] or 0
    return [*_WORST_VERDICTS, verdict].index(verdict), -ratio


def sections(reply: CheckReply) -> Iterator[Section]:
    if cases := sorted([*reply["cases"], *reply["notMeasured"]], key=badness):
        shown = {
            "Threshold": not reply["oneThreshold"],
            "Deviation": any(case["deviation"] for case in cases),
            "Why": any(case["why"] for case in cases),
        }
        headings = [name for name in _COLUMNS if shown.get(name, True)]
        yield Section(None, headings, [[_COLUMNS[h](case) for h in headings] for case in cases])
    alone = [(each["case"], best) for each in reply["cases"] if (best := each["elsewhere"])]
    if alone:
        yield Section(NO_RIVAL, ELSEWHERE_HEADINGS, [elsewhere_row(*each) for each in alone])


def as_markdown(reply: CheckReply) -> str:
    lines: list[str] = []
    for caption, headings, rows in sections(reply):
        lines += [caption, ""] if caption else []
        lines += [*markdown.table(headings, rows), ""]
    return "\n".join([*lines, markdown.text(reply["summary"]), ""])
