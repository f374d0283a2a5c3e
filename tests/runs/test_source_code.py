"""Importing code: with KernelBot's rows, with solutions, with `--source` and from an export."""

import copy
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from bench.factories import benchmark_data
from bench.processes import Server
from kernelgraph.catalog.runs.source_texts import MOST_BYTES
from kernelgraph.db.engine.table import FORMAT
from tests.sources.support import examples
from tests.support.api import counts
from tests.support.source_code import FASTER, FILES, KERNEL, naming, sha256, solution

RESULT = [{"name": "softmax", "value": 9, "unit": "us"}]
MINE = ["--gpu=B200", "--implementation=mine"]
ROW = examples.SCORE | {"code": KERNEL, "file_name": "submission.py"}


def code(cli):
    """The text that is shown for each implementation that has a run."""
    found = (run["implementation"] for run in cli.runs("implementation { name files { text } }"))
    return {each["name"]: "".join(file["text"] for file in each["files"]) for each in found}


def traces(cli, *names):
    cli.file("traces/definition.json", examples.DEFINITION)
    cli.file("traces/trace.json", [examples.TRACE | {"solution": name} for name in names])
    return "traces"


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_kernelbots_rows_bring_their_code(cli, form):
    shapes = examples.KERNELBOT | {"code": FASTER, "problem_name": "example-mm"}
    for name, row in (("scores", ROW), ("shapes", shapes)):
        path = cli.file(name, [row])
        if form == "parquet":
            parquet.write_table(pa.Table.from_pylist([row]), path)
        assert cli.imports(path)["refusals"] == []
    assert code(cli) == {"submission 12": KERNEL, "submission 11": FASTER}


def test_a_row_whose_code_is_too_large_keeps_its_run_and_warns(cli):
    summary = cli.imports(cli.file("rows", [ROW | {"code": "x" * (MOST_BYTES + 1)}]))
    assert (summary["runs"], summary["refusals"]) == (counts(created=1), [])
    assert "0.code is not kept: the text has 1,048,577 bytes" in summary["warnings"][-1]
    assert code(cli) == {"submission 12": ""}


def test_what_storage_format_5_holds_gains_its_code_from_the_same_file_or_the_flag(cli, database):
    files = cli.file("rows", [ROW]), cli.file("bundle", naming(FASTER))
    cli.imports(*files)
    database.source_texts.delete_many({})
    database.implementations.update_many({}, {"$unset": {"content_digest": ""}})
    database.meta.update_one(FORMAT, {"$set": {"version": 5}})
    assert cli.imports(*files)["runs"] == counts(unchanged=2)
    assert cli("import", "--source", cli.file("faster.py", FASTER)).exit_code == 0
    assert code(cli) == {"submission 12": KERNEL, "kernel": FASTER}
    assert cli("verify").exit_code == 0


def test_a_solution_changes_no_digest_and_attaches_only_where_one_is_stated(cli):
    alone = cli.imports(traces(cli, "scale_triton"), "--dry-run")["ranks"]
    cli.file("traces/solution.json", solution())
    summary = cli.imports("traces")
    assert [run["id"] for run in summary["ranks"]] == [run["id"] for run in alone]
    assert any("--source" in warning for warning in summary["warnings"])
    helper = solution()["sources"][1]["content"]
    cli.imports(cli.file("later", [naming(KERNEL), naming(helper, name="helper")]))
    assert code(cli) == {"scale_triton": "", "kernel": KERNEL, "helper": helper}


def test_a_malformed_solution_beside_traces_is_only_a_warning(cli):
    cli.file("traces/solution.json", solution() | {"sources": ["main.py"]})
    summary = cli.imports(traces(cli, "scale_triton"))
    assert (summary["runs"], summary["refusals"]) == (counts(created=1), [])
    assert any("is not kept: sources.0" in warning for warning in summary["warnings"])


def test_a_folder_of_solutions_gives_new_traces_all_their_files(cli):
    for name, text in {"one": KERNEL, "two": FASTER, "never run": "pass\n"}.items():
        cli.file(f"solutions/{name}.json", solution(name, text))
    cli.file("solutions/elsewhere.json", solution("three") | {"definition": "another"})
    summary = cli.imports(traces(cli, "one", "two", "three"), "--source=solutions")
    assert (summary["runs"], summary["refusals"]) == (counts(created=3), [])
    before = "# ==> helper.py <==\n\n  WIDTH = 8\n\n\n# ==> main.py <==\n"
    assert code(cli) == {"one": before + KERNEL, "two": before + FASTER, "three": ""}


def test_the_flag_gives_a_stored_implementation_the_entry_file_that_it_states(cli):
    cli.imports(cli.file("bundle", naming(KERNEL)))
    assert cli.imports("--source", cli.file("solution.json", solution()))["refusals"] == []
    assert code(cli) == {"kernel": KERNEL}


