"""Flags that stand in pyproject.toml."""

import json

import pytest

from tests.support.checking import by_case, check, past, results

SETTINGS = """
[tool.kernelgraph]
project = "acme"
gpu = "B200"
against-branch = "main"
tolerance = ["10%", "tiny*=1us"]
ignore = "flaky*"
require-all = true
"""


@pytest.fixture
def file(cli):
    past(cli, a=[100] * 9, tiny=[2] * 9, flaky=[100] * 9)
    cli.file("pyproject.toml", SETTINGS)
    return results(cli, a=108, tiny=3, flaky=200)


def test_a_check_needs_no_flags_and_says_where_it_got_them(cli, file):
    assert by_case(check(cli, file)) == {"a": "ok", "tiny": "ok", "flaky": "ignored"}
    assert not check(cli, results(cli, a=100))["passed"]
    assert f"From {cli.folder}/pyproject.toml: --project, --gpu," in cli("check", file).stderr


def test_the_command_line_wins(cli, file):
    assert (
        list(by_case(check(cli, file, "--tolerance=5%", "--ignore=")).values())
        == ["regression"] * 3
    )
    assert "against leader" in check(cli, file, "--against=leader")["summary"]
    assert "give either" in cli("--no-pyproject", "check", file).stderr


def test_an_import_takes_its_own_keys_and_leaves_those_of_a_check(cli):
    more = 'software = { cuda = "12.10" }\nobserved-at = 2026-08-01\nno-alerts = false\n'
    cli.file("pyproject.toml", "\ufeff" + (SETTINGS + more).replace("\n", "\r\n"))
    file = results(cli, a=1)
    assert cli.imports(file)["runs"]["created"] == 1
    flags = ["--project=acme", "--gpu=B200", "--software=cuda=12.10", "--observed-at=2026-08-01"]
    again = cli("--no-pyproject", "import", file, *flags)
    assert "0 created, 1 unchanged" in again.stdout


def test_history_takes_only_the_project_and_an_export_nothing(cli, file):
    past(cli, "us", "--project=other", "--gpu=T4", far=[1])
    past(cli, "us", "--gpu=T4", near=[1])
    assert len(json.loads(cli("history", "--json").stdout)) == 4
    assert len(json.loads(cli("history", "other", "--json").stdout)) == 1
    assert "other" in cli("export", "-", "--format=csv").stdout


def test_it_is_looked_for_upwards_but_only_within_a_repository(cli, file, monkeypatch):
    monkeypatch.chdir(cli.file("inner/pyproject.toml", "[another tool's fault").parent)
    assert "give either" in cli("check", file).stderr
    (cli.folder / ".git").mkdir()
    assert check(cli, file)["passed"]
    (cli.folder / "inner/.git").mkdir()
    assert "give either" in cli("check", file).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('url = "http://127.0.0.1:1"', "a pull request can change"),
        ('source = "secret.txt"', "a pull request can change"),
        ('against_branch = "main"', "Is it against-branch?"),
        ("[tool.kernelgraph.check]", "no such key"),
        ('require-all = "no"', "write true or false"),
        ("software = { cuda = 12.10 }", "write text in quotes"),
        ('gpu = ["B200", "T4"]', "write text in quotes"),
        ('tolerance = "lots"', "write a percentage"),
        ('better = "sideways"', "choose higher or lower"),
        ("gpu = B200", "line 2"),
    ],
)
def test_a_fault_is_an_error_that_names_the_file(cli, line, cause):
    path = cli.file("pyproject.toml", f"[tool.kernelgraph]\n{line}\n")
    error = str(cli("check", results(cli, a=1), "--against=leader").exception)
    assert error.startswith(str(path)) and cause in error
    assert cli("check", "--help").exit_code == 0
