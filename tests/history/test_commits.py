"""Commits: listing and comparing them, and which of their runs stand."""

import json

import pytest

from bench.factories import at_commit, entry, id_of, sha_of, time_of
from tests.history.test_series import add, row
from tests.support.api import faults, unverified
from tests.support.checking import FLAGS, by_case, check, past, results
from tests.support.repository import Repository

RECORDS = "{ records(first: 100) { nodes { run { id } previous { id } } } }"


def tagged(made, *tags):
    made["runs"][0]["commit"]["tags"] = list(tags)
    return made


async def project(api, fields):
    return await api(f'{{ project(slug: "kernel") {{ {fields} }} }}')


async def compared(api, base, head, fields="name verdict timesWorse why"):
    call = f'compareCommits(base: "{base}", head: "{head}")'
    found = await project(api, f"{call} {{ geomeanTimesWorse cases {{ nodes {{ {fields} }} }} }}")
    return found["compareCommits"]


async def test_a_run_that_is_history_says_why_and_can_still_be_attested_and_rerun(api):
    old, new, branched = await add(api, *row([90, 100]), at_commit(2, 50, "fix"))
    fields = "rank ineligibleReasons standsInstead { id } series { branch }"
    assert [await api.run(id, fields) for id in (old, new, branched)] == [
        {
            "rank": rank,
            "ineligibleReasons": why,
            "standsInstead": instead,
            "series": [{"branch": on}],
        }
        for rank, why, instead, on in (
            (None, ["OLDER_COMMIT"], {"id": new}, "main"),
            (1, [], None, "main"),
            (None, ["OTHER_BRANCH"], {"id": new}, "fix"),
        )
    ]
    assert (await api.attest(old))["userErrors"] == []
    assert (await api.rerun(old, at_commit(0, 91)))["run"] == {"evidenceLevel": "VERIFIED"}
    assert (await api(f'{{ compare(runs: ["{old}", "{new}"]) {{ comparable }} }}'))["comparable"]


async def test_only_the_commit_that_takes_the_lead_from_a_rival_is_a_record(api):
    def on(day):
        return {"at": f"2026-01-{day}T00:00:00Z"}

    [rival] = await api.publish(entry(100, "rival", **on(10)))
    own = [
        (await api.publish(at_commit(n, value, **on(11 + n))))[0]
        for n, value in enumerate([110, 90, 80, 70, 120])
    ]
    [late] = await api.publish(entry(95, "late", **on(20)))
    assert (await api(RECORDS))["nodes"] == [
        {"run": {"id": late}, "previous": {"id": rival}},
        {"run": {"id": own[1]}, "previous": {"id": rival}},
        {"run": {"id": rival}, "previous": None},
    ]


async def test_a_rival_that_leads_after_a_slower_commit_has_a_new_run_to_thank(api, database):
    [rival, _] = await api.publish(entry(100, "rival"), at_commit(1, 90))
    [slower] = await api.publish(at_commit(2, 110))
    await api.retract(slower)
    led = database.events.find({"type": "leader_changed"}).sort("_id")
    assert [(each["run"] == rival, each["cause"]) for each in led][1:] == [
        (True, "new_run"),
        (False, "withdrawal"),
    ]


async def test_the_main_branch_is_found_and_its_owner_can_choose_another(api):
    ids = []
    for number, (branch, main) in enumerate([("dev", "dev"), ("fix", "dev"), ("master", "master")]):
        ids += await api.publish(at_commit(number, 100 + number, branch))
        assert await project(api, "mainBranch") == {"mainBranch": main}
    call = 'projectSetMainBranch(slug: "kernel", branch: "%s")'
    assert faults(await api.mutate(call % "mian")) == [("NOT_FOUND", ["branch"])]
    assert await api.mutate(call % "dev", await api.held("kernel")) == []
    ids += await api.publish(at_commit(9, 1, "main"))
    assert await api.ranks(ids) == [1, None, None, None]