def test_each_file_links_to_its_own_implementation_though_another_has_that_code(cli):
    for name in ("one", "two"):
        flags = ["--gpu=B200", f"--implementation={name}", "--source", cli.file("k.py", KERNEL)]
        [page] = cli.imports(cli.file("results", RESULT), *flags)["codePages"].values()
        found = cli.query(f'{{ implementation(id: "{page.rpartition("/")[2]}") {{ name }} }}')
        assert found == {"name": name}


def test_a_file_under_a_second_project_links_to_that_projects_page(cli):
    arguments = [cli.file("results", RESULT), *MINE, "--source", cli.file("k.py", KERNEL)]
    for slug in ("alpha", "zeta", "alpha"):
        [page] = cli.imports(*arguments, f"--project={slug}")["codePages"].values()
        asked = f'{{ implementation(id: "{page.rpartition("/")[2]}") {{ project {{ slug }} }} }}'
        assert cli.query(asked) == {"project": {"slug": slug}}
    cli.imports("results", *MINE, "--project=bare")
    summary = cli.imports(*arguments, "--project=bare")
    assert summary["codePages"] == {}
    assert "stored already without this code" in summary["refusals"][0]["cause"]


@pytest.mark.bulk
def test_a_link_leads_to_where_the_database_was_last_served(cli, mongo, monkeypatch):
    def page():
        flags = ["--source", cli.file("k.py", KERNEL)]
        return min(cli.imports(cli.file("results", RESULT), *MINE, *flags)["codePages"].values())

    with Server(cli.folder, mongo_url=mongo("shared")) as server:
        assert page().startswith(f"{server.url}/implementations/")
    monkeypatch.setenv("KERNELGRAPH_PUBLIC_URL", "https://kg.example")
    assert page().startswith("https://kg.example/implementations/")


@pytest.mark.parametrize("value", [8, 9])
@pytest.mark.parametrize("flags", [[], ["--observed-at=2026-08-01"]])
def test_new_code_under_an_old_name_is_a_new_version_and_corrects_nothing(cli, value, flags):
    def imports(value, text):
        results = cli.file("results", [RESULT[0] | {"value": value}])
        return cli.imports(results, *MINE, *flags, "--source", cli.file("k.py", text))

    imports(9, KERNEL)
    new = imports(value, FASTER)
    assert (new["runs"], new["maySupersede"], new["refusals"]) == (counts(created=1), {}, [])
    assert imports(value, FASTER)["runs"] == imports(9, KERNEL)["runs"] == counts(unchanged=1)
    assert list(imports(7, FASTER)["maySupersede"].values()) == [new["ranks"][0]["id"]]


def test_a_solution_with_new_code_neither_corrects_nor_withdraws_its_old_trace(cli):
    cli.imports(traces(cli, "scale_triton"), "--source", cli.file("s.json", solution()))
    faster = copy.deepcopy(examples.TRACE | {"solution": "scale_triton"})
    faster["evaluation"]["performance"]["latency_ms"] /= 2
    cli.file("traces/trace.json", [faster])
    new = cli.imports("traces", "--source", cli.file("s.json", solution(main=FASTER)))
    assert (new["runs"], new["maySupersede"], new["withdrawn"]) == (counts(created=1), {}, {})


def test_one_file_is_not_taken_for_the_code_of_a_whole_history(cli):
    history = cli.file("data.json", benchmark_data({"softmax": [9, 8, 7]}))
    done = cli("import", history, *MINE, "--branch=main", "--source", cli.file("k.py", KERNEL))
    assert "at 3 commits" in str(done.exception)
    assert code(cli) == {}


@pytest.mark.parametrize("text", [KERNEL, "\ufeff" + KERNEL.replace("\n", "\r\n")])
def test_the_flag_gives_a_results_implementation_its_code_byte_for_byte(cli, text):
    arguments = [cli.file("results", RESULT), *MINE, "--source", cli.file("src/my.py", text)]
    printed = cli("import", *arguments).stdout
    [run] = cli.runs(f"{FILES} implementation {{ url }}")
    assert run["implementation"]["files"] == [
        {"name": "my.py", "digest": sha256(text), "text": text, "license": None}
    ]
    assert f"is shown at {run['implementation']['url']}" in printed
    again = cli.imports(*arguments)
    assert (again["runs"], again["refusals"]) == (counts(unchanged=1), [])


def test_the_flag_is_refused_where_it_could_mean_several_implementations(cli):
    table = [cli.file("table.csv", examples.TABLE), *examples.TABLE_FLAGS]
    cli.file("k.py", KERNEL), cli.file("other.py", FASTER)
    for flags, cause in {
        "--source=k.py": "NAME is one of 'cuBLAS', 'Triton'",
        "--source=tritn=k.py": "no implementation named 'tritn'",
        "--source=triton=k.py --source=Triton=other.py": "two files",
    }.items():
        assert cause in str(cli("import", *table, *flags.split()).exception)
    assert code(cli) == {}
    cli.imports(*table, "--source=triton=k.py")
    assert code(cli) == {"Triton": KERNEL, "cuBLAS": ""}


