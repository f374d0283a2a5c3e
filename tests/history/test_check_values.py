"""The check and series on zeros, fractions of a nanosecond, shares, spikes and aggregates."""

import pytest

from bench.factories import at_commit, benchmark_data, bundle, entry
from tests.support.api import counts
from tests.support.checking import BRANCH, FLAGS, by_case, check, missing, past, results, series

MODES = ["--against-branch=main", "--against=acme", "--against=leader"]


def test_a_row_says_that_main_is_already_slow_or_that_a_case_is_too_noisy(cli):
    slowed = [100] * 19 + [125]
    past(cli, same=slowed, slower=slowed, noisy=[80, 120] * 10)
    file = results(cli, same=125, slower=140, noisy=100)
    answer = check(cli, file, *BRANCH)
    assert by_case(answer) == {"same": "ok", "slower": "regression", "noisy": "ok"}
    assert by_case(answer, "baseline")["slower"] == "125.0 µs"
    why = by_case(answer, "why")
    assert why["same"].startswith("main is already this slow: its newest commit has 125.0 µs")
    assert why["noisy"].endswith("too noisy to show a 25% slowdown")
    assert by_case(answer, "tooNoisy") == {"same": False, "slower": False, "noisy": True}
    assert answer["tooNoisy"] == 1
    assert "1 case too noisy to show a 25% slowdown." in cli("check", file, *BRANCH).stdout


@pytest.mark.parametrize("mode", MODES)
def test_a_size_of_zero_is_judged(cli, mode):
    past(cli, "bytes", grown=[0] * 9, same=[0] * 9, freed=[64] * 9, lost=[0] * 9)
    file = results(cli, unit="bytes", grown=4096, same=0, freed=0)
    answer = check(cli, file, *FLAGS, mode)
    assert by_case(answer) == {"grown": "regression", "same": "ok", "freed": "better"}
    assert by_case(answer, "ratio") == {"grown": None, "same": 1, "freed": 0}
    assert "∞" in cli("check", file, *FLAGS, mode).stdout.splitlines()[4]
    if "branch" in mode:
        assert missing(answer) == ["lost · single case · NVIDIA B200"]


def test_a_series_keeps_its_zeros_which_have_no_rank(cli):
    past(cli, "allocs", "--better=lower", a=[3] * 8 + [0] * 8, b=[0] * 8 + [3] * 8)
    grown, freed = series(cli)
    assert (freed["plot"]["values"], freed["level"]["value"]) == ([3] * 8 + [0] * 8, 0)
    [change] = grown["changes"]["nodes"]
    assert (change["before"], change["after"], freed["changes"]["nodes"]) == (0, 3, [])
    assert "∞× worse" in cli("history", "acme").stdout
    ranks = [(r["primaryMeasurement"]["value"], r["rank"]) for r in cli.runs(_RESULT)]
    assert [each for each in ranks if each[1]] == [(3, 1)]
    assert cli("verify").exit_code == 0


_RESULT = "rank primaryMeasurement { value unrounded display }"


@pytest.mark.parametrize("unit", ["us", "TFLOPS"])
def test_a_time_or_a_rate_of_zero_still_fails(cli, unit):
    past(cli, unit, a=[5] * 9)
    assert by_case(check(cli, results(cli, unit=unit, a=0), *BRANCH)) == {"a": "failed"}


@pytest.mark.parametrize("mode", MODES)
def test_rounding_neither_makes_nor_hides_a_regression(cli, mode):
    past(cli, "ns", hidden=[0.6] * 9, made=[1.49] * 9, tiny=[0.3] * 9, grown=[0.2] * 9)
    file = results(cli, unit="ns", hidden=1.45, made=1.51, tiny=0.3, grown=0.4)
    assert by_case(check(cli, file, *FLAGS, mode)) == {
        "hidden": "regression",
        "made": "ok",
        "tiny": "ok",
        "grown": "regression",
    }


def test_rounding_neither_makes_nor_hides_a_change(cli):
    past(cli, "ns", hidden=[0.6] * 8 + [1.45] * 8, made=[1.49] * 8 + [1.51] * 8)
    hidden, made = series(cli)
    assert [(c["before"], c["after"]) for c in hidden["changes"]["nodes"]] == [(0.6, 1.45)]
    assert made["changes"]["nodes"] == []
    shown = {"value": 1, "unrounded": 0.6, "display": "0.6 ns"}
    assert shown in [run["primaryMeasurement"] for run in cli.runs(_RESULT)]


@pytest.mark.parametrize("mode", MODES[1:])
def test_a_finer_figure_is_another_result_and_the_best_of_a_tie_is_the_baseline(cli, mode):
    for value in (0.6, 1.45):
        assert cli.imports(results(cli, unit="ns", a=value), *FLAGS)["runs"] == counts(created=1)
    assert by_case(check(cli, "new.json", *FLAGS, mode), "baseline") == {"a": "0.6 ns"}


def test_one_slow_commit_hides_no_doubling_and_makes_no_gain(cli):
    past(cli, spike=[100] * 29 + [500], step=[100] * 28 + [500] * 2)
    answer = check(cli, results(cli, spike=200, step=200), *BRANCH)
    assert by_case(answer) == {"spike": "regression", "step": "ok"}
    assert "has 500.0 µs, which may be a spike" in by_case(answer, "why")["spike"]


