"""What `kernelgraph check` must do for a pull request on GitHub."""

import re

import pytest
from markdown_it import MarkdownIt

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.history.check.verdicts import Verdict
from tests.support.checking import BRANCH, FLAGS, by_case, check, past, results

LONGEST_COMMENT = 65_536


def rendered(text):
    return MarkdownIt().enable("table").render(text)


def test_the_verdict_leads_and_what_passed_is_folded(cli):
    past(cli, **dict.fromkeys(["slow[1]", "same", "fast", "faster"], [100] * 9))
    file = results(cli, **{"slow[1]": 800}, same=100, fast=50, faster=12.5, new=1)
    page = rendered(cli("check", file, *BRANCH, "--markdown").stdout)
    assert page.startswith(
        "<p><strong>Failed.</strong> 1 regression in 4 matched cases against the branch main; 0 "
        "failed, and 1 with no match. 2 cases got better. Geomean: 1.189× better.</p>"
    )
    shown, better, passed = page.split("<details>")
    url = by_case(check(cli, file, *BRANCH), "seriesUrl")["slow[1]"]
    assert f'<a href="{url}">slow[1] · single case · NVIDIA B200</a>' in shown
    assert "it is new to main" in shown
    assert re.findall(r">(fast\w*) ·", better) == ["faster", "fast"]
    assert passed.startswith("<summary>1 case passed</summary>\n<table>") and ">same ·" in passed


@pytest.mark.parametrize(
    "stem", ["long_kernel_name_" * 5, "*|" * 90, "😀" * 180], ids=["plain", "escaped", "wide"]
)
def test_any_number_of_cases_fits_a_comment_which_keeps_the_worst(cli, stem):
    names = [f"{n}{stem}" for n in range(600)]
    past(cli, **{name: [100] for name in names[:500]})
    values = [50] * 100 + [100] * 100 + list(range(200, 400)) + [None] * 100 + [1] * 100
    file = results(cli, **{name: value for name, value in zip(names, values, strict=True) if value})
    text = cli("check", file, *BRANCH, "--markdown").stdout
    assert LONGEST_COMMENT * 0.8 < len(text.encode()) <= LONGEST_COMMENT
    assert text.startswith("**Failed.** 200 regressions in 400 matched cases")
    rows = re.findall(r"<tr>\n<td>(?:<a .*?>)?(\d+)", rendered(text))
    assert rows[0] == "399"
    assert {int(row) // 100 for row in rows} >= {0, 1, 3, 4, 5}
    assert len(rows) + sum(map(int, re.findall(r"and (\d+) more\.", text))) == 600
    assert text.count("<details>") == text.count("</details>") == 2


def test_the_longest_texts_in_every_part_fit_too(cli):
    past(cli, a=[100])
    reply, text = check(cli, results(cli, a=100), *BRANCH), "\u202e" * 100_000
    case = reply["cases"][0] | dict.fromkeys(("case", "implementation", "why"), text)
    reply["cases"] = [case | {"verdict": each.value} for each in Verdict for _ in range(30)]
    reply |= {"summary": text, "warnings": [text] * 30, "refusals": [{"lines": [text]}] * 30}
    assert len(display.as_markdown(reply).encode()) <= LONGEST_COMMENT


def test_the_comment_says_why_a_check_with_no_regression_failed(cli):
    file = results(cli, a=1, b="much")
    shown = cli("check", file, *BRANCH, "--markdown").stdout.partition("<details>")[0]
    assert "1 refusal." in shown and "| Refused |" in shown and "Nothing matched" in shown


def test_a_terminal_lists_every_failure_and_the_rest_only_when_asked(cli):
    past(cli, **{f"k{n}": [100] for n in range(40)})
    file = results(cli, **{f"k{n}": 200 if n < 5 else 100 for n in range(40)})
    brief, whole = (cli("check", file, *BRANCH, *more).stdout for more in ([], ["--all"]))
    assert brief.startswith("Failed. 5 regressions in 40") and "Geomean: 1.091× worse.\n" in brief
    assert (brief.count(" regression "), brief.count(" ok "), whole.count(" ok ")) == (5, 3, 35)
    assert brief.endswith("... and 32 more, which --all lists.\n")
    assert whole.splitlines()[-1] == whole.splitlines()[0]


@pytest.mark.parametrize("command", [["check", *BRANCH], ["import", *FLAGS]], ids=lambda c: c[0])
def test_an_empty_address_is_refused_with_its_likely_cause(cli, command):
    done = cli(*command, results(cli, softmax=9), "--url", "")
    assert done.exit_code == 2 and "variable" in done.stderr
    assert cli.runs("id") == []