def test_a_file_that_matches_no_manifest_is_refused_and_the_runs_are_kept(cli, database):
    bundle = cli.file("bundle", naming(KERNEL))
    done = cli("import", bundle, "--source", cli.file("wrong.py", FASTER))
    assert done.exit_code == 1
    assert f"no implementation has its digest, {sha256(FASTER)}" in done.stderr
    assert (code(cli), database.source_texts.count_documents({})) == ({"kernel": ""}, 0)
    assert cli("import", bundle, "--source", cli.file("right.py", KERNEL)).exit_code == 0
    assert code(cli) == {"kernel": KERNEL}


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_runs_that_are_stored_without_code_neither_gain_it_nor_count_twice(cli, flags):
    cli.imports(results := cli.file("results", RESULT), *MINE)
    summary = cli.imports(results, *MINE, *flags, "--source", cli.file("k.py", KERNEL))
    assert summary["runs"] == counts(unchanged=1)
    assert "stored already without this code" in summary["refusals"][0]["cause"]
    assert code(cli) == {"mine": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("µ".encode("latin-1"), "is not UTF-8"),
        ("x".encode("utf-16-le"), "NUL byte"),
        (b"", "is empty"),
        (b"x" * (MOST_BYTES + 5), "has 1,048,581 bytes, and the limit is 1,048,576"),
        (None, "No such file"),
    ],
    ids=["latin-1", "utf-16", "empty", "large", "missing"],
)
def test_a_bad_file_stops_the_import_before_its_runs_are_stored_without_it(cli, content, cause):
    if content is not None:
        cli.file("k.py", content)
    done = cli("import", cli.file("results", RESULT), *MINE, "--source=k.py")
    assert cause in str(done.exception)
    assert code(cli) == {}


def test_a_dry_run_with_the_flag_succeeds_and_stores_nothing(cli, database):
    flags = ["--source", cli.file("k.py", KERNEL), "--dry-run"]
    assert cli("import", cli.file("results", RESULT), *MINE, *flags).exit_code == 0
    assert database.source_texts.count_documents({}) == 0


def test_an_import_of_nothing_is_wrong_usage(cli):
    assert cli("import").exit_code == 2


def test_code_survives_an_export_unless_it_was_changed_there(cli, new_url, monkeypatch):
    cli.imports(cli.file("rows", [ROW]))
    cli("export", "all.jsonl")
    forged = cli.file("forged", (cli.folder / "all.jsonl").read_text().replace("x * 2", "x * 3"))
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    [refusal] = cli.imports(forged)["refusals"]
    assert f"and not {sha256(KERNEL)}" in refusal["cause"]
    assert code(cli) == {"submission 12": ""}
    cli.imports("all.jsonl")
    assert code(cli) == {"submission 12": KERNEL}


@pytest.mark.bulk
def test_code_goes_through_a_server_as_far_as_the_token_may_send_it(cli, mongo, monkeypatch):
    large = [f"# {n}\n" + "x" * (MOST_BYTES - 4) for n in range(5)]
    rows = [ROW | {"submission_id": n, "code": text} for n, text in enumerate(large, 1)]
    with Server(cli.folder, mongo_url=mongo("shared")) as server:
        url = f"--url={server.url}"
        monkeypatch.setenv("KERNELGRAPH_TOKEN", server.token("importer", "publish"))
        assert (
            cli.imports(cli.file("rows", "\n".join(map(json.dumps, rows))), url)["refusals"] == []
        )
        cli.imports(cli.file("rivals", naming("theirs\n")), url)

        held = cli("token", "create", "team", "--scope=publish", "--project=team").stdout
        monkeypatch.setenv("KERNELGRAPH_TOKEN", held.strip())
        own = [cli.file("results", RESULT), *MINE, "--source", cli.file("k.py", FASTER)]
        assert cli.imports(*own, url)["refusals"] == []
        [refusal] = cli.imports("--source", cli.file("theirs.py", "theirs\n"), url)["refusals"]
        assert "token's projects" in refusal["cause"]
        cli.file("traces/solution.json", solution())
        summary = cli.imports(traces(cli, "scale_triton"), url)
        assert (summary["runs"], summary["refusals"]) == (counts(created=1), [])
        assert any("is not kept" in warning for warning in summary["warnings"])
    sent = {f"submission {n}": text for n, text in enumerate(large, 1)}
    assert code(cli) == sent | {"mine": FASTER, "kernel": "", "scale_triton": ""}
