import asyncio
import hashlib
import json

import pytest
import zstandard

from bench.factories import bundle, digest, entry, id_of, manifest, operation
from tests.sources.support import examples
from tests.support.api import Cli, counts, serving_files

UUID = "01a00737-0000-7000-8000-000000000001"
PROJECT = manifest("SoftwareProject", "kernel", {"name": "User 1"})


def export_of(made, **run_columns):
    rows = [
        (
            "sources",
            {"id": "s", "slug": "contest", "name": "A contest", "policy": {"license": "MIT"}},
        ),
        ("projects", {"id": "p", "slug": "kernel", "name": "Shown Name", "manifest": PROJECT}),
        (
            "operations",
            {"id": "o", "slug": "norm", "tags": ["llm"], "manifest": made["operations"][0]},
        ),
        ("operation_aliases", {"operationId": "o", "alias": "old_name"}),
        ("workloads", {"manifest": made["workloads"][0]}),
        ("implementations", {"projectId": "p", "manifest": made["implementations"][0]["manifest"]}),
        (
            "benchmark_runs",
            {"id": UUID, "sourceId": "s", "publishedAt": "2026-02-01T00:00:00Z"}
            | {"manifest": made["runs"][0], **run_columns},
        ),
        ("serving_runs", {}),
    ]
    return "".join(json.dumps({"table": table, "row": row}) + "\n" for table, row in rows).encode()


def test_an_export_keeps_what_its_rows_hold_beside_the_manifests(cli):
    summary = cli.imports(cli.file("export", export_of(entry())))
    assert (summary["runs"], summary["notRead"]) == (counts(created=1), {"serving_runs": 1})
    cli.imports(cli.file("bare.json", [PROJECT, entry()]))
    fields = "publishedAt source { license } implementation { project { name } }"
    assert cli.query(f'{{ run(id: "{UUID}") {{ {fields} }} }}') == {
        "publishedAt": "2026-02-01T00:00:00.000Z",
        "source": {"license": "MIT"},
        "implementation": {"project": {"name": "Shown Name"}},
    }
    assert cli.query('{ operation(id: "old_name") { slug tags } }') == {
        "slug": "norm",
        "tags": ["llm"],
    }


def test_an_exports_retraction_reaches_a_run_that_is_stored_already(cli):
    cli.imports(cli.file("bare.json", entry()))
    retracted = export_of(entry(), retractedAt="2026-03-01T00:00:00Z", retractionReason="Hacked")
    cli.imports(cli.file("later", retracted), cli.file("earlier", export_of(entry())))
    assert cli.runs("rank upstreamId retraction { reason }") == [
        {"rank": None, "upstreamId": UUID, "retraction": {"reason": "Hacked"}}
    ]


@pytest.mark.parametrize("order", [1, -1], ids=["old run first", "correction first"])
def test_an_exports_run_supersedes_the_one_that_it_names(cli, order):
    old, new = entry(100), entry(200)
    parts = [export_of(old), export_of(new, id=f"{UUID[:-1]}2", supersedesId=UUID)]
    assert cli.imports(cli.file("export", b"".join(parts[::order])))["runs"] == counts(created=2)
    found = {run.pop("id"): run for run in cli.runs("id rank supersession { by { id } }")}
    assert found == {
        id_of(old): {"rank": None, "supersession": {"by": {"id": id_of(new)}}},
        id_of(new): {"rank": 1, "supersession": None},
    }


def test_the_catalog_is_downloaded_by_its_pointer_and_checked(cli, monkeypatch):
    packed = zstandard.compress(export_of(entry()))
    cli.file("site/catalog.zst", packed)
    with serving_files(cli.folder / "site") as site:
        monkeypatch.setenv("KERNELGRAPH_CATALOG_POINTER", f"{site}/latest.json")
        assert "404" in cli.imports("kernelindex")["refusals"][0]["cause"]
        cli.file("site/latest.json", {"url": f"{site}/catalog.zst", "sha256": "0" * 64})
        assert "sha256" in cli.imports("kernelindex")["refusals"][0]["cause"]
        assert cli.runs("id") == []
        stated = hashlib.sha256(packed).hexdigest()
        cli.file("site/latest.json", {"url": f"{site}/catalog.zst", "sha256": stated})
        assert cli.imports("kernelindex")["runs"] == counts(created=1)
        assert cli.imports(f"{site}/catalog.zst")["runs"] == counts(unchanged=1)


def test_a_lone_run_finds_its_setting_in_the_same_command_or_is_refused(cli):
    page = entry()["runs"][0]
    paths = [cli.file(f"{name}.json", page[name]) for name in ("run", "protocol", "environment")]
    alone = cli("import", paths[0])
    assert alone.exit_code == 1
    assert digest(page["protocol"]) in alone.stderr
    assert cli.imports(*paths)["runs"] == counts(created=1)


