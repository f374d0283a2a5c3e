"""Which result elsewhere a run is held against."""

import pytest
from pytest import approx

from tests.support.kernels import gemm, measured, rmsnorm, signed

CUBE = dict.fromkeys("mnk", 4096)  # A B200 needs 61 µs for it in fp16.


def product(value, name="kernel", harness="theirs", **more):
    return measured(gemm(), CUBE, value, name, harness=harness, **more)


async def elsewhere(api, id):
    found = (await api.run(id, "bestElsewhere { run { id } timesBehind }"))["bestElsewhere"]
    return found and (found["run"]["id"], found["timesBehind"])


async def test_a_run_that_beats_the_hardware_gives_way_to_the_next_possible_one(api):
    own, *_ = await api.publish(
        product(200_000, "own", "mine"), product(10, "cheat"), product(20, "cheat")
    )
    assert await elsewhere(api, own) is None
    [in_another_group] = await api.publish(product(100_000, harness="third"))
    assert await elsewhere(api, own) == (in_another_group, 2)
    [slower] = await api.publish(product(125_000, "slower"))
    assert await elsewhere(api, own) == (in_another_group, 2)
    [honest] = await api.publish(product(80_000, "cheat"))
    assert await elsewhere(api, own) == (honest, 2.5)
    assert await api.ranks([honest, slower]) == [3, 4]


async def test_it_stays_until_another_project_ranks_in_the_group(api):
    first, second, best = await api.publish(
        product(200_000, "v1", "mine", project="own"),
        product(150_000, "v2", "mine", project="own"),
        product(100_000),
    )
    assert [await elsewhere(api, id) for id in (first, second)] == [(best, 2), (best, 1.5)]
    await api.publish(product(300_000, "rival", "mine"))
    assert [await elsewhere(api, id) for id in (first, second)] == [None, None]


@pytest.mark.parametrize("own_runs", [1, 60])
async def test_another_projects_result_comes_before_a_better_one_of_its_own(api, own_runs):
    own, older, *_ = await api.publish(
        product(200_000, "own", "mine"), *(product(100_000 + n, "own") for n in range(own_runs))
    )
    assert await elsewhere(api, own) == (older, 2)
    [rival] = await api.publish(product(400_000, "rival"))
    assert await elsewhere(api, own) == (rival, 0.5)


async def test_an_unstored_run_has_no_rival_in_its_own_projects_group(api):
    query = """query($m: [JSON!]!, $project: String) {
      bestElsewhere(manifests: $m, project: $project) { run { id } } }"""
    _, best = await api.publish(product(200_000, "own", "mine"), product(100_000))
    again, new = (product(150_000, name, "mine")["runs"][0]["run"] for name in ("own", "new"))
    assert await api(query, m=[again]) == {"run": {"id": best}}
    assert await api(query, m=[new], project="own") == {"run": {"id": best}}
    assert await api(query, m=[new], project="another") is None


async def test_a_rate_and_a_time_are_compared_by_the_work(api):
    rate, time = await api.publish(product(500, "own", "mine", unit="tflops"), product(100_000))
    behind = 2 * 4096**3 / 500e3 / 100_000
    assert await elsewhere(api, rate) == (time, approx(behind))
    assert await elsewhere(api, time) == (rate, approx(1 / behind))


async def test_a_result_is_not_held_against_itself_in_another_unit(api):
    rate, _ = await api.publish(product(1374, unit="tflops"), product(100_000))
    assert await elsewhere(api, rate) is None


async def test_a_bandwidth_needs_the_work_but_not_the_peaks(api):
    rows, gpu = {"batch_size": 1000}, "Acme Z1"
    rate, time = await api.publish(
        measured(rmsnorm(), rows, 2000, "own", unit="gb_s", gpu=gpu),
        measured(rmsnorm(), rows, 4000, gpu=gpu),
    )
    assert await elsewhere(api, rate) == (time, approx(2 * 2001 * 4096 / 2000 / 4000))


@pytest.mark.parametrize(
    ("of", "shape"),
    [(signed("scan", "scan", {"x": "bf16 m k", "y": "bf16 n k"}), CUBE), (gemm(), [CUBE])],
)
async def test_a_rate_is_no_time_without_the_work_of_one_case(api, of, shape):
    rate, _ = await api.publish(
        measured(of, shape, 500, "own", unit="tflops"), measured(of, shape, 100_000)
    )
    assert await elsewhere(api, rate) is None


TENSORS = {"x": "bf16 m hidden", "y": "bf16 m hidden"}


@pytest.mark.parametrize(
    ("namesake", "is_same"),
    [
        (signed("moe", "another-family", TENSORS, hidden=64), True),
        (signed("moe", "moe", TENSORS, hidden=128), False),
        (signed("moe", "moe", TENSORS, hidden=64, experts=8), False),
        (
            signed("moe", "moe", {"x": "bf16 m hidden", "bias": "bf16 m"} | TENSORS, hidden=64),
            False,
        ),
        (signed("moe", "moe", TENSORS | {"y": "fp32 m hidden"}, hidden=64), False),
    ],
)
async def test_namesakes_are_one_only_where_sizes_and_signatures_agree(api, namesake, is_same):
    own, theirs = await api.publish(
        measured(signed("moe", "moe", TENSORS, hidden=64), {"m": 8}, 200, "own"),
        measured(namesake, {"m": 8}, 100),
    )
    assert await elsewhere(api, own) == ((theirs, 2) if is_same else None)
