"""A benchmark keeps its baseline when others take its name, and fails the check if it has none."""

import json

import pytest

from bench.factories import digest, operation, sha_of, time_of
from tests.support.checking import BRANCH, FLAGS, by_case, check, past, results, series

NAME = "rmsnorm_h4096"
THEIRS = operation("rmsnorm-h4096")
ROWS = {
    "operations": {"id": "1", "slug": "rmsnorm-h4096", "manifest": THEIRS},
    "operation_aliases": {"operationId": "1", "alias": NAME},
}
CATALOG = "\n".join(json.dumps({"table": table, "row": row}) for table, row in ROWS.items())


def catalog(cli):
    assert cli.imports(cli.file("catalog.jsonl", CATALOG))["refusals"] == []


def at(number):
    return [f"--commit={sha_of(number)}", "--branch=main", f"--committed-at={time_of(number)}"]


def as_list(cli, value):
    return [results(cli, **{NAME: value})]


def as_table(cli, value):
    return [cli.file("t.csv", f"N,mine (us)\n8,{value}\n"), f"--operation={NAME}"]


@pytest.mark.parametrize("file", [as_list, as_table])
def test_a_name_keeps_its_meaning_for_the_project_that_recorded_under_it(cli, file):
    cli.imports(*file(cli, 100), *FLAGS, *at(1))
    catalog(cli)
    for mode in ("--against-branch=main", "--against=acme"):
        [case] = check(cli, *file(cli, 300), *FLAGS, mode)["cases"]
        assert case["verdict"] == "regression"
    later = cli.imports(*file(cli, 100), *FLAGS, *at(2))
    assert any(digest(THEIRS) in warning for warning in later["warnings"])
    cli.imports(*file(cli, 100), "--gpu=B200", "--project=other")
    runs = cli.runs("workload { operation { id } } implementation { project { slug } }")
    theirs = [run for run in runs if run["workload"]["operation"]["id"] == digest(THEIRS)]
    assert [run["implementation"]["project"]["slug"] for run in theirs] == ["other"]
    assert [each["plot"]["values"] for each in series(cli)] == [[1e5, 1e5]]


def test_a_series_goes_on_when_its_project_moves_to_the_other_operation(cli, monkeypatch, new_url):
    past(cli, **{NAME: [100] * 8})
    catalog(cli)
    [before] = series(cli)
    cli.imports(results(cli, **{digest(THEIRS): 101}), *FLAGS, *at(8))
    cli.imports(*as_list(cli, 102), *FLAGS, *at(9))
    [joined] = series(cli)
    assert (joined["id"], joined["plot"]["values"][-3:]) == (before["id"], [1e5, 101e3, 102e3])
    assert len({run["comparisonGroup"]["id"] for run in cli.runs("comparisonGroup { id }")}) == 2
    answer = check(cli, *as_list(cli, 300), *BRANCH, "--require-all")
    assert ([each["ratio"] for each in answer["cases"]], answer["notMeasured"]) == ([3], [])
    assert cli("verify").exit_code == 0

    cli("export", "all.jsonl")
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    cli.imports("all.jsonl")
    assert [each["plot"] for each in series(cli)] == [joined["plot"]]


def test_benchmarks_that_only_share_a_slug_are_not_joined(cli):
    past(cli, **{"a+b": [1], "a-b": [2], "A-B": [3]})
    assert sorted(each["plot"]["values"] for each in series(cli)) == [[1e3], [2e3], [3e3]]


KEPT = {"name": "kept", "value": 100, "unit": "us"}
OTHER = {"name": "other", "value": 100, "unit": "us", "parameters": {"n": 8}}


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"unit": "TFLOPS"}, "the metric is"),
        ({"implementation": "new"}, 'name is "new" here and "acme" there'),
        ({"parameters": {"n": 8, "m": 2}}, "workload.axes.m is 2 here and absent there"),
        ({"name": "Other"}, "workload.operationSpecDigest"),
    ],
)
def test_a_benchmark_that_the_branch_measures_fails_without_a_baseline(cli, changed, why):
    cli.imports(cli.file("main.json", [KEPT, OTHER]), *FLAGS, *at(1))
    file = cli.file("new.json", [KEPT, OTHER | changed])
    answer = check(cli, file, *BRANCH)
    kept, lost = answer["cases"]
    assert (answer["passed"], kept["verdict"], lost["verdict"]) == (False, "ok", "no match")
    assert lost["why"].startswith("main measures it, so this fails") and why in lost["why"]
    assert "1 case that the branch measures found no" in cli("check", file, *BRANCH).stdout


def test_it_fails_however_many_other_cases_are_new(cli):
    cli.imports(cli.file("main.json", [KEPT]), *FLAGS, *at(1))
    cli.imports(cli.file("main.json", [OTHER]), "--gpu=T4", "--project=acme", *at(1))
    new = [KEPT | {"name": f"new{number}"} for number in range(110)]
    answer = check(cli, cli.file("new.json", [KEPT, *new, OTHER]), *BRANCH)
    assert not answer["passed"] and '"NVIDIA T4" there' in by_case(answer, "why")["other"]


def test_a_new_benchmark_shape_rival_or_metric_passes_unjudged(cli):
    cli.imports(cli.file("main.json", [KEPT, OTHER]), *FLAGS, *at(1))
    added = [{"name": "new"}, {"parameters": {"n": 9}}, {"implementation": "rival"}, {"unit": "MB"}]
    file = cli.file("new.json", [KEPT, OTHER, *(OTHER | each for each in added)])
    answer = check(cli, file, *BRANCH)
    assert answer["passed"]
    assert [(c["new"], c["why"]) for c in answer["cases"][2:]] == [(True, "it is new to main")] * 4


def test_a_new_shape_is_not_taken_for_a_form_that_the_branch_has_given_up(cli):
    for number, measured in enumerate((OTHER | {"parameters": {}}, OTHER)):
        cli.imports(cli.file("main.json", [measured]), *FLAGS, *at(number))
    file = cli.file("new.json", [OTHER, OTHER | {"parameters": {"n": 9}}])
    assert [each["new"] for each in check(cli, file, *BRANCH)["cases"]] == [None, True]


def test_a_name_keeps_its_meaning_for_the_projects_that_a_file_names(cli):
    def file(value):
        mine = {"name": NAME, "value": value, "unit": "us", "implementation": "mine"}
        return cli.file("list.json", [mine]), "--gpu=B200"

    cli.imports(*file(100))
    catalog(cli)
    assert check(cli, *file(300), "--against=mine")["cases"][0]["verdict"] == "regression"
    assert cli.imports(*file(300))["ranks"][0]["rank"] == 2


def test_a_shape_that_missed_the_newest_commit_is_still_measured(cli):
    nightly = OTHER | {"parameters": {"n": 9}}
    for number, measured in enumerate(([OTHER, nightly], [OTHER])):
        cli.imports(cli.file("main.json", measured), *FLAGS, *at(number))
    file = cli.file("new.json", [OTHER, OTHER | {"parameters": {"n": 9, "m": 2}}])
    assert [each["new"] for each in check(cli, file, *BRANCH)["cases"]] == [None, False]