def test_a_bad_line_is_refused_and_the_good_ones_are_kept(cli):
    lines = [
        json.dumps(entry(1)),
        "{broken",
        json.dumps(entry(2, status="?")),
        json.dumps(entry(3)),
    ]
    result = cli("import", cli.file("runs.jsonl", "\r\n".join(lines)), "missing.json")
    assert result.exit_code == 1
    for said in ("runs.jsonl:2: the line", "runs.jsonl:3: runs.0: run.spec.status", "missing.json"):
        assert said in result.stderr
    assert len(cli.runs("id")) == 2


def test_yaml_keeps_a_timestamp_as_it_was_written(cli):
    made = entry(at="2026-01-01T00:00:00.440Z")
    text = "runs:\n  - " + json.dumps(made["runs"][0]).replace(
        '"2026-01-01T00:00:00.440Z"', "2026-01-01T00:00:00.440Z"
    )
    assert cli.imports(cli.file("bundle.yaml", text))["ranks"][0]["id"] == id_of(made)


def test_a_dry_run_prints_the_same_and_stores_nothing(cli, database):
    cli.imports(cli.file("old.json", entry(20)))
    path = cli.file("new.json", bundle(entry(10, "a"), entry(30, "b")))
    rehearsed = cli("import", path, "--dry-run").stdout
    assert database.runs.count_documents({}) == 1
    assert "3 of 3" in rehearsed
    *ranks, link, counted = cli("import", path).stdout.splitlines()
    assert "/imports/import:" in link
    assert rehearsed.splitlines() == [*ranks, counted, "This was a dry run: nothing was stored."]


async def test_an_export_gives_the_same_answers_in_an_empty_database(
    api, cli, new_url, monkeypatch
):
    await asyncio.to_thread(cli.imports, cli.file("export", export_of(entry())))
    cheat, old, new, best = await api.publish(*(entry(v, f"k{v}") for v in (1, 50, 60, 40)))
    await api.retract(cheat)
    await api.supersede(old, new)
    await api.rerun(best, entry(41, "k40"))
    await api.attest(best, "COULD_NOT_REPRODUCE", observed="50 ns", evidenceUrl="https://a.example")
    await api(
        f'mutation {{ reportCreate(input: {{run: "{best}", reason: OTHER, detail: "Private"}}) '
        "{ report { id } } }"
    )
    fields = """id upstreamId publishedAt rank evidenceLevel manifest warnings { message }
      retraction { at reason } supersession { at by { id } } reruns { id } source { name license }
      implementation { project { name } } workload { operation { slug aliases tags } }
      attestations { nodes { id author createdAt deviation evidenceUrl } }"""

    def round_trip():
        before = cli.runs(fields)
        assert cli("export", "all.jsonl.zst").exit_code == 0
        monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
        assert cli.imports("all.jsonl.zst")["runs"] == counts(created=6)
        assert cli.imports("all.jsonl.zst")["refusals"] == []
        assert cli.runs(fields) == before
        assert cli("verify").exit_code == 0

    await asyncio.to_thread(round_trip)
    with zstandard.open(cli.folder / "all.jsonl.zst", "rt") as stream:
        text = stream.read()
    assert "Private" not in text
    assert not {"tokens", "reports"} & {json.loads(line)["table"] for line in text.splitlines()}


@pytest.mark.parametrize(
    ("table", "damage", "named"),
    [
        (
            "runs",
            {
                "document": {
                    "$replaceOne": {"input": "$document", "find": ":1000", "replacement": ":900"}
                }
            },
            "digest",
        ),
        ("runs", {"score": 1.0}, "score"),
        ("runs", {"evidence": 3}, "evidence"),
        ("protocols", {"document": "{"}, "cannot be read"),
        ("groups", {"comparison_key": "sha256:0"}, "comparison_key"),
        ("groups", {"leader": "nobody"}, "leader"),
    ],
)
def test_verify_names_a_damaged_document(cli, database, table, damage, named):
    cli.imports(cli.file("a.json", entry(1000)))
    assert cli("verify").exit_code == 0
    damaged = database[table].find_one_and_update({}, [{"$set": damage}])
    result = cli("verify")
    assert result.exit_code == 1
    assert f"{table} {damaged['_id']}: {named}" in result.stdout


