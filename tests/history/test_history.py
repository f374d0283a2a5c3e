"""Importing with a commit, and `kernelgraph history`."""

import json

import pytest
from pymongo import MongoClient

from bench.factories import at_commit, benchmark_data, entry, sha_of, time_of
from bench.processes import command
from tests.sources.support import examples, examples_list
from tests.support.api import counts
from tests.support.repository import Repository

FLAGS = ["--gpu=B200", "--project=acme"]
COMMIT = "commit { sha branches committedAt url }"
HISTORY = {"quiet": [100] * 16, "slowed": [100] * 10 + [112] * 6}


def results(cli, value=100, name="slowed"):
    return cli.file("results.json", [{"name": name, "value": value, "unit": "us"}])


def history(cli, *arguments):
    return json.loads(cli("history", "--json", *arguments).stdout)


def test_head_asks_git_for_all_and_keeps_no_password(cli):
    repository = Repository(cli.folder)
    repository.git("remote", "add", "origin", "https://bot:s3cret@example.com/acme/k.git")
    sha = repository.commit(at="2026-03-01T12:00:00+02:00")
    assert cli.imports(results(cli), *FLAGS, "--commit=HEAD")["warnings"] == []
    assert cli.runs(COMMIT)[0]["commit"] == {
        "sha": sha,
        "branches": ["main"],
        "committedAt": "2026-03-01T10:00:00.000Z",
        "url": f"https://example.com/acme/k/commit/{sha}",
    }
    assert "s3cret" not in cli("export", "-").stdout
    again = cli.imports(results(cli), *FLAGS, f"--commit={sha}", "--branch=release")
    assert again["runs"] == counts(unchanged=1)
    assert cli.runs(COMMIT)[0]["commit"]["branches"] == ["main", "release"]


def test_commits_of_one_second_are_in_the_order_of_their_ancestry(cli):
    repository = Repository(cli.folder)
    shas = [repository.commit() for _ in range(6)]
    for sha in sorted(shas):
        assert cli.imports(results(cli), *FLAGS, "--commit", sha[:8], "--branch=main")[
            "runs"
        ] == counts(created=1)
    [listed] = history(cli, "acme")
    assert history(cli, listed["id"])["plot"]["shas"] == shas


def test_a_tags_build_joins_the_series_of_its_commit_and_takes_no_rank(cli):
    repository = Repository(cli.folder)
    old = repository.commit(at=time_of(1))
    repository.git("checkout", "--detach")
    assert cli.imports(results(cli, 20), *FLAGS, "--commit=HEAD")["warnings"] == []
    repository.git("checkout", "main")
    repository.commit(at=time_of(2))
    cli.imports(results(cli, 24), *FLAGS, "--commit=HEAD")
    repository.git("checkout", old)
    [placed] = cli.imports(results(cli, 19), *FLAGS, "--commit=HEAD")["ranks"]
    assert placed["ineligibleReasons"] == ["OLDER_COMMIT"]


def test_measuring_an_old_commit_again_does_not_make_it_the_newest(cli, monkeypatch, new_url):
    for day, (number, value) in enumerate([(1, 10), (2, 20), (1, 11)], 1):
        given = f"--commit={sha_of(number)}", "--branch=main", f"--observed-at=2026-01-0{day}"
        cli.imports(results(cli, value), *FLAGS, *given)
    ranks = cli.runs("rank commit { committedAt }")
    assert ranks == [{"rank": each, "commit": {"committedAt": None}} for each in (None, 1, None)]
    cli("export", "all.jsonl")
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    cli.imports("all.jsonl")
    assert cli.runs("rank commit { committedAt }") == ranks


def test_a_detached_head_and_an_unknown_commit_are_warned_of(cli):
    repository = Repository(cli.folder)
    repository.git("checkout", "--detach", repository.commit())
    repository.commit()
    assert "Pass --branch" in cli("import", results(cli), *FLAGS, "--commit=HEAD").stderr
    assert "has no series" in str(cli("history", "acme").exception)
    unknown = cli("import", results(cli), *FLAGS, f"--commit={sha_of(1)}", "--branch=main")
    assert "Pass --committed-at" in unknown.stderr
    assert len(history(cli, "acme")) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--commit=HEAD"], "git cannot find it"),
        (["--commit="], "git cannot find it"),
        (["--commit=--all"], "git cannot find it"),
        (["--branch=main"], "names no commit, which --branch needs"),
        ([f"--commit={sha_of(1)}", "--branch="], "is not a branch"),
        (["--no-alerts"], "names no commit, which --no-alerts needs"),
        ([f"--commit={sha_of(1)}", "--committed-at=2999-01-01"], "in the future"),
        (["--committed-at=2026-01-01"], "it needs --commit"),
        ([f"--commit={sha_of(1)}", "--committed-at=soon"], "is not a date"),
        ([f"--commit={sha_of(1)}", "--repository=/srv/git"], "is not an address"),
    ],
)
def test_bad_commit_flags_store_nothing(cli, flags, cause):
    Repository(cli.folder)
    result = cli("import", results(cli), *FLAGS, *flags)
    assert result.exit_code and cause in result.stderr
    assert cli.runs("id") == []


