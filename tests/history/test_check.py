"""`kernelgraph check`, against a branch and against a name."""

import random

import pytest

from bench.factories import at_commit, benchmark_data, bundle, entry, sha_of, time_of
from tests.sources.support import examples
from tests.support.checking import BRANCH, FLAGS, by_case, check, missing, past, results
from tests.support.repository import Repository


def noisy(count, spread, seed=1):
    chance = random.Random(seed)
    return [100 * chance.gauss(1, spread) for _ in range(count)]


def test_unchanged_pull_requests_pass_where_one_run_and_the_tolerance_fail_most(cli):
    past(cli, **{f"k{n}": noisy(30, 0.03, seed=n) for n in range(5)})
    by_branch, by_best = [], []
    for seed in range(100, 120, 2):
        first, second = (
            results(cli, f"{n}.json", **{f"k{k}": v for k, v in enumerate(noisy(5, 0.03, n))})
            for n in (seed, seed + 1)
        )
        by_branch.append(check(cli, first, second, *BRANCH)["passed"])
        by_best.append(check(cli, first, *FLAGS, "--against=acme")["passed"])
    assert (sum(by_branch), sum(by_best)) == (10, 2)


def test_each_case_is_held_against_its_own_level_and_noise(cli):
    past(
        cli, quiet=[100] * 20, noisy=[94, 106] * 10, stepped=[50] * 16 + [100] * 4, fast=[100] * 20
    )
    file = results(cli, quiet=106, noisy=120, stepped=101, fast=90, new=1)
    answer = check(cli, file, *BRANCH)
    assert by_case(answer) == {
        "quiet": "regression",
        "noisy": "ok",
        "stepped": "ok",
        "fast": "better",
        "new": "no match",
    }
    quiet, why = answer["cases"][0], by_case(answer, "why")
    assert (quiet["baseline"], quiet["threshold"], quiet["limit"]) == ("100.0 µs", 1.05, "105.0 µs")
    assert why["quiet"].startswith("the tolerance") and why["noisy"].startswith("2.3 × its noise")
    row = cli("check", file, *BRANCH, "--markdown").stdout.splitlines()[4]
    assert "| 106.0 µs | 100.0 µs | 1.060× | 1.050× (105.0 µs) | regression | the tolerance" in row


def test_a_rate_is_worse_when_it_falls(cli):
    past(cli, "TFLOPS", up=[100] * 9, down=[100] * 9)
    answer = check(cli, results(cli, unit="TFLOPS", up=120, down=90), *BRANCH)
    assert by_case(answer) == {"up": "better", "down": "regression"}
    assert by_case(answer, "limit")["down"].startswith("95.2")


def test_the_best_of_several_files_is_judged_but_a_failure_stands(cli):
    past(cli, a=[100] * 9, b=[100] * 9)
    files = results(cli, "1.json", a=150, b=100), results(cli, "2.json", a=101, b=140)
    assert by_case(check(cli, *files, *BRANCH), "ratio") == {"a": 1.01, "b": 1}
    cli.imports(cli.file("main.json", at_commit(1, 100)))
    good, wrong = (entry(100, status=status) for status in ("passed", "incorrect_numerical"))
    files = cli.file("1.json", good), cli.file("2.json", wrong)
    answer = check(cli, *files, "--project=kernel", "--against-branch=main")
    assert [each["verdict"] for each in answer["cases"]] == ["failed"]


@pytest.mark.parametrize(
    ("spread", "verdict", "why"),
    [("stddev: 20", "ok", "the file's noise of 18.6%"), (None, "regression", "reports no noise")],
)
def test_with_too_little_history_the_files_noise_is_used(cli, spread, verdict, why):
    past(cli, a=[100] * 3)
    [case] = check(cli, results(cli, a=107.5, spread=spread), *BRANCH)["cases"]
    assert case["verdict"] == verdict
    assert case["why"].startswith("too little history (3 commits)") and why in case["why"]


def test_a_case_that_one_file_has_twice_counts_as_its_median(cli):
    past(cli, a=[100] * 9)
    file = cli.file("twice.json", [{"name": "a", "value": v, "unit": "us"} for v in (100, 300)])
    assert by_case(check(cli, file, *BRANCH), "ratio") == {"a": 2}


def test_a_tolerance_can_be_given_for_a_pattern(cli):
    names = ["gemm/a", "gemm/b", "test[1]", "copy"]
    past(cli, **dict.fromkeys(names, [100] * 9))
    file = results(cli, **dict.fromkeys(names, 108))
    given = ["GEMM*=10%", "7%", "*/b · *=2%", "test[1]=9%", "typo*=1%"]
    flags = [f"--tolerance={each}" for each in given]
    for mode in (BRANCH, [*FLAGS, "--against=acme"]):
        answer = check(cli, file, *mode, *flags)
        assert list(by_case(answer, "threshold").values()) == [1.1, 1.02, 1.09, 1.07]
        assert answer["tolerance"] == 0.07
    assert "No case matches the pattern typo*" in cli("check", file, *BRANCH, *flags).stderr


