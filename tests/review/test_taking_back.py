"""A trusted import takes out of the ranking what its source has taken back."""

import json

import httpx2
import pytest

from bench.factories import at_commit, entry, id_of
from bench.processes import command
from kernelgraph.resolvers.publishing.imports import batches
from kernelgraph.resolvers.review import withdrawals
from tests.sources.support import examples
from tests.support.api import counts, open_api, unverified

PASSED = examples.SOL
DISQUALIFIED = PASSED | {"is_disqualified": True, "disqualification_reason": "reward hack"}
CRASHED = PASSED | {"status": "FAILED", "latency_ms": None}
CORRECTED = PASSED | {"latency_ms": 0.5}
LATER = {"finished_at": "2026-07-01T00:00:00"}
WHY = "Its source, NVIDIA SOL-ExecBench, disqualified it (policy violation): reward hack"
NAMED = {"sourceNative": {"source": "contest", "externalId": "7"}}


def imports(cli, *rows, flags=()):
    return cli.imports(cli.file("reply.json", list(rows)), *flags)


def ranked(cli):
    runs = cli.runs("rank primaryMeasurement { value }")
    assert cli("verify").exit_code == 0
    return sorted(run["primaryMeasurement"]["value"] for run in runs if run["rank"])


def reinstate(cli, id, monkeypatch):
    token = cli("token", "create", "judge", "--scope=moderate").stdout.strip()
    monkeypatch.setenv("KERNELGRAPH_TOKEN", token)
    call = f'mutation {{ runReinstate(id: "{id}", reason: "It is fair") {{ run {{ rank }} }} }}'
    assert cli.query(call) == {"run": {"rank": 1}}


@pytest.mark.parametrize(
    ("word", "said", "left"),
    [
        (DISQUALIFIED, WHY, []),
        (CRASHED, "reports that it failed (runtime error).", []),
        (CORRECTED, "corrected it to 500", [500_000]),
    ],
)
def test_a_result_is_taken_back_and_the_older_file_does_not_bring_it_back(cli, word, said, left):
    [stored] = imports(cli, PASSED)["ranks"]
    assert list(imports(cli, word, flags=["--dry-run"])["withdrawn"]) == [stored["id"]]
    assert ranked(cli) == [12124]
    [(id, reason)] = imports(cli, word)["withdrawn"].items()
    assert id == stored["id"] and said in reason
    for row in (PASSED, word):
        again = imports(cli, row)
        assert (again["runs"], again["withdrawn"]) == (counts(unchanged=1), {})
    assert ranked(cli) == left


def test_the_import_says_what_it_took_back(cli):
    [stored] = imports(cli, PASSED)["ranks"]
    printed = cli("import", cli.file("later.json", [DISQUALIFIED])).stdout
    assert f"{stored['id'][7:19]} is withdrawn from the ranking. {WHY}" in printed
    assert "may supersede" not in printed


@pytest.mark.parametrize(
    ("word", "left"), [(DISQUALIFIED, []), (CRASHED, []), (CORRECTED | LATER, [500_000])]
)
def test_an_older_file_that_comes_second_does_not_rank(cli, word, left):
    imports(cli, word)
    assert len(imports(cli, PASSED)["withdrawn"]) == 1
    assert ranked(cli) == left


def test_two_files_of_one_command_count_in_their_order(cli):
    cli.imports(cli.file("a.json", [PASSED]), cli.file("b.json", [CORRECTED]))
    assert ranked(cli) == [500_000]


def test_a_result_that_is_measured_after_its_failure_stands(cli):
    for row in (PASSED, CRASHED, PASSED | LATER, CRASHED):
        imports(cli, row)
    assert ranked(cli) == [12124]


def test_a_disqualification_holds_whatever_the_dates(cli):
    for row in (PASSED | LATER, DISQUALIFIED, PASSED | {"finished_at": "2026-08-01T00:00:00"}):
        imports(cli, row)
    assert ranked(cli) == []


@pytest.mark.parametrize("secret", [None, True])
def test_kernelbots_failure_needs_no_score(cli, secret):
    imports(cli, examples.SCORE)
    imports(cli, examples.SCORE | {"passed": False, "score": None, "secret": secret})
    assert ranked(cli) == []


