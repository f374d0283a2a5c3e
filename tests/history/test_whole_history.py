"""A series goes on across upgrades and renames."""

import json
import random

import pytest

from bench.factories import at_commit, benchmark_data, operation, sha_of, time_of
from kernelgraph.resolvers.history import detection
from tests.history.test_series import add, row, series
from tests.support import checking
from tests.support.api import faults, unverified
from tests.support.checking import BRANCH, FLAGS, by_case, check, past, results
from tests.support.repository import Repository

STATE = "gradual recovered open transition acceptance { by reason } run { commit { sha } }"


def at(number, branch="main"):
    return f"--commit={sha_of(number)}", f"--branch={branch}", f"--committed-at={time_of(number)}"


async def changes(api, arguments="first: 100"):
    query = f'{{ project(slug: "kernel") {{ changes({arguments}) {{ nodes {{ {STATE} }} }} }} }}'
    return (await api(query))["changes"]["nodes"][::-1]


async def values(api):
    return sorted(each["plot"]["values"] for each in await series(api, "plot { values }"))


@pytest.mark.bulk
def test_history_names_a_step_an_upgrade_a_rename_and_a_drift(cli):
    repository, chance, shas = Repository(cli.folder), random.Random(1), []
    for n in range(48):
        shas.append(repository.commit(at=time_of(n)))
        levels = {
            "stepped": 130 if n >= 12 else 100,
            "upgraded": 120 if n >= 20 else 100,
            "renamed" if n >= 30 else "old": 150 if n >= 30 else 100,
            "crept": 100 * 1.01 ** min(max(n - 10, 0), 30),
            "quiet": 100,
        }
        measured = {name: level * chance.gauss(1, 0.003) for name, level in levels.items()}
        cuda = f"--software=cuda={'13.0' if n >= 20 else '12.8'}"
        cli.imports(results(cli, **measured), *FLAGS, "--commit=HEAD", cuda)
    assert cli("rename", "old", "renamed", "--project=acme").exit_code == 0

    *table, _, last = cli("history", "acme").stdout.splitlines()[2:]
    said = {line.split()[0]: line for line in table}
    assert list(said) == ["crept", "renamed", "upgraded", "stepped", "quiet"]
    assert f"30% worse at {shas[12][:12]} of 2025-01-01  " in said["stepped"]
    assert f"20% worse at {shas[20][:12]} of 2025-01-01 (CUDA 12.8 → 13.0)" in said["upgraded"]
    assert f"50% worse at {shas[30][:12]} of 2025-01-02 (renamed from old)" in said["renamed"]
    assert "worse drifting from " in said["crept"] and "worse" not in said["quiet"]
    assert last.startswith("5 series, with 4 open regressions.")
    [drift] = checking.series(cli)[0]["changes"]["nodes"]
    ends = [shas.index(drift[each]["commit"]["sha"]) for each in ("previous", "run")]
    assert ends == [pytest.approx(10, abs=1), pytest.approx(40, abs=1)]
    assert drift["timesWorse"] == pytest.approx(1.01**30, rel=0.02)
    assert cli("verify").exit_code == 0


async def test_a_series_goes_on_through_an_upgrade_and_each_id_opens_it(api):
    old = await add(api, *row([100] * 6, cuda="12.8"))
    await add(api, *row([100] * 6, start=20, cuda="13.1"))
    new = await add(api, *row([100] * 6, start=6, cuda="13.0"))
    fields = "id plot { values transitions { start summary } } runs { totalCount }"
    [found] = await series(api, fields)
    assert found["plot"]["transitions"] == [
        {"start": 6, "summary": "CUDA 12.8 → 13.0"},
        {"start": 12, "summary": "CUDA 13.0 → 13.1"},
    ]
    assert (len(found["plot"]["values"]), found["runs"]["totalCount"]) == (18, 18)
    legs = [each.id for each in await api.service.store.reader.find(detection.LEGS, {})]
    for id in legs:
        assert await api(f'{{ series(id: "{id}") {{ id }} }}') == {"id": found["id"]}
        assert await api(f'{{ node(id: "{id}") {{ id }} }}') == {"id": found["id"]}
    assert len(legs) == 3 and await api.ranks([old[-1], new[-1]]) == [None, None]


@pytest.mark.parametrize("other", [{"gpu": "NVIDIA H100"}, {"harness": "2.0"}, {"size": 2}])
async def test_another_gpu_harness_or_shape_begins_another_series(api, other):
    await add(api, at_commit(1, 100, cuda="12.8"), at_commit(2, 200, cuda="13.0", **other))
    assert await values(api) == [[100], [200]]


async def test_a_new_environment_that_turns_out_to_be_beside_the_old_is_parted(api):
    await add(api, *row([100] * 3, cuda="12.8"))
    [new] = await add(api, at_commit(3, 200, cuda="13.0"))
    assert await values(api) == [[100, 100, 100, 200]]
    [old] = await add(api, at_commit(3, 100, cuda="12.8"))
    assert (await values(api), await api.ranks([old, new])) == ([[100] * 4, [200]], [1, 1])
    apart = [each["distinctions"] for each in await series(api, "distinctions { value }")]
    assert sorted(each["value"] for [each] in apart) == ["12.8", "13.0"]
    assert await unverified(api.service.store) == []