def test_a_base_limits_the_history_even_if_it_was_never_measured(cli):
    past(cli, a=[100] * 10 + [200] * 10)
    file, repository = results(cli, a=150), Repository(cli.folder)
    repository.commit(at=time_of(9).replace("00:00.000", "30:00"))
    for base, verdict in [
        (sha_of(19), "better"),
        (sha_of(9)[:7], "regression"),
        ("HEAD", "regression"),
    ]:
        assert by_case(check(cli, file, *BRANCH, "--base", base)) == {"a": verdict}
    error = cli("check", file, *BRANCH, "--base", sha_of(99)).exception
    assert str(error) == f"base: no run of acme was measured at the commit {sha_of(99)}"


@pytest.mark.parametrize("mode", ["--against-branch=main", "--against=acme"])
def test_cases_that_the_file_lacks_are_listed_and_can_fail_it(cli, mode):
    past(cli, kept=[100] * 3, lost=[100] * 3)
    cli.imports(cli.file("other.json", benchmark_data({"far": [1]})), "--gpu=T4", "--project=acme")
    file = results(cli, kept=100)
    answer = check(cli, file, *FLAGS, mode)
    assert (answer["passed"], missing(answer)) == (True, ["lost · single case · NVIDIA B200"])
    assert not check(cli, file, *FLAGS, mode, "--require-all")["passed"]
    assert "not measured" in cli("check", file, *FLAGS, mode).stdout.splitlines()[5]
    assert check(cli, file, *FLAGS, "--against=leader", "--require-all")["notMeasured"] == []


def test_a_benchmark_that_the_branch_has_dropped_is_not_missed(cli):
    past(cli, kept=[100] * 3, dropped=[100] * 3)
    past(cli, kept=[100] * 4)
    file = results(cli, kept=100)
    assert missing(check(cli, file, *BRANCH)) == []
    assert missing(check(cli, file, *BRANCH, "--base", sha_of(2))) == [
        "dropped · single case · NVIDIA B200"
    ]


def test_a_projects_own_implementation_is_meant_before_anothers(cli):
    for project, values in (("acme", {"a": 100}), ("rival", {"a": 50, "b": 50})):
        flags = ["--gpu=B200", "--implementation=main", f"--project={project}"]
        cli.imports(results(cli, **values), *flags)
    file = results(cli, a=100, b=100)
    assert by_case(check(cli, file, *FLAGS, "--against=main")) == {"a": "ok", "b": "no match"}
    anyones = check(cli, file, "--gpu=B200", "--project=third", "--against=main")
    assert by_case(anyones, "ratio") == {"a": 2, "b": 2}
    assert by_case(anyones, "baselineProject") == {"a": "rival", "b": "rival"}
    warned = cli("check", file, "--gpu=B200", "--project=third", "--against=main").stderr
    assert "the baselines are those of rival" in warned


def nvbench(*names, memory=85_000_000_000):
    report = examples.nvbench((0.001,))
    report["devices"][0]["global_memory_size"] = memory
    [benchmark] = report["benchmarks"]
    spread = {"tag": "nv/cold/time/gpu/stdev/relative", "data": [{"name": "value", "value": "0.2"}]}
    benchmark["states"][0]["summaries"].append(spread)
    return report | {"benchmarks": [benchmark | {"name": name} for name in names]}


@pytest.mark.parametrize("mode", ["--against-branch=main", "--against=acme"])
def test_rows_have_their_own_names_their_deviation_and_why_they_match_nothing(cli, mode):
    names = ["fill<int>", "fill<int*>", "累加"]
    at = [f"--commit={sha_of(1)}", "--branch=main", "--committed-at=2026-01-01"]
    file = cli.file("base.json", nvbench(*names))
    cli.imports(file, "--project=acme", *at)
    assert by_case(check(cli, file, "--project=acme", mode), "deviation") == dict.fromkeys(
        names, 0.2
    )
    assert "| ok | ±20.0% |" in cli("check", file, "--project=acme", mode, "--markdown").stdout
    smaller = cli.file("new.json", nvbench("累加", memory=42_000_000_000))
    [case] = check(cli, smaller, "--project=acme", mode)["cases"]
    assert case["verdict"] == "no match"
    assert (
        "environment.hardware.memoryBytes is 42000000000 here and 85000000000 there" in case["why"]
    )


def test_another_name_for_the_code_is_pointed_out(cli):
    past(cli, a=[100])
    [case] = check(cli, results(cli, a=100), *BRANCH, "--implementation=pr")["cases"]
    assert 'name is "pr" here and "acme" there' in case["why"]


def test_a_failed_case_is_not_also_listed_as_not_measured(cli):
    cli.imports(cli.file("main.json", bundle(at_commit(1, 100), at_commit(1, 100, size=2))))
    file = cli.file("new.json", bundle(entry(100), entry(None, size=2, status="compile_error")))
    answer = check(cli, file, "--project=kernel", "--against-branch=main")
    assert ([each["verdict"] for each in answer["cases"]], missing(answer)) == (
        ["ok", "failed"],
        [],
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "give either"),
        (["--against=a", "--against-branch=b"], "give either"),
        (["--against=a", "--base=abcdef1"], "it needs --against-branch"),
        (["--against-branch=main"], "needs --project"),
        (["--against-branch=main", "--project=acme"], "Nothing matched"),
        (["--against=a", "--tolerance=a*=lots"], "write a percentage"),
    ],
)
def test_a_check_that_cannot_judge_fails_and_says_why(cli, flags, cause):
    result = cli("check", results(cli, a=1), "--gpu=B200", *flags)
    assert result.exit_code and cause in result.stderr + str(result.exception)
