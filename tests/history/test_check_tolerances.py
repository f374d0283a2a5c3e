"""`--tolerance` as an amount, and `--ignore`."""

import pytest

from bench.factories import at_commit, bundle, entry
from tests.support.checking import BRANCH, FLAGS, by_case, check, past, results

both_ways = pytest.mark.parametrize(
    "mode", [BRANCH, [*FLAGS, "--against=acme"]], ids=["branch", "name"]
)


@both_ways
def test_a_change_must_be_more_than_the_amount_and_the_percentage(cli, mode):
    before = {"tiny1": 2, "tiny2": 2, "tiny3": 2, "tiny4": 100, "other": 2}
    past(cli, **{name: [value] * 9 for name, value in before.items()})
    file = results(cli, tiny1=3, tiny2=3.1, tiny3=1.5, tiny4=104, other=3)
    answer = check(cli, file, *mode, "--tolerance=tiny*=0.001 ms")
    assert list(by_case(answer).values()) == ["ok", "regression", "ok", "ok", "regression"]
    assert list(by_case(answer, "threshold").values()) == [1.5, 1.5, 1.5, 1.05, 1.05]
    assert answer["tooNoisy"] == 0 and not answer["oneThreshold"]
    strict = check(cli, file, *mode, "--tolerance=tiny*=1us", "--tolerance=0%", "--tolerance=9us")
    assert (by_case(strict)["tiny4"], by_case(strict)["other"]) == ("regression", "ok")


def test_an_amount_is_for_the_cases_of_its_kind_of_unit(cli):
    past(cli, "TFLOPS", rate=[100] * 9)
    past(cli, "bytes", memory=[0] * 9)
    files = results(cli, "1.json", "TFLOPS", rate=90), results(cli, "2.json", "bytes", memory=4096)
    timed = check(cli, *files, *BRANCH, "--tolerance=1s")
    assert by_case(timed) == {"rate": "regression", "memory": "regression"}
    assert "--tolerance 1s fits no case that measures time." in timed["warnings"]
    fitting = check(cli, *files, *BRANCH, "--tolerance=10000 GFLOPS", "--tolerance=4KiB")
    assert fitting["passed"] and by_case(fitting, "limit")["rate"] == "90.0 TFLOPS"


def test_the_row_says_whether_the_amount_or_the_noise_decided(cli):
    past(cli, a=[94, 106] * 10)
    for amount, why in (("1us", "2.3 × its noise"), ("1ms", "the tolerance")):
        [case] = check(cli, results(cli, a=100), *BRANCH, f"--tolerance={amount}")["cases"]
        assert case["why"].startswith(why)


@pytest.mark.parametrize("text", ["-1us", "us", "1,000us", "5 percent", "0.05", "a*="])
def test_a_tolerance_that_is_unclear_is_refused(cli, text):
    done = cli("check", results(cli, a=1), *BRANCH, f"--tolerance={text}")
    assert done.exit_code == 2 and "--tolerance" in done.stderr


@both_ways
def test_an_ignored_case_is_reported_but_fails_nothing_and_is_not_in_the_geomean(cli, mode):
    past(cli, steady=[100] * 9, flaky=[100] * 9, flaky_gone=[100] * 9)
    file = results(cli, steady=102, flaky=300)
    answer = check(cli, file, *mode, "--ignore=FLAKY*", "--ignore=typo", "--require-all")
    assert (answer["passed"], answer["geomeanTimesWorse"]) == (True, 1.02)
    assert by_case(answer) == {"steady": "ok", "flaky": "ignored"}
    assert by_case(answer, "ratio")["flaky"] == 3
    assert by_case(answer, "why")["flaky"].endswith("would be: regression")
    assert answer["summary"].endswith(" 2 cases ignored.")
    assert "No case matches the pattern typo of --ignore." in answer["warnings"]
    assert not check(cli, file, *mode, "--ignore=flaky", "--require-all")["passed"]


def test_an_ignored_case_may_fail_or_lose_its_baseline(cli):
    cli.imports(cli.file("main.json", bundle(at_commit(1, 100), at_commit(1, 100, size=2))))
    file = cli.file("new.json", bundle(entry(100), entry(None, size=2, status="compile_error")))
    flags = [file, "--project=kernel", "--against-branch=main"]
    failed = check(cli, *flags)["cases"][1]
    assert failed["verdict"] == "failed"
    assert check(cli, *flags, f"--ignore={failed['case']}")["passed"]

    past(cli, a=[100], b=[100])
    files = results(cli, a=100), results(cli, "rates.json", "TFLOPS", b=1)
    assert not check(cli, *files, *BRANCH)["passed"]
    assert check(cli, *files, *BRANCH, "--ignore=b")["passed"]


def test_too_many_patterns_are_refused(cli):
    done = cli("check", results(cli, a=1), *BRANCH, *(f"--ignore={n}" for n in range(101)))
    assert done.exit_code == 2 and "has 101 patterns, and the limit is 100" in done.stderr