@pytest.mark.parametrize("order", [1, -1])
async def test_each_environment_of_a_matrix_follows_the_one_that_it_replaces(api, order):
    await add(api, at_commit(1, 100, cuda="12.8"), at_commit(1, 200, cuda="13.0"))
    await add(api, at_commit(2, 200, cuda="13.0"))
    for made in [at_commit(3, 101, cuda="12.9"), at_commit(3, 201, cuda="13.1")][::order]:
        await add(api, made)
    assert await values(api) == [[100, 101], [200, 200, 201]]
    assert await unverified(api.service.store) == []


@pytest.mark.parametrize(
    "toolkits",
    [
        "o" * 9 + "b" + "n" * 7,
        "o" * 10 + "no" + "n" * 5,
        "on" * 8 + "o",
        "o" * 10 + "nnn" + "o" * 4,
    ],
    ids=["a rerun", "a rolling upgrade", "two runners", "a downgrade"],
)
async def test_environments_that_take_turns_are_one_series(api, toolkits):
    """Each letter is a commit, which is measured with the old toolkit, the new, or both."""
    versions = {"o": ["12.8"], "n": ["13.0"], "b": ["12.8", "13.0"]}
    for n, letter in enumerate(toolkits):
        for cuda in versions[letter]:
            [newest] = await add(api, at_commit(n, 100 if n < 10 else 130, cuda=cuda))
    [found] = await series(api, "plot { transitions { start } }")
    own = toolkits.replace("b", "n")
    starts = [n for n in range(1, 17) if own[n] != own[n - 1]]
    assert [each["start"] for each in found["plot"]["transitions"]] == starts
    assert [each["run"]["commit"]["sha"] for each in await changes(api)] == [sha_of(10)]
    ranked = [run for run in (await api("{ runs { nodes { id rank } } }"))["nodes"] if run["rank"]]
    assert (ranked, await unverified(api.service.store)) == ([{"id": newest, "rank": 1}], [])


async def test_a_second_toolkit_that_runs_ahead_is_parted_once_it_shares_three_commits(api):
    await add(api, *row([100] * 5, cuda="12.8"), *row([200] * 5, start=5, cuda="13.0"))
    for number, count in ((5, 1), (6, 1), (7, 2)):
        await add(api, at_commit(number, 100, cuda="12.8"))
        assert len(await values(api)) == count


async def test_two_toolkits_that_report_in_one_write_are_parted_too(api):
    await add(api, *row([100] * 5, cuda="12.8"), *row([200] * 2, start=5, cuda="13.0"))
    for number, count in ((7, 1), (8, 1), (9, 2)):
        await add(api, at_commit(number, 100, cuda="12.8"), at_commit(number, 200, cuda="13.0"))
        assert len(await values(api)) == count


@pytest.mark.parametrize("order", [1, -1])
async def test_a_matrix_that_is_upgraded_past_itself_keeps_its_order(api, order):
    await add(api, at_commit(1, 100, cuda="11.8"), at_commit(1, 200, cuda="12.8"))
    for made in [at_commit(2, 101, cuda="12.9"), at_commit(2, 201, cuda="13.0")][::order]:
        await add(api, made)
    assert await values(api) == [[100, 101], [200, 201]]


@pytest.mark.parametrize("missing", ["12.9", "13.0"])
async def test_a_matrix_keeps_its_order_though_a_job_misses_the_upgrade(api, missing):
    await add(api, at_commit(1, 100, cuda="12.4"), at_commit(1, 200, cuda="12.8"))
    for number in range(2, 7):
        for value, cuda in ((100, "12.9"), (200, "13.0")):
            if (number, cuda) != (2, missing):
                await add(api, at_commit(number, value, cuda=cuda))
    assert [set(each) for each in await values(api)] == [{100}, {200}]
    assert await unverified(api.service.store) == []


async def test_a_branch_that_upgrades_links_to_the_run_that_stands(api):
    _, main, branched = await add(
        api,
        *(at_commit(1, 100, cuda=c) for c in ("2.7", "2.8")),
        at_commit(2, 90, "fix", cuda="2.9"),
    )
    assert await api.run(branched, "standsInstead { id }") == {"standsInstead": {"id": main}}


async def test_a_name_that_comes_back_is_one_series(api):
    await add(
        api, *(at_commit(n, 100, name=name, project="kernel") for n, name in enumerate("aba"))
    )
    assert await api.mutate('benchmarkRename(project: "kernel", from: "a", to: "b")') == []
    assert await values(api) == [[100] * 3]


async def test_a_toolkit_that_was_once_tried_does_not_take_the_upgrade(api):
    await add(api, *row([100] * 4, cuda="12.8"), at_commit(1, 500, cuda="13.0"))
    await add(api, at_commit(4, 101, cuda="13.1"))
    assert await values(api) == [[100] * 4 + [101], [500]]