def test_kernelbots_secret_score_on_the_next_page_corrects_nothing(cli):
    pages = [cli.file(f"{n}.json", [examples.SCORE | {"score": n}]) for n in (1, 2)]
    assert cli.imports(*pages)["withdrawn"] == {}


def test_a_result_that_awaits_its_check_has_not_failed(cli):
    for row in (PASSED | {"is_correct": None}, PASSED):
        imports(cli, row)
    assert ranked(cli) == [12124]


def test_a_failure_on_another_gpu_or_of_another_submission_takes_nothing_back(cli):
    imports(cli, PASSED)
    imports(cli, CRASHED | {"gpu_type": "H100"}, DISQUALIFIED | {"id": 8})
    assert ranked(cli) == [12124]


def test_a_reinstatement_stands_against_the_same_files(cli, monkeypatch):
    imports(cli, PASSED)
    [id] = imports(cli, DISQUALIFIED)["withdrawn"]
    reinstate(cli, id, monkeypatch)
    assert [imports(cli, row)["withdrawn"] for row in (DISQUALIFIED, PASSED)] == [{}, {}]
    assert ranked(cli) == [12124]


@pytest.mark.parametrize(("word", "left"), [(DISQUALIFIED, []), (CORRECTED, [500_000])])
@pytest.mark.parametrize("moved", [False, True])
def test_the_next_import_mends_a_database_that_has_both(
    cli, monkeypatch, new_url, word, left, moved
):
    async def as_released(*_):
        return {}

    with monkeypatch.context() as patched:
        patched.setattr(withdrawals, "follow", as_released)
        imports(cli, PASSED)
        imports(cli, word)
    if moved:
        cli("export", "all.jsonl")
        monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
        with monkeypatch.context() as patched:
            patched.setattr(withdrawals, "follow", as_released)
            cli.imports("all.jsonl")
    assert 12124 in ranked(cli)
    assert len(imports(cli, word)["withdrawn"]) == 1
    assert ranked(cli) == left


@pytest.mark.parametrize("apart", [False, True], ids=["one batch", "a batch each"])
def test_two_rows_of_one_file_both_stand(cli, monkeypatch, apart):
    if apart:
        take = batches.take
        monkeypatch.setattr(batches, "take", lambda items, _: take(items, 4000))
    for _ in range(2):
        assert imports(cli, PASSED | LATER, CORRECTED)["withdrawn"] == {}
    assert ranked(cli) == [12124, 500_000]


def test_kernelbots_secret_run_in_another_file_corrects_nothing(cli):
    row = examples.KERNELBOT | {"problem_name": "example"}
    secret = row | {"run_result": row["run_result"] | {"benchmark.0.mean": "1010"}}
    imports(cli, row)
    later = imports(cli, secret)
    assert (later["runs"], later["withdrawn"]) == (counts(1, 1), {})
    assert len(imports(cli, row | {"run_passed": False})["withdrawn"]) == 3


async def test_a_bundle_takes_back_what_its_source_said_before(api):
    [first] = await api.publish(entry(1000, **NAMED))
    [second] = await api.publish(entry(1200, **NAMED))
    assert await api.ranks([first, second]) == [None, 1]
    await api.publish(entry(None, status="timeout", **NAMED))
    assert await api.ranks([first, second]) == [None, None]
    assert await unverified(api.service.store) == []


async def test_kernels_commits_repeats_and_reruns_that_share_an_id_all_stand(api):
    repeat = entry(1020, **NAMED)
    repeat["runs"][0]["repeat"] = True
    others = [entry(900, "other", **NAMED), *(at_commit(n, 800 + n, **NAMED) for n in (1, 2))]
    made = [entry(1000, **NAMED), entry(1010, **NAMED), repeat, at_commit(2, 805, **NAMED), *others]
    await api.publish(*made[:2])
    for each in made[2:]:
        await api.publish(each)
    reruns = [entry(1030, **NAMED), entry(None, status="timeout", **NAMED)]
    for each in reruns:
        assert (await api.rerun(id_of(made[0]), each))["userErrors"] == []
    await api.publish(*made[:2])
    found = [await api.run(id_of(each), "ineligibleReasons") for each in (*made, reruns[0])]
    assert [why for each in found for why in each["ineligibleReasons"]] == ["OLDER_COMMIT"]