async def test_a_project_lists_its_commits_and_finds_one_by_any_name(api):
    made = [
        *row([100] * 3),
        tagged(at_commit(3, 100), "v1", "fix"),
        at_commit(4, 100, "fix", "pr/1"),
    ]
    ids = await api.publish(*made, at_commit(3, 100, size=2))
    await api.retract(ids[1])
    listed = 'commits(branch: "main", first: 2) { totalCount nodes { sha tags runCount } }'
    assert (await project(api, listed))["commits"] == {
        "totalCount": 3,
        "nodes": [
            {"sha": sha_of(3), "tags": ["fix", "v1"], "runCount": 2},
            {"sha": sha_of(2), "tags": [], "runCount": 1},
        ],
    }
    names = {"v1": (3, 2), "fix": (3, 2), "refs/heads/fix": (4, 3), "pr/1": (4, 3), "main": (3, 2)}
    for name, (own, previous) in (names | {sha_of(2)[:7].upper(): (2, 0)}).items():
        found = await project(api, f'commit(revision: "{name}") {{ sha previous {{ sha }} }}')
        assert found["commit"] == {"sha": sha_of(own), "previous": {"sha": sha_of(previous)}}
    assert await project(api, f'commit(revision: "{sha_of(1)}") {{ sha }}') == {"commit": None}
    [found] = await api(f'{{ commitsWithHash(digits: "{sha_of(4)[:9]}") {{ pageUrl }} }}')
    assert found["pageUrl"] == f"https://kg.example/projects/kernel/commits/{sha_of(4)}"


@pytest.mark.parametrize("order", ["NEWEST_OBSERVED", "NEWEST_PUBLISHED"])
async def test_runs_are_filtered_by_commit_and_by_branch(api, order):
    first, second, _ = await api.publish(
        tagged(at_commit(1, 100), "v1"), at_commit(2, 100, "main", "fix"), entry()
    )
    filters = {
        f'commit: "{sha_of(2)[:8]}"': [second],
        'commit: "v1", project: "kernel"': [first],
        'commit: "v9"': [],
        'branch: "fix"': [second],
        'branch: "main", project: "kernel", gpu: "B200"': [first, second],
    }
    for given, expected in filters.items():
        query = f"{{ runs(filter: {{{given}}}, orderBy: {order}) {{ totalCount nodes {{ id }} }} }}"
        found = await api(query)
        assert sorted(run["id"] for run in found["nodes"]) == sorted(expected)
        assert found["totalCount"] == len(expected)
        assert (await api(f"{{ records(filter: {{{given}}}) {{ totalCount }} }}"))[
            "totalCount"
        ] == 0


async def test_a_subscriber_hears_only_of_its_branch(api):
    query = 'subscription { runPublished(filter: {branch: "fix"}) { run { id } } }'
    async with api.subscribe(query) as heard:
        _, wanted = await api.publish(at_commit(1, 100), at_commit(2, 100, "main", "fix"))
        assert (await heard())["data"]["runPublished"]["run"]["id"] == wanted


def test_two_commits_are_compared_worst_first_by_the_noise_of_each_series(cli):
    past(
        cli,
        quiet=[100] * 19 + [110],
        noisy=[90, 110] * 9 + [100, 110],
        doubled=[100] * 19 + [200],
        halved=[100] * 19 + [50],
    )
    sides = ("compare", "--project=acme", sha_of(18)[:7], "main")
    reply = json.loads(cli(*sides, "--json").stdout)
    assert by_case(reply) == {
        "quiet": "regression",
        "noisy": "ok",
        "doubled": "regression",
        "halved": "better",
    }
    assert reply["geomeanTimesWorse"] == pytest.approx(1.21**0.25)
    headline, _, _, _, first, second = cli(*sides).stdout.splitlines()[:6]
    assert headline.startswith("Failed. 2 regressions in 4 matched cases against ")
    assert (first.split()[0], second.split()[0]) == ("doubled", "quiet")
    markdown = cli(*sides, "--markdown", "--ignore=doubled", "--tolerance=20%").stdout
    assert markdown.startswith("**Passed.**") and "/series/series:" in markdown
    assert "[diff](http://127.0.0.1:8000/compare?run=sha256:" in markdown


