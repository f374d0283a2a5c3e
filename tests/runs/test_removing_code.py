"""`source remove`, and the imports that might bring a removed text back."""

import json

import pytest

from bench.processes import Server
from tests.migrations.released import FORMATS
from tests.sources.support import examples
from tests.support.source_code import naming, sha256, solution, texts, with_text

SECRET = "PASSWORD=hunter2\n"
OLDER = FORMATS / "subjects/export.jsonl.zst"  # Release bbfe276 wrote it, with that text.
RESULT = [{"name": "softmax", "value": 9, "unit": "us"}]
REMOVING = ["source", "remove", sha256(SECRET), "--reason=A password"]
HELD = ["--scope=publish", "--project=a"]


def exported(cli):
    assert cli("export", "later.jsonl").exit_code == 0
    return (cli.folder / "later.jsonl").read_text()


@pytest.mark.parametrize("way", ["the flag", "a bundle", "a row", "a solution", "an export"])
def test_no_import_brings_a_removed_text_back_and_each_says_so(cli, database, way):
    flags = ["--gpu=B200", "--implementation=mine", "--source", cli.file(".env", SECRET)]
    arguments = {
        "the flag": [cli.file("results", RESULT), *flags],
        "a bundle": [cli.file("bundle", with_text(SECRET))],
        "a row": [cli.file("rows", [examples.SCORE | {"code": SECRET}])],
        "a solution": [cli.file("solution.json", solution(main=SECRET))],
        "an export": [OLDER],
    }[way]
    cli.imports(*arguments)
    assert "hunter2" in exported(cli)
    assert cli("source", "remove", ".env", "--reason=A password").exit_code == 0
    summary = cli.imports(*arguments)
    assert "has been removed" in "".join(summary["warnings"])
    assert (summary["codePages"], summary["refusals"]) == ({}, [])
    assert "hunter2" not in exported(cli) + str(list(database.source_texts.find()))
    assert cli("verify").exit_code == 0


@pytest.mark.parametrize("order", [["later.jsonl", OLDER], [OLDER, "later.jsonl"]])
@pytest.mark.parametrize("together", [True, False])
def test_a_removal_travels_in_exports(cli, new_url, monkeypatch, order, together):
    cli.imports(OLDER)
    cli(*REMOVING)
    removed = cli.runs("implementation { sourceRemovedAt files { text } }")
    assert "A password" not in exported(cli)
    monkeypatch.setenv("KERNELGRAPH_SUBJECT_SECRET", cli("secret").stdout)
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    for files in [order] if together else [[each] for each in order]:
        assert cli.imports(*files)["refusals"] == []
    assert cli.runs("implementation { sourceRemovedAt files { text } }") == removed
    assert "hunter2" not in exported(cli)


def test_a_damaged_removal_is_refused(cli):
    row = {"table": "removed_texts", "row": {"id": "x", "removed_at": "2026-01-01T00:00:00Z"}}
    [refusal] = cli.imports(cli.file("rows.jsonl", json.dumps(row) + "\n"))["refusals"]
    assert refusal["cause"].startswith("id:")


def test_the_command_names_what_is_wrong(cli):
    assert "No stored text has the digest" in str(cli(*REMOVING).exception)
    assert "cannot be read as a file" in str(
        cli("source", "remove", "ab12", "--reason=x").exception
    )


def test_through_a_server_it_needs_the_right_which_an_export_keeps(
    cli, new_url, monkeypatch, tmp_path
):
    cli.imports(
        cli.file("texts", texts("borrowed")), cli.file("own", with_text(SECRET, project="a"))
    )
    claim = json.dumps(naming("borrowed", name="claim", project="a"))
    monkeypatch.setenv("KERNELGRAPH_TOKEN", cli("token", "create", "a", *HELD).stdout.strip())
    publishing = "mutation($bundle: JSON!) { runsPublish(bundle: $bundle) { created } }"
    assert '"created": 1' in cli("query", publishing, "--var", f"bundle={claim}").stdout
    exported(cli)
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    cli.imports("later.jsonl")
    with Server(tmp_path, mongo_url=new_url) as server:
        monkeypatch.delenv("KERNELGRAPH_TOKEN")
        assert "Set KERNELGRAPH_TOKEN" in str(cli(*REMOVING, "--url", server.url).exception)
        monkeypatch.setenv("KERNELGRAPH_TOKEN", server.token("a", "publish", projects=["a"]))
        refused = cli("source", "remove", sha256("borrowed"), "--reason=x", "--url", server.url)
        assert "belongs to no project" in str(refused.exception)
        assert cli(*REMOVING, "--url", server.url).exit_code == 0
        again = cli.imports("--source", cli.file(".env", SECRET), "--url", server.url)
        assert again["codePages"] == {} and "has been removed" in again["warnings"][0]
        assert "hunter2" not in exported(cli)
        refusals = cli.imports("later.jsonl", "--url", server.url)["refusals"]
        assert ["is an export" in each["cause"] for each in refusals] == [True]


def test_a_folder_of_solutions_publishes_nothing_that_is_hidden(cli):
    cli.imports(cli.file("bundle", naming(SECRET)))
    cli.file("code/open.json", solution())
    for name in (".env.json", ".private/solution.json"):
        cli.file(f"code/{name}", solution(main=SECRET))
    cli.file("code/.env", SECRET)
    assert cli("import", "--source", "code").exit_code == 0
    assert "hunter2" not in exported(cli)


def test_the_operator_puts_back_only_a_text_that_was_removed(cli):
    cli.imports(cli.file("bundle", with_text(SECRET)))
    putting = ["source", "put-back", cli.file("copy", SECRET), "--reason=It is public"]
    assert "has been removed" in str(cli(*putting).exception)
    cli(*REMOVING)
    assert cli(*putting).exit_code == 0
    assert "hunter2" in exported(cli) and "removed_texts" not in exported(cli)
    assert cli("verify").exit_code == 0
