"""A check's reply as a headline and tables, for a terminal and for a pull request."""

import html
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kernelgraph.catalog.common import markdown
from kernelgraph.catalog.common.words import counted, ratio_in_figures
from kernelgraph.catalog.finding.wording import ELSEWHERE_HEADINGS, NO_RIVAL, elsewhere_row
from kernelgraph.catalog.publishing.replies import CheckedCase, CheckReply

DIFF = "Code"
_WORST_VERDICTS = ["failed", "regression", "not measured"]
_COLUMNS: dict[str, Callable[[CheckedCase], object]] = {
    "Case": lambda case: markdown.Link(case["case"], case["seriesUrl"]),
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
    DIFF: lambda case: (url := case.get("diffUrl")) and markdown.Link("diff", url),
}
# Each verdict that fails nothing by itself has a table, with this caption, which may be folded.
_OTHER_VERDICTS = {
    "no match": ("with no baseline", False),
    "not measured": ("not measured", False),
    "better": ("got better", True),
    "ignored": ("ignored", True),
    "ok": ("passed", True),
}
_LEAST_BYTES_OF_A_SECTION = 3_000


class Section(NamedTuple):
    caption: str | None  # Only what fails the check has none.
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    folded: bool = False


def badness(case: CheckedCase) -> tuple[int, float]:
    """Sorts the worst first."""
    verdict = _counts_as(case)
    ratio = math.inf if case["limit"] and case["ratio"] is None else case["ratio"] or 0
    return [*_WORST_VERDICTS, verdict].index(verdict), -ratio


def _counts_as(case: CheckedCase) -> str:
    """A case that has lost its baseline counts as failed."""
    return "failed" if case["new"] is False else case["verdict"]


def headline(reply: CheckReply) -> tuple[str, str]:
    """The verdict, and then the counts and the geomean."""
    sentences = [reply["summary"]]
    if refused := reply["refusalCount"]:
        sentences.append(f"{counted(refused, 'refusal')}.")
    if mean := reply["geomeanTimesWorse"]:
        size, way = (mean, "worse") if mean > 1 else (1 / mean, "better")
        change = "no change" if round(size, 3) == 1 else f"{ratio_in_figures(size)} {way}"
        sentences.append(f"Geomean: {change}.")
    return "Passed." if reply["passed"] else "Failed.", " ".join(sentences)


def sections(reply: CheckReply) -> Iterator[Section]:
    by_verdict = defaultdict[str | None, list[CheckedCase]](list)
    for case in sorted([*reply["cases"], *reply["notMeasured"]], key=badness):
        verdict = _counts_as(case)
        by_verdict[verdict if verdict in _OTHER_VERDICTS else None].append(case)
    by_verdict["better"].reverse()
    if failing := by_verdict[None]:
        yield Section(None, *_table(reply, failing))
    for verdict, (words, folded) in _OTHER_VERDICTS.items():
        if cases := by_verdict[verdict]:
            yield Section(f"{counted(len(cases), 'case')} {words}", *_table(reply, cases), folded)
    alone = [(each["case"], best) for each in reply["cases"] if (best := each["elsewhere"])]
    if alone:
        rows = [elsewhere_row(*each) for each in alone]
        yield Section(NO_RIVAL, ELSEWHERE_HEADINGS, rows, folded=True)


def _table(reply: CheckReply, cases: list[CheckedCase]) -> tuple[list[str], list[list[object]]]:
    """It has no column that would be empty."""
    wanted = (name for name in _COLUMNS if name != "Threshold" or not reply["oneThreshold"])
    headings = [name for name in wanted if any(map(_COLUMNS[name], cases))]
    return headings, [[_COLUMNS[name](case) for name in headings] for case in cases]


def _problems(reply: CheckReply) -> Iterator[Section]:
    """A pull request's reader does not see what the command writes to its log."""
    if refusals := reply["refusals"]:
        yield Section(None, ["Refused"], [[" ".join(each["lines"])] for each in refusals])
    if warnings := reply["warnings"]:
        # Where no case fails a check that has failed, a warning may say why.
        fails = (_counts_as(each) not in _OTHER_VERDICTS for each in reply["cases"])
        rows = [[each] for each in warnings]
        yield Section(
            counted(len(rows), "warning"), ["Warning"], rows, reply["passed"] or any(fails)
        )


def as_markdown(reply: CheckReply) -> str:
    """It fits a comment on GitHub. Each table takes the room that those before it have left."""
    verdict, counts = headline(reply)
    lines = [f"**{verdict}** {markdown.text(counts)}"]
    every = [*sections(reply), *_problems(reply)]
    every.sort(key=lambda each: (each.folded, each.caption is not None))
    for place, section in enumerate(every, 1):
        before, after = _frame(section)
        kept = _LEAST_BYTES_OF_A_SECTION * (len(every) - place)
        room = markdown.COMMENT_BYTES - kept - markdown.size([*lines, *before, *after])
        lines += [*before, *markdown.table(section.headings, section.rows, room), *after]
    return "\n".join([*lines, ""])


def _frame(section: Section) -> tuple[list[str], list[str]]:
    """The lines before its table, and those after it."""
    if section.caption is None:
        return [""], []
    if not section.folded:
        return ["", f"{markdown.text(section.caption)}:", ""], []
    summary = f"<summary>{html.escape(section.caption)}</summary>"
    return ["", f"<details>{summary}", ""], ["", "</details>"]