def test_repeats_of_a_commit_correct_nothing_and_other_formats_have_commits_too(cli):
    at = [f"--commit={sha_of(1)}", "--branch=main", "--committed-at=2026-01-01", "--project=acme"]
    for seconds in (0.001, 0.002, 0.009):
        summary = cli.imports(cli.file("n.json", examples.nvbench((seconds,))), *at)
        assert (summary["runs"]["created"], summary["maySupersede"]) == (1, {})
    [listed] = history(cli, "acme")
    assert listed["plot"]["values"] == [2_000_000]


def test_a_manifest_takes_the_flags_only_if_it_names_that_commit(cli):
    at = [f"--commit={sha_of(1)}", "--branch=next", "--committed-at=2026-01-01"]
    [refusal] = cli.imports(cli.file("a.json", entry()), *at)["refusals"]
    assert "projectRevision.commit" in refusal["cause"]
    named = at_commit(1, 100)
    del named["runs"][0]["commit"]
    assert cli.imports(cli.file("b.json", named), *at)["runs"] == counts(created=1)
    assert history(cli, "kernel")[0]["branch"] == "next"


def test_a_later_list_joins_the_past_however_the_project_is_spelt(cli):
    cli.imports(cli.file("past.json", benchmark_data(HISTORY)), "--gpu=B200", "--project=Acme.jl")
    at = [f"--commit={sha_of(16)}", "--branch=main", f"--committed-at={time_of(16)}"]
    cli.imports(results(cli, 113), "--gpu=b200", "--project=acme-jl", *at)
    slowed, quiet = history(cli, "Acme.jl")
    assert (len(slowed["plot"]["values"]), len(quiet["plot"]["values"])) == (17, 16)
    first, second = cli("history", "--project=acme-jl").stdout.splitlines()[2:4]
    assert f"12% worse at {sha_of(10)[:12]}" in first and "▁▁▁▁▁▁▁▁▁▁▇▇▇▇▇▇█" in first
    assert second.startswith("quiet · NVIDIA B200") and "worse" not in second
    [marked] = [
        line for line in cli("history", slowed["id"]).stdout.splitlines() if "worse" in line
    ]
    assert marked.startswith(sha_of(10)[:12])


def test_a_fall_in_a_rate_is_a_share_of_the_old_rate(cli):
    rates = [at_commit(n, 500 if n < 10 else 400, unit="tflops") for n in range(20)]
    cli.imports(cli.file("rates.json", rates))
    assert f"20% worse at {sha_of(10)[:12]}" in cli("history", "kernel").stdout


def test_no_address_of_a_person_is_kept(cli):
    file = cli.file("data.js", examples_list.data_js(B=examples_list.UPLOADS))
    assert cli.imports(file, *FLAGS)["runs"] == counts(created=4)
    assert cli.imports(file, *FLAGS)["runs"] == counts(unchanged=4)
    assert "someone" not in cli("export", "-").stdout.lower()


def test_a_retraction_with_no_server_is_followed_at_once(cli, monkeypatch):
    cli.imports(cli.file("past.json", benchmark_data(HISTORY)), *FLAGS)
    changes = '{ project(slug: "acme") { changes { nodes { run { id commit { sha } } } } } }'
    [change] = cli.query(changes)["changes"]["nodes"]
    token = cli("token", "create", "admin", "--scope=moderate").stdout.strip()
    monkeypatch.setenv("KERNELGRAPH_TOKEN", token)
    cli.query(
        f'mutation {{ runRetract(id: "{change["run"]["id"]}", reason: "Hot") {{ run {{ id }} }} }}'
    )
    assert cli.query(changes)["changes"]["nodes"][0]["run"]["commit"]["sha"] == sha_of(11)


def test_history_survives_an_export_and_its_restoring_alerts_nobody(cli, database, new_url):
    cli.imports(cli.file("past.json", benchmark_data(HISTORY)), *FLAGS)
    cli.imports(cli.folder / "past.json", *FLAGS, "--branch=release")
    assert database.events.count_documents({"type": "change_detected"}) == 2
    exported = cli.file("all.jsonl", cli("export", "-").stdout)
    assert command("import", exported, mongo_url=new_url).returncode == 0
    restored = command("history", "acme", "--json", mongo_url=new_url)
    assert json.loads(restored.stdout) == history(cli, "acme")
    assert len(history(cli, "acme")) == 4
    with MongoClient(new_url) as client:
        assert (
            client.get_default_database().events.count_documents({"type": "change_detected"}) == 0
        )
