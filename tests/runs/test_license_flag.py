"""A licence for one's own kernel: from `--license`, or from its code."""

import csv
import json

import pytest

from bench.factories import entry, sha_of, time_of
from bench.processes import Server
from tests.migrations.releases import unpacked
from tests.sources.support import examples
from tests.support.api import counts
from tests.support.source_code import KERNEL

RESULT = [{"name": "softmax", "value": 9, "unit": "us"}]
MINE = ["results", "--gpu=B200", "--implementation=mine"]
LLVM = "Apache-2.0 WITH LLVM-exception"
TAGGED = f"# SPDX-License-Identifier: {LLVM}\n{KERNEL}"


@pytest.fixture(autouse=True)
def files(cli):
    cli.file("results", RESULT), cli.file("tagged.py", TAGGED), cli.file("plain.py", KERNEL)


def licenses(cli):
    found = (run["implementation"] for run in cli.runs("implementation { name license }"))
    return {each["name"]: each["license"] for each in found}


def warnings(summary):
    return [each for each in summary["warnings"] if "licen" in each]


@pytest.mark.parametrize("flag", ["--source=tagged.py", f"--license={LLVM.lower()}"])
def test_the_licence_works_in_search_resolve_standings_and_tables(cli, flag):
    cli.imports("results", "--gpu=B200", "--implementation=other")
    summary = cli.imports(*MINE, flag)
    id = summary["ranks"][0]["id"]
    assert warnings(summary) == []
    assert licenses(cli) == {"mine": LLVM, "other": None}
    for wanted, names in {"Apache-2.0": ["mine"], "permissive": ["mine"], "MIT": []}.items():
        asked = cli("resolve", "softmax", "--gpu=B200", f"--license={wanted}", "--json").stdout
        assert [e["run"]["implementation"]["name"] for e in json.loads(asked)["exact"]] == names
        found = cli.query(f'{{ search(query: "license:{wanted}") {{ groups {{ totalCount }} }} }}')
        assert found["groups"]["totalCount"] == len(names)
        board = f'standings(by: {{license: "{wanted}"}}) {{ edges {{ node {{ id }} }} }}'
        group = cli.runs(f"comparisonGroup {{ {board} }}")[0]["comparisonGroup"]
        assert [edge["node"]["id"] for edge in group["standings"]["edges"]] == [id] * len(names)
    cli("export", "runs.csv", "--format=csv")
    rows = csv.DictReader((cli.folder / "runs.csv").read_text().splitlines())
    assert {row["implementation"]: row["license"] for row in rows} == {"mine": LLVM, "other": ""}
    assert cli("verify").exit_code == 0


def test_a_stored_kernel_gains_a_licence_and_has_it_corrected_with_no_new_document(cli):
    cli.imports(*MINE, "--source=plain.py")
    for flags, license in [(["--license=MIT"], "MIT"), (["--license=ISC"], "ISC"), ([], "ISC")]:
        summary = cli.imports(*MINE, "--source=plain.py", *flags)
        assert (summary["runs"], summary["otherRecordsCreated"]) == (counts(unchanged=1), 0)
        assert licenses(cli) == {"mine": license}
    assert cli("verify").exit_code == 0


def test_the_flag_overrules_the_file_for_good_and_says_so(cli):
    summary = cli.imports(*MINE, "--source=tagged.py", "--license=MIT")
    assert warnings(summary) == [f"tagged.py states {LLVM}, and --license MIT overrules it."]
    cli.imports(*MINE, "--source=tagged.py")
    assert licenses(cli) == {"mine": "MIT"}


def test_a_bad_line_is_a_warning_and_a_bad_flag_stops_the_import(cli):
    done = cli("import", *MINE, "--license=Apache 2")
    assert (done.exit_code, "'Apache 2' is not an SPDX expression" in done.stderr) == (2, True)
    assert licenses(cli) == {}
    cli.file("k.py", "# SPDX-License-Identifier: BSD-3 Clause\n")
    [warning] = warnings(cli.imports(*MINE, "--source=k.py"))
    assert warning.startswith("k.py gives no licence: its SPDX-License-Identifier 'BSD-3 Clause'")
    assert licenses(cli) == {"mine": None}
    assert warnings(cli.imports(*MINE, "--source=k.py", "--license=BSD-3-Clause")) == []
    assert licenses(cli) == {"mine": "BSD-3-Clause"}


