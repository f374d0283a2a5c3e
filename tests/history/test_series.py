"""Series, their changes, and hearing of those."""

import asyncio
import random

import pytest

from bench.factories import REPOSITORY, at_commit, bundle, entry, id_of, sha_of, time_of
from kernelgraph.catalog.history.commits import MOST_BRANCHES
from kernelgraph.catalog.history.drifts import find_changes
from kernelgraph.resolvers.history import detection
from tests.support.api import faults, unverified

CHANGE = "timesWorse regression run { commit { sha } } previous { commit { sha } }"
HEARD = """subscription($project: String, $after: String) {
  changeDetected(project: $project, after: $after) { cursor change { run { commit { sha } } } } }"""


def row(values, start=0, **more):
    return [at_commit(start + number, value, **more) for number, value in enumerate(values)]


async def add(api, *made):
    ids = await api.publish(*made)
    await detection.catch_up(api.service.store)
    await api.service.follower.catch_up()
    return ids


async def series(api, fields, arguments="first: 100", project="kernel"):
    query = f'{{ project(slug: "{project}") {{ series({arguments}) {{ nodes {{ {fields} }} }} }} }}'
    return (await api(query))["series"]["nodes"]


async def changed_at(api):
    found = await api(
        f'{{ project(slug: "kernel") {{ changes(first: 100) {{ nodes {{ {CHANGE} }} }} }} }}'
    )
    return [each["run"]["commit"]["sha"] for each in reversed(found["changes"]["nodes"])]


def announced(database):
    return [each["commit"] for each in database.events.find({"type": "change_detected"})]


async def test_a_series_is_in_the_order_of_its_commits_and_pages_through_them(api):
    made = row([100] * 7)
    for each in random.Random(1).sample(made, len(made)):
        await api.publish(each)
    seen, after = [], "null"
    for _ in range(3):
        fields = "totalCount nodes { id } pageInfo { endCursor }"
        [found] = await series(api, f"runs(first: 3, after: {after}) {{ {fields} }}")
        seen += [run["id"] for run in found["runs"]["nodes"]]
        after = f'"{found["runs"]["pageInfo"]["endCursor"]}"'
    assert seen == [id_of(each) for each in reversed(made)]
    assert found["runs"]["totalCount"] == 7
    assert await api.run(seen[0], "commit { sha branch committedAt url }") == {
        "commit": {
            "sha": sha_of(6),
            "branch": "main",
            "committedAt": time_of(6),
            "url": f"{REPOSITORY}/commit/{sha_of(6)}",
        }
    }


async def test_several_measurements_of_a_commit_are_one_point(api):
    ids = await api.publish(*(at_commit(n, v + n) for n in range(30) for v in (100, 900, 130)))
    [found] = await series(api, "plot(commits: 2) { shas values runIds } level { commits value }")
    assert found["plot"] == {
        "shas": [sha_of(28), sha_of(29)],
        "values": [158, 159],
        "runIds": [ids[-4], ids[-1]],
    }
    assert found["level"] == {"commits": 30, "value": 157}


async def test_a_run_gains_branches_up_to_a_limit_and_a_corrected_time(api):
    first, second = await api.publish(at_commit(1, 100, "fix"), at_commit(2, 100))
    moved = at_commit(1, 100, "refs/heads/main")
    moved["runs"][0]["commit"]["committedAt"] = time_of(3)
    assert (await api.send(moved))["unchanged"] == 1
    found = await series(api, "branch runs { nodes { id } }")
    assert {each["branch"]: [run["id"] for run in each["runs"]["nodes"]] for each in found} == {
        "fix": [first],
        "main": [first, second],
    }
    refused = await api.send(at_commit(1, 100, *map(str, range(MOST_BRANCHES - 1))))
    assert "more than 20 branches" in refused["userErrors"][0]["message"]
    assert await unverified(api.service.store) == []


async def test_a_stored_run_whose_manifest_names_a_commit_can_join_a_series_later(api):
    bare = at_commit(1, 100)
    del bare["runs"][0]["commit"]
    [id] = await api.publish(bare)
    fields = "commit { sha branch } series { branch }"
    assert await api.run(id, fields) == {"commit": {"sha": sha_of(1), "branch": None}, "series": []}
    await api.publish(at_commit(1, 100))
    assert (await api.run(id, fields))["series"] == [{"branch": "main"}]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sha": sha_of(2)}, "projectRevision.commit"),
        ({"sha": "abc"}, "40 lowercase hex digits"),
        ({"branches": ["two words"]}, "is not a branch"),
        ({"committedAt": "2999-01-01"}, "in the future"),
        ({"author": "someone"}, "author"),
    ],
)
async def test_a_bad_commit_refuses_its_run(api, given, cause):
    made = at_commit(1, 100)
    made["runs"][0]["commit"] |= given
    assert cause in (await api.send(made))["userErrors"][0]["message"]