def test_times_that_were_stored_rounded_make_no_change_and_no_regression(cli):
    cli.imports(cli.file("past.json", bundle(*(at_commit(n, 1 + n // 8) for n in range(16)))))
    assert series(cli, "kernel")[0]["changes"]["nodes"] == []
    flags = ["--project=kernel", "--against-branch=main"]
    [near] = check(cli, cli.file("new.json", entry(3)), *flags)["cases"]
    assert (near["verdict"], near["tooNoisy"]) == ("ok", True) and "rounded" in near["why"]
    assert not check(cli, cli.file("new.json", entry(4)), *flags)["passed"]


def shares(cli, unit, **more):
    both = [{"implementation": "good", "value": 80}, {"implementation": "bad", "value": 40}]
    return cli.file("util.json", [{"name": "util", "unit": unit, **each, **more} for each in both])


def leaders(cli):
    runs = cli.runs("rank implementation { name } primaryMeasurement { display }")
    firsts = (run for run in runs if run["rank"] == 1)
    return sorted((r["implementation"]["name"], r["primaryMeasurement"]["display"]) for r in firsts)


@pytest.mark.parametrize(
    ("unit", "shown"), [("%", "%"), ("Percent", "%"), ("% of peak", "% of peak"), ("hits", " hits")]
)
def test_a_unit_of_unknown_direction_is_refused_until_someone_says(cli, unit, shown):
    refused = cli.imports(shares(cli, unit), "--gpu=B200")
    assert refused["runs"] == counts(refused=2)
    assert "--better higher or --better lower" in refused["refusals"][0]["cause"]
    assert cli.imports(shares(cli, unit), "--gpu=B200", "--better=higher")["runs"]["created"] == 2
    by_file = cli.imports(shares(cli, unit, better="Higher"), "--gpu=B200", "--better=lower")
    assert by_file["runs"] == counts(unchanged=2)
    assert leaders(cli) == [("good", f"80.0{shown}")]
    cli.imports(shares(cli, unit), "--gpu=B200", "--better=lower")
    assert leaders(cli) == [("bad", f"40.0{shown}"), ("good", f"80.0{shown}")]


def test_a_utilisation_that_falls_is_a_regression(cli):
    history = benchmark_data({"util": [100] * 9}, "%")
    for upload in history["entries"]["Benchmark"]:
        upload["tool"] = "customBiggerIsBetter"
    cli.imports(cli.file("past.json", history), *FLAGS)
    file = results(cli, unit="%", util=50)
    assert not check(cli, file, *BRANCH)["passed"]
    assert by_case(check(cli, file, *BRANCH, "--better=higher")) == {"util": "regression"}


def test_better_leaves_a_known_unit_alone_and_an_entry_cannot_contradict_one(cli):
    said = cli.imports(shares(cli, "ms"), "--gpu=B200", "--better=higher")["warnings"]
    assert "util.json has a unit for which lower is better, which overrules --better." in said[-1]
    assert leaders(cli) == [("bad", "40.0 ms")]
    [first, _] = cli.imports(shares(cli, "ms", better="higher"), "--gpu=B200")["refusals"]
    assert first["cause"] == "better: is higher, but for ms it is always lower"


def test_a_table_and_a_manifest_must_say_it_too(cli):
    table = [cli.file("t.csv", "N,good,bad\n1,80,40\n"), "--gpu=T4", "--operation=u", "--axes=N"]
    assert cli.imports(*table, "--unit=%")["runs"] == counts(refused=2)
    cli.imports(*table, "--unit=%", "--better=higher")
    assert leaders(cli) == [("good", "80.0%")]
    made = entry(5, unit="joules")
    assert cli.imports(cli.file("m.json", made))["runs"] == counts(refused=1)
    assert cli.imports(cli.file("m.json", made), "--better=lower")["runs"] == counts(created=1)
    made["runs"][0]["run"]["metadata"]["labels"] = {"better": "lower"}
    assert cli.imports(cli.file("m.json", made))["runs"] == counts(unchanged=1)


@pytest.mark.parametrize("repetitions", [["BM_k/8"] * 3, []])
def test_google_benchmarks_aggregates_are_no_benchmarks(cli, repetitions):
    history = benchmark_data({"BM_k/8": [100] * 16})
    for number, upload in enumerate(history["entries"]["Benchmark"]):
        spread = 0.05 if number < 8 else 0.2
        figures = {"mean": 100, "median": 100, "stddev": spread, "cv": spread / 100, "max": 101}
        figures |= {"BigO": 1, "RMS": 1}
        named = [(name, 100) for name in repetitions]
        named += [(f"BM_k/8_{ending}", value) for ending, value in figures.items()]
        upload["tool"] = "googlecpp"
        upload["benches"] = [{"name": n, "value": v, "unit": "us/iter"} for n, v in named]
        upload["benches"].append({"name": "BM_row_mean", "value": 7, "unit": "us/iter"})
    cli.imports(cli.file("data.json", history), *FLAGS)
    found = {each["group"]["caseName"].split(" · ")[0]: each for each in series(cli)}
    name = "BM_k/8" if repetitions else "BM_k/8_median"
    assert found.keys() == {name, "BM_k/8_max", "BM_row_mean"}
    assert (found[name]["level"]["value"], found[name]["changes"]["nodes"]) == (1e5, [])
    later = cli.file("later.json", upload["benches"][:-3] + upload["benches"][-1:])
    assert by_case(check(cli, later, *BRANCH)) == dict.fromkeys(found, "ok")


def test_a_list_keeps_its_other_figures_and_each_case_its_own_spread(cli):
    entries = [
        {"name": f"latency_{ending}", "value": value, "unit": "us", "parameters": {"n": n}}
        for n in (1, 1000)
        for ending, value in {"mean": n, "median": n, "stddev": n / 100, "cv": 1, "p99": n}.items()
    ]
    file = cli.file("list.json", entries)
    assert cli.imports(file, *FLAGS)["runs"] == counts(created=4, skipped=6)
    cases = check(cli, file, *FLAGS, "--against=acme")["cases"]
    assert [each["deviation"] for each in cases] == [0.01, None] * 2