async def test_a_held_token_takes_nothing_back(api):
    [official] = await api.publish(entry(1000, project="team", **NAMED))
    words = (entry(10, project="team", **NAMED), entry(status="revoked", project="team", **NAMED))
    for word in words:
        sent = await api.send(word, "created withdrawn { run }", token=await api.held("team"))
        assert (sent["created"], sent["withdrawn"]) == (1, [])
    assert await api.ranks([official]) == [2]


async def test_an_export_keeps_what_was_taken_back_and_what_stands(api, mongo, new_url, tmp_path):
    for size in (1, 2):
        [id] = await api.publish(entry(size=size, **NAMED))
        await api.publish(entry(size=size, status="revoked", **NAMED))
    await api.reinstate(id)
    [rerun] = await api.publish(entry(size=3, **NAMED))
    await api.rerun(rerun, entry(None, size=3, status="timeout", **NAMED))
    [cheat] = await api.publish(entry(size=4))
    await api.retract(cheat)
    await api.publish(entry(size=4, at="2020-01-01T00:00:00Z"))
    path = tmp_path / "export.jsonl.zst"
    assert command("export", path, mongo_url=mongo("shared")).returncode == 0
    assert command("import", path, mongo_url=new_url).returncode == 0
    everything = """{ runs { nodes { id rank retraction { at reason }
      supersession { at reason by { id } } moderation { action at reason } } } }"""
    async with open_api(new_url) as restored:
        runs = await restored(everything)
        assert runs == await api(everything)
        assert {run["id"] for run in runs["nodes"] if run["rank"]} == {id, rerun}
        assert await unverified(restored.service.store) == []


def as_kernelindex(made, number):
    """The row of a run in KernelIndex's export."""
    id, at = f"01a00000-0000-7000-8000-{number:012}", f"2026-08-{number:02}T00:00:00Z"
    row = {"id": id, "publishedAt": at, "manifest": made["runs"][0]}
    return json.dumps({"table": "benchmark_runs", "row": row}) + "\n"


@pytest.mark.parametrize("newer_first", [False, True])
@pytest.mark.parametrize(
    ("word", "left"), [(entry(None, status="timeout", **NAMED), []), (entry(1200, **NAMED), [1200])]
)
def test_a_later_export_of_kernelindex_takes_a_result_back(cli, word, left, newer_first):
    exports = [as_kernelindex(entry(1000, **NAMED), 1), as_kernelindex(word, 2)]
    for text in exports[:: -1 if newer_first else 1]:
        assert cli.imports(cli.file("export.jsonl", text))["runs"] == counts(1)
    assert ranked(cli) == left


def test_a_failure_holds_when_kernelindex_brings_the_result_later(cli):
    cli.imports(cli.file("failure.json", entry(None, status="timeout", **NAMED)))
    cli.imports(cli.file("export.jsonl", as_kernelindex(entry(1000, **NAMED), 1)))
    assert ranked(cli) == []


def test_an_import_through_a_server_takes_it_back_and_its_page_says_why(server, tmp_path):
    def send(*rows, flags=()):
        (path := tmp_path / "reply.json").write_text(json.dumps(rows))
        done = command("import", path, "--json", "--url", server.url, *flags, token=server.admin)
        return json.loads(done.stdout)

    [stored] = send(PASSED)["ranks"]
    for flags in (["--dry-run"], []):
        assert send(DISQUALIFIED, flags=flags)["withdrawn"] == {stored["id"]: WHY}
    page = httpx2.get(f"{server.url}/runs/{stored['id']}").text
    assert WHY in page and "Not ranked" in page


def test_a_file_with_another_date_does_not_bring_a_retracted_result_back(cli, monkeypatch):
    flags = (cli.file("t.csv", "N,fused (ms)\n8,2\n"), "--gpu=B200", "--operation=copy")
    [stored] = cli.imports(*flags)["ranks"]
    token = cli("token", "create", "judge", "--scope=moderate").stdout.strip()
    monkeypatch.setenv("KERNELGRAPH_TOKEN", token)
    cli.query(f'mutation {{ runRetract(id: "{stored["id"]}", reason: "No") {{ run {{ id }} }} }}')
    printed = cli("import", *flags, "--observed-at=2020-01-01").stdout
    assert f"It repeats {stored['id'][7:19]}, which was retracted: No" in printed
    assert ranked(cli) == []