async def test_a_held_token_cannot_put_anothers_run_on_a_branch(api):
    await api.publish(at_commit(1, 100))
    stolen = {"runs": at_commit(1, 100, "theirs")["runs"]}
    refused = await api.send(stolen, token=await api.held("rival"))
    assert [code for code, _ in faults(refused)] == ["FORBIDDEN"]
    assert (await api.send(stolen, token=await api.held("kernel")))["unchanged"] == 1


async def test_a_claim_that_is_overruled_takes_its_series_with_it(api):
    await api.send(at_commit(1, 100, project="rival"), token=await api.held("rival"))
    assert len(await series(api, "id", project="rival")) == 1
    await api.publish(at_commit(1, 100))
    assert len(await series(api, "id")) == 1
    assert await api('{ project(slug: "rival") { series { totalCount } } }') is None
    assert await unverified(api.service.store) == []


@pytest.mark.parametrize(
    ("unit", "after", "times_worse"), [("ns", 125, 1.25), ("ns", 80, 0.8), ("tflops", 80, 1.25)]
)
async def test_a_change_names_its_commit_and_knows_which_way_is_worse(
    api, unit, after, times_worse
):
    await add(api, *row([100] * 10 + [after] * 5, unit=unit))
    [found] = await series(api, f"changes {{ nodes {{ {CHANGE} }} }}")
    assert found["changes"]["nodes"] == [
        {
            "timesWorse": pytest.approx(times_worse),
            "regression": times_worse > 1,
            "run": {"commit": {"sha": sha_of(10)}},
            "previous": {"commit": {"sha": sha_of(9)}},
        }
    ]
    counts = 'a: changes(regression: true) { totalCount } b: changes(branch: "x") { totalCount }'
    assert await api(f'{{ project(slug: "kernel") {{ {counts} }} }}') == {
        "a": {"totalCount": int(times_worse > 1)},
        "b": {"totalCount": 0},
    }


async def test_a_change_is_announced_once_at_its_fifth_commit(api, database):
    await add(api, *row([100] * 10), *row([100] * 10 + [130] * 5, name="other"))
    cursor = await api("{ eventCursor }")
    for count, made in enumerate(row([112] * 25, start=10), 1):
        await add(api, made)
        assert len(announced(database)) == 1 + (count >= 5)
    for after in (cursor, None):
        async with api.subscribe(HEARD, project="kernel", after=after) as heard:
            if after is None:
                await add(api, *row([150] * 5, start=35))
            change = (await heard())["data"]["changeDetected"]["change"]
        assert change["run"]["commit"]["sha"] == sha_of(10 if after else 35)


async def test_changes_follow_retractions_and_are_not_announced_again(api, database):
    ids = await add(api, *row([100] * 10 + [120] * 6))
    for act, id, expected in [
        (api.retract, ids[10], [sha_of(11)]),
        (api.retract, ids[15], []),
        (api.reinstate, ids[10], [sha_of(10)]),
    ]:
        assert await act(id) == []
        await detection.catch_up(api.service.store)
        assert await changed_at(api) == expected
    assert announced(database) == [sha_of(10)]
    assert await unverified(api.service.store) == []


async def test_a_regression_after_a_retracted_one_is_announced(api, database):
    ids = await add(api, *row([100] * 20 + [200] * 5))
    for id in ids[20:]:
        await api.retract(id)
    await add(api, *row([100] * 3, start=25))
    await add(api, *row([130] * 5, start=28))
    assert announced(database) == [sha_of(20), sha_of(28)]


async def test_measuring_skipped_commits_moves_a_change_without_a_second_alert(api, database):
    made = row([100] * 102 + [120] * 49)
    await add(api, *made[::10])
    await add(api, *made[101:110])
    assert (await changed_at(api), announced(database)) == ([sha_of(102)], [sha_of(110)])


@pytest.mark.parametrize("together", [False, True])
async def test_what_the_past_shows_is_not_announced_by_the_next_commit(api, database, together):
    past = row([100] * 10 + [130] * 8)
    for each in past:
        each["runs"][0]["commit"]["quiet"] = True
    await (api.publish(*past) if together else add(api, *past))
    await add(api, at_commit(18, 130))
    assert (await changed_at(api), announced(database)) == ([sha_of(10)], [])


async def test_old_changes_and_quiet_runs_are_found_but_not_announced(api, database):
    await add(api, *row([100] * 10 + [120] * 25))
    quiet = row([150] * 6, start=35)
    for each in quiet:
        each["runs"][0]["commit"]["quiet"] = True
    await add(api, *quiet)
    assert (await changed_at(api), announced(database)) == ([sha_of(10), sha_of(35)], [])