async def test_a_series_with_new_software_at_every_commit_stays_whole(api):
    for start in range(0, 160, 40):
        await add(
            api, *(at_commit(n, 100 + n % 2, cuda=f"1.{n}") for n in range(start, start + 40))
        )
    fields = (
        f'level {{ commits }} old: level(base: "{sha_of(19)}") {{ commits }} runs {{ totalCount }}'
    )
    assert await series(api, fields) == [
        {"level": {"commits": 30}, "old": {"commits": 20}, "runs": {"totalCount": 160}}
    ]
    assert await unverified(api.service.store) == []


def test_a_pull_request_that_upgrades_is_judged_by_main_and_says_what_differs(cli):
    past(cli, "us", "--software=cuda=12.8", slow=[100] * 9, same=[100] * 9)
    answer = check(cli, results(cli, slow=130, same=100), *BRANCH, "--software=cuda=13.0")
    assert (by_case(answer), answer["notMeasured"]) == ({"slow": "regression", "same": "ok"}, [])
    assert by_case(answer, "why")["slow"].startswith("against main: CUDA 12.8 → 13.0; ")
    assert "CUDA" not in str(check(cli, results(cli, slow=99), *BRANCH, "--software=cuda=12.8"))


def test_a_check_suggests_a_rename_and_then_finds_the_regression(cli):
    cli.imports(results(cli, old_name=30, other=10), *FLAGS, *at(1))
    file = results(cli, new_name=60, other=10)
    answer = check(cli, file, *BRANCH)
    command = by_case(answer, "why")["new_name"].partition("with: kernelgraph ")[2].split(";")[0]
    assert (answer["passed"], command) == (True, "rename old_name new_name --project acme")
    assert cli(*command.split()).exit_code == 0
    answer = check(cli, file, *BRANCH)
    assert (by_case(answer, "ratio"), answer["passed"]) == ({"new_name": 2, "other": 1}, False)
    assert answer["notMeasured"] == []

    cli.imports(file, *FLAGS, *at(2))
    assert [each["plot"]["values"] for each in checking.series(cli)] == [[3e4, 6e4], [1e4, 1e4]]
    assert cli("rename", "old_name", "new_name", "--project=acme", "--undo").exit_code == 0
    assert len(checking.series(cli)) == 3 and cli("verify").exit_code == 0


def test_of_several_lost_names_only_a_like_one_is_suggested(cli):
    cli.imports(results(cli, softmax_fwd=1, gelu=2, kept=3), *FLAGS, *at(1))
    why = by_case(check(cli, results(cli, softmax_forward=1, topk=2, kept=3), *BRANCH), "why")
    assert "rename softmax_fwd softmax_forward" in why["softmax_forward"]
    assert why["topk"] == "it is new to main"


async def test_an_implementation_can_be_renamed_again_and_again(api):
    named = [at_commit(n, 100 + n, name=name, project="kernel") for n, name in enumerate("abc")]
    ids = await add(api, *named)
    for old, new in ("bc", "AB"):
        assert (
            await api.mutate(f'benchmarkRename(project: "kernel", from: "{old}", to: "{new}")')
            == []
        )
    assert await series(api, "implementationName") == [{"implementationName": "c"}]
    assert (await api.ranks(ids), await unverified(api.service.store)) == ([None, None, 1], [])


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("rmsnrom", "gelu", ("NOT_FOUND", ["from"])),
        ("rmsnorm", "gelu", ("CONFLICT", ["to"])),
        ("rmsnorm", "rmsnorm", ("INVALID", ["to"])),
        ("rmsnorm", " ", ("INVALID", ["to"])),
    ],
)
async def test_a_rename_that_could_join_nothing_is_refused(api, database, old, new, fault):
    await add(api, at_commit(1, 100), at_commit(1, 200, of=operation("gelu")))
    call = f'benchmarkRename(project: "kernel", from: "{old}", to: "{new}")'
    assert (faults(await api.mutate(call)), database.renames.count_documents({})) == ([fault], 0)


def test_decisions_and_tags_survive_an_export(cli, monkeypatch, new_url):
    cli.imports(cli.file("a.json", benchmark_data({"old": [100] * 9})), *FLAGS, "--branch=trunk")
    cli.imports(results(cli, new=150), *FLAGS, *at(9, "trunk"), "--tag=v1")
    cli.imports(results(cli, aaa=1), *FLAGS, *at(10, "fix"))
    cli("rename", "old", "new", "--project=acme")
    cli("accept", "--project=acme", "--commit=v1", "--reason=Safer")
    before = checking.series(cli)
    assert "50% worse at" in (said := cli("history", "acme").stdout) and "accepted: Safer" in said
    cli("export", "all.jsonl")
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    for _ in range(2):
        assert cli.imports("all.jsonl")["refusals"] == []
    assert json.dumps(checking.series(cli)) == json.dumps(before)
    found = cli.query('{ project(slug: "acme") { mainBranch commit(revision: "v1") { sha } } }')
    assert found == {"mainBranch": "trunk", "commit": {"sha": sha_of(9)}}
    assert cli("verify").exit_code == 0
