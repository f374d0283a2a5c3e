"""A regression is open until it is accepted, or its series recovers."""

import pytest

from bench.factories import operation, sha_of
from kernelgraph.resolvers.history import detection
from tests.history.test_series import add, announced, row, series
from tests.history.test_whole_history import changes
from tests.support.api import faults
from tests.support.checking import BRANCH, check, past, results


async def accept(api, number, more=""):
    call = f'levelAccept(project: "kernel", commit: "{sha_of(number)}", reason: "Exact now" {more})'
    errors = await api.mutate(call)
    await detection.catch_up(api.service.store)
    return errors


async def test_an_accepted_commit_is_the_level_at_once_and_is_not_announced(api, database):
    await add(api, *row([100] * 12 + [125, 125]), *row([100] * 14, size=2))
    assert await accept(api, 13) == []
    assert sorted(each["level"]["value"] for each in await series(api, "level { value }")) == [
        100,
        125,
    ]
    [change] = await changes(api)
    assert (change["open"], change["run"]["commit"]["sha"]) == (False, sha_of(12))
    assert change["acceptance"] == {"by": "admin", "reason": "Exact now"}
    for made in row([125] * 8, start=14):
        await add(api, made)
    assert (await changes(api), announced(database)) == ([change], [])
    await add(api, *row([160] * 5, start=22))
    assert [each["open"] for each in await changes(api)] == [False, True]
    assert announced(database) == [sha_of(22)]


@pytest.mark.parametrize("more", [0, 1, 3])
async def test_a_second_regression_soon_after_an_accepted_one_is_open(api, database, more):
    await add(api, *row([100] * 10 + [120]))
    assert await accept(api, 10) == []
    for made in row([120] * more + [150] * 7, start=11):
        await add(api, made)
    [found] = await series(api, "changes { nodes { before after open } }")
    assert found["changes"]["nodes"] == [
        {"before": 120, "after": 150, "open": True},
        {"before": 100, "after": 120, "open": False},
    ]
    assert announced(database) == [sha_of(11 + more)]


@pytest.mark.parametrize("between", [[150], [150, 150], [150] * 3, [50]])
async def test_a_later_acceptance_sets_a_later_level(api, between):
    await add(api, *row([100] * 10 + between + [100]))
    assert await accept(api, 10) == await accept(api, 10 + len(between)) == []
    assert await series(api, "level { value }") == [{"level": {"value": 100}}]


async def test_an_accepted_value_within_the_noise_leaves_the_level_alone(api):
    await add(api, *row([100] * 10 + [97]))
    assert await accept(api, 10) == []
    assert await series(api, "level { value }") == [{"level": {"value": 100}}]


async def test_accepting_a_later_commit_closes_the_regressions_that_led_to_it(api):
    slowed = [100] * 8 + [120] * 100 + [150] * 8
    await add(api, *row(slowed), *row(slowed, of=operation("gelu")))
    assert len(await changes(api, "open: true")) == 4
    assert await accept(api, 115, 'cases: "RMS*"') == []
    closed = await series(api, "changes(open: true) { totalCount }", 'name: "rmsnorm b200"')
    assert closed == [{"changes": {"totalCount": 0}}]
    assert len(await changes(api, "open: true")) == 2
    assert faults(await accept(api, 115, 'cases: "none*"')) == [("NOT_FOUND", ["cases"])]
    assert faults(await accept(api, 999)) == [("NOT_FOUND", ["commit"])]


def test_after_an_acceptance_the_gate_goes_by_the_new_level(cli):
    past(cli, a=[100] * 12 + [60])
    assert check(cli, results(cli, a=100), *BRANCH)["passed"]
    done = cli("accept", "--project=acme", f"--commit={sha_of(12)[:7]}", "--reason=Fused")
    assert "level of 1 series" in done.stdout
    [case] = check(cli, results(cli, a=100), *BRANCH)["cases"]
    assert (case["verdict"], case["baseline"]) == ("regression", "60.0 µs")


async def test_a_regression_recovers_by_a_step_or_by_less(api):
    await add(api, *row([100] * 8 + [120] * 8 + [150] * 8))
    assert [each["open"] for each in await changes(api)] == [True, True]
    await add(api, *row([121] * 100, start=24))
    assert [each["recovered"] for each in await changes(api, "regression: true")] == [False, True]
    await add(api, *row([1000] * 8 + [1050] * 30 + [1015] * 12, size=2))
    worst = await changes(api, "regression: true, orderBy: WORST")
    assert [each["recovered"] for each in worst] == [True, False, True]


async def test_the_worst_regression_is_that_of_which_most_is_left(api):
    await add(api, *row([100] * 8 + [400] * 8 + [120] * 8), *row([100] * 8 + [150] * 8, size=2))
    fields = (
        "changes(open: true, orderBy: WORST) { nodes { timesWorse stillTimesWorse reducedTo } }"
    )
    assert (await api(f'{{ project(slug: "kernel") {{ {fields} }} }}'))["changes"]["nodes"] == [
        {
            "timesWorse": pytest.approx(1.5),
            "stillTimesWorse": pytest.approx(1.5),
            "reducedTo": None,
        },
        {"timesWorse": pytest.approx(4), "stillTimesWorse": 1.2, "reducedTo": 120},
    ]


async def test_an_acceptance_closes_a_regression_at_once_and_counts_once(api, database):
    await add(api, *row([100] * 8 + [150] * 8))
    for _ in range(2):
        assert (
            await api.mutate('levelAccept(project: "kernel", commit: "main", reason: "Yes")') == []
        )
    assert (await changes(api, "open: true"), database.acceptances.count_documents({})) == ([], 1)


async def test_a_drift_is_one_change_and_is_announced_once(api, database):
    drift = [1000] * 15 + [round(1000 * 1.01**n) for n in range(1, 131)]
    for start in range(0, 160, 3):
        await add(api, *row([*drift, *drift[-1:] * 17][start : start + 3], start))
    [change] = await changes(api)
    assert (change["gradual"], change["run"]["commit"]["sha"]) == (True, sha_of(144))
    assert announced(database) == [""]
    assert await accept(api, 161) == [] and await changes(api, "open: true") == []