async def test_a_comparison_has_new_lost_failed_and_upgraded_cases(api):
    await api.publish(*(at_commit(1, 100, size=size, cuda="12.8") for size in (1, 2, 3, 5)))
    made = [
        at_commit(2, v, "fix", size=s, cuda="13.0")
        for s, v in ((1, 120), (1, 130), (1, 900), (4, 1))
    ]
    failed = [
        at_commit(2, None, "fix", size=size, cuda="13.0", status="timeout") for size in (1, 3)
    ]
    await api.publish(*made, *failed, at_commit(2, 100, "fix", size=5, cuda="12.8"))
    cases = (await compared(api, "main", "fix"))["cases"]["nodes"]
    assert [
        (case["name"].split(" · ")[1][-1], case["verdict"], case["timesWorse"]) for case in cases
    ] == [
        ("3", "FAILED", None),
        ("1", "REGRESSION", 1.3),
        ("2", "NOT_MEASURED", None),
        ("5", "OK", 1),
        ("4", "NO_MATCH", None),
    ]
    assert cases[1]["why"].startswith("CUDA 12.8 → 13.0")


async def test_two_jobs_of_a_matrix_are_not_held_against_each_other(api):
    both = (at_commit(1, value, cuda=cuda) for value, cuda in ((100, "12.8"), (200, "13.0")))
    await api.publish(*both, at_commit(2, 100, cuda="12.8"), at_commit(3, 200, "fix", cuda="13.0"))
    cases = (await compared(api, "main", "fix"))["cases"]["nodes"]
    assert [each["verdict"] for each in cases] == ["NOT_MEASURED", "NO_MATCH"]


async def test_a_rate_that_fell_is_worse_and_an_unknown_side_is_named(api):
    ids = await api.publish(*row([500, 400], unit="tflops"))
    found = await compared(api, sha_of(0), sha_of(1), "timesWorse baselineRun { id } diffUrl")
    [case] = found["cases"]["nodes"]
    assert (case["timesWorse"], case["baselineRun"]["id"]) == (1.25, ids[0])
    assert case["diffUrl"].endswith(f"/compare?run={ids[0]}&run={ids[1]}")
    query = '{ project(slug: "kernel") { compareCommits(base: "main", head: "v9") { passed } } }'
    assert (await api.error(query)).startswith("head: no run of kernel was measured at 'v9'")


def test_head_records_its_tags_and_git_knows_a_tag_that_came_later(cli):
    repository = Repository(cli.folder)
    for number, value in enumerate((100, 150)):
        repository.commit(at=time_of(number))
        if not number:
            repository.git("tag", "--annotate", "v1.2", "--message=A release")
        cli.imports(results(cli, a=value), *FLAGS, "--commit=HEAD", f"--tag=build{number}")
    repository.git("tag", "v1.3")
    listed = cli.query('{ project(slug: "acme") { commits { nodes { tags } } } }')["commits"]
    assert [each["tags"] for each in listed["nodes"]] == [["build1"], ["build0", "v1.2"]]
    for sides in (("v1.2", "v1.3"), ("HEAD~1...HEAD",)):
        reply = json.loads(cli("compare", "--project=acme", *sides, "--json").stdout)
        assert by_case(reply, "ratio") == {"a": 1.5}
    assert "add --project" in str(cli("compare", "v1.2", "v1.3").exception)
    assert "it needs --commit" in cli("import", results(cli, a=1), *FLAGS, "--tag=v2").stderr


def test_check_against_a_name_and_resolve_go_by_todays_code(cli):
    past(cli, softmax=[19.8, 23.9])
    cli.imports(results(cli, softmax=5), *FLAGS, f"--commit={sha_of(5)}", "--branch=fix")
    [case] = check(cli, results(cli, softmax=24), *FLAGS, "--against=acme")["cases"]
    assert (case["baseline"], case["verdict"]) == ("23.9 µs", "ok")
    said = cli("resolve", "softmax", "--gpu=B200").stdout
    assert "23.9 µs" in said and f"{sha_of(1)[:12]} of 2025-01-01" in said