def test_the_flag_reaches_only_the_implementations_that_it_is_meant_for(cli):
    table = [cli.file("table.csv", examples.TABLE), *examples.TABLE_FLAGS]
    for flag, cause in {"MIT": "one of 'Triton', 'cuBLAS'", "tritn=MIT": "named 'tritn'"}.items():
        assert cause in str(cli("import", *table, f"--license={flag}").exception)
    assert cli("import", *table, "--license=triton=MIT", "--license=Triton=ISC").exit_code == 2
    assert "needs the results" in str(cli("import", "--source=plain.py", "--license=MIT").exception)
    assert licenses(cli) == {}
    cli.imports(*table, "--source=triton=plain.py", "--license=MIT")
    assert licenses(cli) == {"Triton": "MIT", "cuBLAS": None}
    cli.imports(*table, "--source=triton=plain.py", "--license=*=ISC", "--license=cublas=Zlib")
    assert licenses(cli) == {"Triton": "ISC", "cuBLAS": "Zlib"}


def test_the_import_says_where_the_flag_had_no_effect(cli):
    cli.imports(*MINE, "--source=plain.py")
    [warning] = warnings(cli.imports(*MINE, "--license=MIT"))
    assert "--license is not kept for 'mine'" in warning
    [warning] = warnings(cli.imports(cli.file("bundle", entry(license="ISC")), "--license=MIT"))
    assert "states the licence 'ISC', which overrules --license" in warning
    assert licenses(cli) == {"mine": None, "kernel": "ISC"}


def test_a_dry_run_licenses_nothing(cli):
    cli.imports(*MINE)
    assert warnings(cli.imports(*MINE, "--license=MIT", "--dry-run")) == []
    assert licenses(cli) == {"mine": None}


def test_an_export_carries_licences_and_an_older_one_undoes_none(cli, new_url, monkeypatch):
    cli.imports("results", "--gpu=B200", "--implementation=tagged", "--source=tagged.py")
    cli("source", "remove", "tagged.py", "--reason=A secret")
    for license in ("MIT", "ISC"):
        cli.imports(*MINE, f"--license={license}")
        cli("export", f"{license}.jsonl")
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    for export, license in [("MIT", "MIT"), ("ISC", "ISC"), ("MIT", "ISC")]:
        assert cli.imports(f"{export}.jsonl")["refusals"] == []
        assert licenses(cli) == {"tagged": LLVM, "mine": license}
    assert cli("verify").exit_code == 0


@pytest.mark.bulk
def test_a_held_token_licenses_its_kernels_through_a_server(cli, mongo, monkeypatch):
    cli.imports(theirs := cli.file("bundle", entry(project="rival")))
    with Server(cli.folder, mongo_url=mongo("shared")) as server:
        url = f"--url={server.url}"
        monkeypatch.setenv("KERNELGRAPH_TOKEN", server.token("team", "publish", projects=["team"]))
        cli.imports("results", "--gpu=B200", "--implementation=tagged", "--source=tagged.py", url)
        cli.imports(*MINE, url)
        assert cli.imports(*MINE, "--license=MIT", url)["runs"] == counts(unchanged=1)
        assert "the project 'rival'" in str(cli("import", theirs, "--license=MIT", url).exception)
    assert licenses(cli) == {"tagged": LLVM, "mine": "MIT", "kernel": None}


@pytest.mark.bulk
def test_what_the_release_stored_gains_its_licence_and_goes_on(cli, new_url, monkeypatch):
    def at(number):
        commit = [f"--commit={sha_of(number)}", f"--committed-at={time_of(number)}"]
        return [*MINE, "--source=tagged.py", "--branch=main", *commit]

    done = unpacked("bbfe276", cli.folder).command("import", *at(1), mongo_url=new_url)
    assert done.returncode == 0, done.stderr
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    assert licenses(cli) == {"mine": LLVM}
    again = cli.imports(*at(1))
    assert (again["runs"], again["otherRecordsCreated"]) == (counts(unchanged=1), 0)
    assert cli.imports(*at(2), "--license=MIT")["runs"] == counts(created=1)
    [series] = json.loads(cli("history", "mine", "--json").stdout)
    assert series["plot"]["values"] == [9000, 9000]
    assert cli("verify").exit_code == 0