async def test_searches_that_race_store_and_announce_a_change_once(api, database):
    await api.publish(*row([100] * 10 + [120] * 5))
    await asyncio.gather(*(detection.catch_up(api.service.store) for _ in range(4)))
    assert await changed_at(api) == announced(database) == [sha_of(10)]


@pytest.mark.parametrize("seed", range(3))
async def test_searching_a_part_at_a_time_finds_what_one_search_would(api, seed):
    chance, level, values = random.Random(seed), 1000.0, []
    for _ in range(260):
        level *= chance.choice([0.85, 1.08, 1.2]) if chance.random() < 0.04 else 1
        values.append(round(level * chance.gauss(1, 0.015) * (2 if chance.random() < 0.03 else 1)))
    parts = [row(values[start : start + 13], start) for start in range(0, 260, 13)]
    for part in chance.sample(parts, len(parts)):
        await add(api, *part)
    kept = dict(enumerate(values))
    for number in chance.sample(range(260), 8):
        await api.retract(id_of(at_commit(number, kept.pop(number))))
        await detection.catch_up(api.service.store)
    expected = [sha_of(list(kept)[step.at]) for step in find_changes(list(kept.values()))]
    assert len(expected) > 3
    assert await changed_at(api) == expected


async def test_series_are_listed_by_their_newest_regression_and_filtered(api):
    step = {1: None, 2: 6, 3: 9, 4: None}
    for size, at in step.items():
        gpu = "NVIDIA H100" if size == 4 else "NVIDIA B200"
        await add(api, *row([100 + 50 * (n >= (at or 99)) for n in range(15)], size=size, gpu=gpu))

    async def sizes(arguments):
        found = await series(api, "group { workload { parameters { value } } }", arguments)
        return [int(each["group"]["workload"]["parameters"][0]["value"]) for each in found]

    assert await sizes("orderBy: NEWEST_REGRESSION, first: 2") == [3, 2]
    assert await sizes('gpu: "h100"') == [4]
    assert sorted(await sizes('operation: "rmsnorm", branch: "main"')) == [1, 2, 3, 4]
    assert await sizes('operation: "gemm"') == await sizes('branch: "next"') == []


async def test_a_series_knows_itself_under_other_conditions_and_is_a_node(api):
    await api.publish(
        at_commit(1, 100),
        at_commit(2, 100, harness="2.0"),
        at_commit(2, 100, harness="2.0", size=2),
        at_commit(2, 100, "fix", harness="2.0"),
        at_commit(2, 100, name="other", project="kernel", harness="2.0"),
    )
    [own] = (await api.run(id_of(at_commit(1, 100)), "series { id url noise }"))["series"]
    assert own == {"id": own["id"], "url": f"https://kg.example/series/{own['id']}", "noise": None}
    others = "elsewhere { nodes { runs { nodes { id } } } }"
    found = await api(f'{{ node(id: "{own["id"]}") {{ ... on Series {{ {others} }} }} }}')
    same = id_of(at_commit(2, 100, harness="2.0"))
    assert found["elsewhere"]["nodes"] == [{"runs": {"nodes": [{"id": same}]}}]


async def test_a_series_whose_runs_are_all_withdrawn_is_in_no_list(api):
    id, _ = await api.publish(at_commit(1, 100), entry(size=2))
    await api.retract(id)
    await detection.catch_up(api.service.store)
    assert await series(api, "id") == []


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("plot(commits: 101) { values }", "from 1 to 100"),
        ("wholePlot { values }", "KERNELGRAPH_MAX_COST"),
        ('level(base: "main") { value }', "7 to 40 hex digits"),
        ('level(base: "0000000") { value }', "no run of kernel was measured"),
    ],
)
async def test_bad_arguments_name_their_cause(api, field, cause):
    await api.publish(at_commit(1, 100))
    assert cause in await api.error(
        f'{{ project(slug: "kernel") {{ series {{ nodes {{ {field} }} }} }} }}'
    )


async def test_a_dry_run_begins_no_series(api, database):
    payload = await api.send(bundle(at_commit(1, 100)), "runs { series { branch } }", dry_run=True)
    assert payload["runs"] == [{"series": [{"branch": "main"}]}]
    assert database.series.count_documents({}) == 0


async def test_verify_finds_a_series_that_has_lost_count(api, database):
    await api.publish(at_commit(1, 100))
    database.series.update_one({}, {"$set": {"run_count": 2}})
    [fault] = await unverified(api.service.store)
    assert "run_count is 2" in fault


async def test_a_gpu_with_an_empty_name_has_a_series_too(api):
    await api.publish(at_commit(1, 100, gpu=""))
    assert await series(api, "branch") == [{"branch": "main"}]