def test_history_shows_a_screenful_and_finds_a_name(cli):
    past(cli, **{f"gemm/{n}": [100] * 25 for n in range(24)}, **{"a(b": [100] * 6 + [150] * 19})
    lines = cli("history", "acme").stdout.splitlines()
    assert lines[2].startswith("a(b") and lines[22].startswith("... and 5 more")
    assert len(cli("history", "acme", "--all").stdout.splitlines()) == 29
    [found] = json.loads(cli("history", "acme", "--name=A(B b200", "--json").stdout)
    assert len(cli("history", found["id"]).stdout.splitlines()) == 27
    cli.imports(results(cli, other=1), *FLAGS, f"--commit={sha_of(99)}", "--branch=main")
    assert "Its level was 150.0 µs ±0.0%, 1 commit ago." in cli("history", found["id"]).stdout


async def test_a_run_that_joins_no_series_ranks_as_before(api):
    bare = at_commit(1, 90)
    bare["runs"][0]["commit"]["branches"] = []
    await api.publish(bare, at_commit(2, 100))
    assert await api.ranks([id_of(bare)]) == [1]
    await api.publish(at_commit(1, 90))
    assert (await api.ranks([id_of(bare)]), (await api(RECORDS))["nodes"]) == ([None], [])


def without(made, fact):
    del made["runs"][0]["commit"][fact]
    return made


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("lacking", ["branches", "committedAt"])
async def test_the_runs_of_a_commit_share_its_time_and_branch_in_any_order(api, order, lacking):
    old = [without(at_commit(1, 50, at="2026-08-01T00:00:00Z"), lacking), at_commit(1, 51)]
    for made in (*old[::order], newest := at_commit(2, 100)):
        await api.publish(made)
    assert await api.ranks([*map(id_of, (*old, newest))]) == [None, None, 1]
    assert await unverified(api.service.store) == []


async def test_a_corrected_time_moves_every_run_of_the_commit(api):
    late = at_commit(1, 50)
    late["runs"][0]["commit"]["committedAt"] = time_of(9)
    ids = await api.publish(late, at_commit(2, 100))
    ids += await api.publish(without(at_commit(1, 51), "committedAt"))
    assert await api.ranks(ids) == [1, None, 2]
    await api.publish(at_commit(1, 50))
    assert await api.ranks(ids) == [None, 1, None]


async def test_a_first_tag_does_not_make_tags_the_main_branch(api):
    for number, branch in enumerate(["tags", "develop", "tags", "fix"]):
        await api.publish(at_commit(number, 100, branch))
    assert await project(api, "mainBranch") == {"mainBranch": "develop"}


@pytest.mark.parametrize(("sides", "times"), [((0, 7), 1.5), ((7, 0), 1 / 1.5)])
async def test_commits_are_compared_across_an_upgrade_that_had_a_trial(api, sides, times):
    await add(api, *row([100] * 5, cuda="12.8"), *row([150] * 6, start=2, cuda="13.0"))
    found = await compared(api, *map(sha_of, sides))
    assert found["geomeanTimesWorse"] == pytest.approx(times)


@pytest.mark.parametrize(
    ("base", "head", "verdicts"),
    [(1, 2, ["NOT_MEASURED", "OK"]), (0, 3, ["NOT_MEASURED", "NO_MATCH"])],
)
async def test_jobs_of_a_matrix_are_not_crossed_over_its_upgrade(api, base, head, verdicts):
    jobs = [["12.4"], ["12.4", "12.8"], ["12.9"], ["13.0"], *[["12.9", "13.0"]] * 3]
    for number, toolkits in enumerate([["12.4", "12.8"]] * 3 + jobs):
        values = {cuda: 100 if cuda in ("12.4", "12.9") else 200 for cuda in toolkits}
        await add(api, *(at_commit(number, value, cuda=cuda) for cuda, value in values.items()))
    cases = (await compared(api, sha_of(base + 3), sha_of(head + 3)))["cases"]["nodes"]
    assert sorted(each["verdict"] for each in cases) == verdicts


async def test_a_retracted_runs_corrected_time_reaches_the_others(api):
    made = [at_commit(1, value) for value in (50, 51)]
    for each in made:
        each["runs"][0]["commit"]["committedAt"] = time_of(9)
    ids = await api.publish(*made, at_commit(2, 100))
    await api.retract(ids[0])
    await api.publish(at_commit(1, 50))
    assert await api.ranks(ids) == [None, None, 1]
