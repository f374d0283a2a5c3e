"""What `verify` finds, in the whole database and in one project."""

import math

import pytest
from bson import ObjectId

from bench.factories import at_commit, bundle, entry, operation
from kernelgraph.db.admin import derivation
from kernelgraph.db.admin.rebuilding import rebuild
from kernelgraph.db.engine import scratch
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.nouns import NOUNS
from tests.support.api import profiled, unverified

OURS = [at_commit(number, 100 + number, project="acme") for number in range(3)]
RIVAL = entry(50, "rival", at="2026-02-01T00:00:00Z")
ELSEWHERE = entry(name="other", of=operation("gemm"), gpu="NVIDIA H100")
IN_ACME = {"project": "acme"}


@pytest.mark.parametrize(
    ("table", "which", "damage"),
    [
        ("runs", IN_ACME, {"score": 1.0}),
        ("runs", IN_ACME, {"project": "rival"}),
        ("runs", IN_ACME, {"group": "sha256:0"}),
        ("runs", IN_ACME, {"counts_from": math.nan}),
        ("runs", IN_ACME, {"reign": {"previous": "nobody"}}),
        ("runs", {"project": "rival"}, {"reign.previous": "nobody"}),
        ("implementations", IN_ACME, {"name": "another"}),
        ("workloads", {}, {"suite": True}),
        ("operations", {"slug": "rmsnorm"}, {"family": "another"}),
        ("environments", {"gpu": "NVIDIA B200"}, {"document": "{"}),
        ("groups", {"led_by": "rival"}, {"contested": False}),
        ("commits", {}, {"run_count": 2}),
        ("legs", {}, {"last": "z"}),
        ("series", {}, {"run_count": 2}),
        ("main_branches", {}, {"name": "another"}),
        ("totals", {"key": "acme"}, {"references": 1}),
    ],
)
async def test_a_projects_damage_is_found_with_it_and_not_with_another(
    api, store, database, table, which, damage
):
    await api.publish(*OURS, RIVAL)
    id = database[table].find_one(which)["_id"]
    await api.publish(ELSEWHERE)
    assert await unverified(store, "acme") == []
    database[table].update_one({"_id": id}, {"$set": damage})
    for project in (None, "acme"):
        assert any(each.startswith(f"{table} {id}: ") for each in await unverified(store, project))
    assert await unverified(store, "other") == []


async def test_a_run_is_found_whatever_its_id_and_group_are(api, store, database):
    await api.publish(RIVAL)
    database.runs.insert_one({"_id": (id := ObjectId()), "group": None})
    unreadable, count = await unverified(store)
    assert unreadable.startswith(f"runs {id}: cannot be read")
    assert count == "runs: 2 are stored, and 1 were written"


@pytest.mark.parametrize("change", [-1, 1])
async def test_a_lost_event_and_a_stray_one_are_found(api, store, database, change):
    await api.publish(RIVAL)
    count = database.events.count_documents({})
    if change < 0:
        database.events.delete_one({"_id": 2})
    else:
        database.events.insert_one({"_id": count + 5})
    expected = f"events: {count + change} are stored, and {count} were written"
    assert await unverified(store) == [expected]


async def test_sums_that_outgrow_memory_are_still_right(api, store, database, monkeypatch):
    monkeypatch.setattr(scratch, "MOST_HELD", 2)
    monkeypatch.setitem(vars(RUNS), "streamed_at_once", 4)
    history = [at_commit(n, 900 - n, "main", f"b{n}", size=s) for n in range(6) for s in (1, 2)]
    records = [entry(800 - n, f"k{n}", at=f"2026-02-0{n}T00:00:00Z") for n in range(1, 8)]
    tied = [entry(10 + n, f"t{n}", interval=(5, 20), size=3) for n in range(6)]
    await api.publish(*history, *records, *tied)
    assert await unverified(store) == []
    derived = ("groups", "commits", "legs", "series")
    counts = [database[name].count_documents({}) for name in derived]
    for name in derived:
        database[name].delete_many({})
    database.runs.update_many({}, {"$unset": {"reign": ""}})
    assert sum("is missing" in each for each in await unverified(store)) == sum(counts)
    await rebuild(store.connection, [noun.table for noun in NOUNS])
    assert await unverified(store) == []
    assert [database[name].count_documents({}) for name in derived] == counts


def test_a_project_reads_little_of_a_large_neighbour_and_says_what_it_left(
    cli, database, monkeypatch
):
    monkeypatch.setattr(derivation, "MOST_RIVALS", 3)
    crowd = [entry(200 + number, f"kernel {number}", project="crowd") for number in range(100)]
    cli.imports(cli.file("runs.json", bundle(*OURS, *crowd)))
    with profiled(database) as commands:
        result = cli("verify", "--project", "acme")
    assert result.exit_code == 0
    assert "3 implementations, 3 runs" in result.stdout and "records of 1 group " in result.stdout
    assert max(max(e.get("docsExamined", 0), e.get("keysExamined", 0)) for e in commands) < 20
    assert "Not checked" not in cli("verify", "--project", "crowd").stdout


def test_one_of_a_kind_is_counted_in_the_singular(cli):
    results = [{"name": "gelu", "value": 9, "unit": "us", "parameters": {"n": n}} for n in (1, 2)]
    code = cli.file("gelu.py", "pass\n")
    cli.imports(cli.file("runs.json", results), "--gpu=B200", "--project=acme", f"--source={code}")
    assert cli("verify", "--project", "acme").stdout == (
        "Checked 1 project, 1 implementation, 2 runs, 2 groups, 2 workloads, 1 operation, "
        "1 protocol, 1 environment, 1 source text: 0 differences.\n"
    )


@pytest.mark.parametrize("slug", ["acne", ""])
def test_an_unknown_project_is_an_error(cli, slug):
    cli.imports(cli.file("runs.json", bundle(*OURS)))
    result = cli("verify", "--project", slug)
    assert (result.exit_code, result.stdout) == (1, "")
    assert str(result.exception) == f"No project has the slug '{slug}'"
