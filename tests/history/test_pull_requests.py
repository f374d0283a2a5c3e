"""What `kernelgraph check` must do for a pull request on GitHub."""

import re

import pytest

from tests.history.test_check import BRANCH, FLAGS, past, results

LONGEST_COMMENT = 65_536


def test_a_table_of_any_size_fits_a_comment_and_keeps_the_worst_rows(cli):
    names = [f"{'long_kernel_name_' * 5}{n}" for n in range(500)]
    past(cli, **{name: [100] for name in names})
    file = results(cli, **dict.fromkeys(names, 100) | {names[-1]: 200})
    done = cli("check", file, *BRANCH, "--markdown")
    assert done.exit_code == 1 and len(done.stdout) <= LONGEST_COMMENT
    rows = [line for line in done.stdout.splitlines() if line.startswith("|")][2:]
    assert "| regression |" in rows[0]
    left_out = int(re.search(r"and (\d+) more\.", done.stdout)[1])
    assert len(rows) + left_out == 500
    assert "1 regression in 500 matched cases" in done.stdout


@pytest.mark.parametrize("command", [["check", *BRANCH], ["import", *FLAGS]], ids=lambda c: c[0])
def test_an_empty_address_is_refused_with_its_likely_cause(cli, command):
    done = cli(*command, results(cli, softmax=9), "--url", "")
    assert done.exit_code == 2 and "variable" in done.stderr
    assert cli.runs("id") == []