def test_check_fails_on_a_regression_or_when_nothing_matches(cli, database):
    cli.imports(cli.file("main.json", examples.nvbench((0.001,), (0.002,))))
    path = cli.file("branch.json", examples.nvbench((0.00105,), (0.0022,), (0.5,)))
    failed = cli("check", path, "--against", "copy_bench", "--markdown")
    assert failed.exit_code == 1
    assert "| 2.20 ms | 2.00 ms | 1.100× | regression |" in failed.stdout
    assert "| 1.050× | ok |" in failed.stdout
    assert "| no match |" in failed.stdout
    assert cli("check", path, "--against=leader", "--tolerance=10%").exit_code == 0
    assert "Nothing matched" in cli("check", path, "--against=other").stderr
    assert cli("check", path, "--against=other").exit_code == 1
    assert cli("check", path, "--against=leader", "--tolerance=0.05").exit_code == 2
    assert database.runs.count_documents({}) == 2


def test_import_and_check_work_through_a_servers_api(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", "no database is needed")
    cli, remote = Cli(tmp_path), f"--url={server.url}"
    path = cli.file("out.json", examples.nvbench((0.001, 0.002)))
    assert "KERNELGRAPH_TOKEN" in str(cli("import", path, remote).exception)
    monkeypatch.setenv("KERNELGRAPH_TOKEN", server.admin)
    rehearsed, stored = cli.imports(path, remote, "--dry-run"), cli.imports(path, remote)
    assert rehearsed["runs"] == stored["runs"] == counts(created=2, skipped=1)
    assert (
        [each["rank"] for each in rehearsed["ranks"]]
        == [each["rank"] for each in stored["ranks"]]
        == [1, 2]
    )
    lone = cli.file("lone.json", [entry(harness="9")["runs"][0]["run"], entry()])
    assert cli.imports(path, lone, remote)["runs"] == counts(1, 2, 1, 1)
    monkeypatch.delenv("KERNELGRAPH_TOKEN")
    assert cli("check", path, remote, "--against=leader", "--tolerance=100%").exit_code == 0


def test_search_and_compare_print_tables_or_json(cli):
    made = [entry(10, "fast [one]"), entry(30, "slow", harness="2.0")]
    cli.imports(cli.file("a.json", bundle(*made)))
    assert "fast [one]" in cli("search", "rms norm", "b200").stdout
    assert json.loads(cli("search", "rmsnorm", "--json").stdout)["groups"]["totalCount"] == 2
    compared = cli("compare", *map(id_of, made)).stdout
    assert " 3× " in compared
    assert "protocol.harness.version" in compared
    assert "No run has the id" in str(cli("compare", id_of(made[0]), "0" * 12).exception)


def test_search_tells_lookalikes_apart_and_names_what_is_not_measured(cli):
    other = entry()
    page = other["runs"][0]
    page["environment"]["spec"]["hardware"]["formFactor"] = "SXM"
    page["run"]["spec"]["environmentDigest"] = digest(page["environment"])
    cli.imports(cli.file("a.json", [bundle(entry(), other), operation("rmsnorm-fused")]))
    printed = cli("search", "rmsnorm").stdout
    assert "formFactor = SXM" in printed and "formFactor = none" in printed
    assert "Not measured yet: RMSNorm fused" in printed


def test_a_token_is_shown_once_and_stored_as_a_hash(cli, database):
    token = cli("token", "create", "ci", "--scope=publish", "--scope=attest").stdout.strip()
    assert token not in str([*database.tokens.find(), *database.events.find()])
    assert "attest publish" in cli("token", "list").stdout
    assert cli("token", "create", "ci", "--scope=attest").exit_code == 1
    assert cli("token", "create", "x", "--scope=root").exit_code == 2
    assert cli("token", "revoke", "ci").exit_code == 0
    assert cli("token", "revoke", "ci").exit_code == 1


def test_a_bad_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_RATE_LIMIT", "lots")
    assert "KERNELGRAPH_RATE_LIMIT: 'lots'" in str(cli("verify").exception)


def test_check_fails_when_a_kernel_crashed(cli):
    report = examples.nvbench((0.001,))
    cli.imports(cli.file("main.json", report))
    report["benchmarks"][0]["states"][-1]["skip_reason"] = "Unexpected error: illegal address"
    crashed = cli("check", cli.file("branch.json", report), "--against=leader")
    assert (crashed.exit_code, "1 failed" in crashed.stdout) == (1, True)


def test_check_takes_one_column_of_a_table(cli):
    arguments = [cli.file("t.csv", examples.TABLE), *examples.TABLE_FLAGS]
    cli.imports(*arguments)
    assert cli("check", *arguments, "--against=cuBLAS").exit_code == 1
    assert cli("check", *arguments, "--against=cuBLAS", "--implementation=cuBLAS").exit_code == 0
