"""Asking for the best kernel, and the best result elsewhere for a run that is alone."""

import pytest
from pytest import approx

from bench.factories import id_of
from kernelgraph.catalog.finding.answers import INDICATIVE
from tests.support.kernels import gemm, measured, rmsnorm, signed

RESOLVE = """query($asks: [Ask!]!) { resolve(asks: $asks) {
  exact { run { id } } near { run { id } mismatches { path values } } problems } }"""
ELSEWHERE = "rank bestElsewhere { run { id } timesBehind differences { path values } }"
ROWS = {"batch_size": 16}


async def resolve(api, operation="rmsnorm", gpu="B200", dtype=None, by=None, **axes):
    given = [{"name": name, "value": value} for name, value in axes.items()]
    ask = {"operation": operation, "gpu": gpu, "dtype": dtype, "axes": given, "by": by}
    [found] = await api(RESOLVE, asks=[ask])
    near = [(each["run"]["id"], each["mismatches"]) for each in found["near"]]
    return [each["run"]["id"] for each in found["exact"]], near, found["problems"]


async def test_it_looks_across_harnesses_and_namesakes_and_puts_the_best_value_first(api):
    slow, _, fast, middle, *_ = await api.publish(
        measured(rmsnorm(), ROWS, 9000),
        measured(rmsnorm(), ROWS, 9500, "runner-up"),
        measured(rmsnorm(), ROWS, 7000, harness="2.0"),
        measured(rmsnorm(name="025-rmsnorm-h4096"), ROWS, 8000),
        measured(rmsnorm(name="fused-add-rmsnorm-h4096"), ROWS, 10),
        measured(rmsnorm(name="rmsnorm-fp16", dtype="fp16"), ROWS, 10),
        measured(rmsnorm(), ROWS, 10, gpu="NVIDIA GB200"),
    )
    for name in ("rmsnorm", "RMS norm", "rmsnorm-h4096", "025-rmsnorm-h4096"):
        found = await resolve(api, name, dtype="torch.bfloat16", hidden_size=4096, BATCH_SIZE=16)
        assert (found[0], found[2]) == ([fast, middle, slow], [INDICATIVE]), name
        assert [misses[0]["values"] for _, misses in found[1]] in ([["bf16", "fp16"]], []), name


async def test_suites_that_hold_the_shape_come_before_the_closest_shapes(api):
    of, shape = gemm(), {"m": 8, "n": 64, "k": 64}
    far, close, crossed, holding = await api.publish(
        measured(of, shape | {"m": 4096}, 100),
        measured(of, shape | {"m": 9}, 200),
        measured(of, [shape | {"m": 9000}, shape | {"n": 9000}], 300),
        measured(of, [shape | {"m": 1}, shape], 400),
    )
    exact, near, problems = await resolve(api, "matmul", **shape)
    assert (exact, ["the score of a whole suite" in each for each in problems]) == ([], [True])
    assert [id for id, _ in near] == [holding, close, crossed, far]
    assert [each["path"] for each in near[0][1]] == ["workload"]
    assert near[1][1] == [{"path": "axes.m", "values": [8, 9]}]
    assert near[2][1][1] == {"path": "axes.n", "values": [64, 9000]}


async def test_a_filter_gives_the_best_run_that_it_admits(api):
    closed, gpl, mit, _ = await api.publish(
        measured(rmsnorm(), ROWS, 1000, "closed"),
        measured(rmsnorm(), ROWS, 2000, "gpl", license="GPL-3.0-only"),
        measured(rmsnorm(), ROWS, 3000, "mit", license="MIT"),
        measured(rmsnorm(), ROWS, 4000, "slower", license="MIT"),
    )
    for by, best in (
        ({}, closed),
        ({"sourceAvailable": True}, gpl),
        ({"license": "permissive"}, mit),
    ):
        assert (await resolve(api, by=by, **ROWS))[0] == [best]
    assert await api.retract(closed) == []
    assert (await resolve(api, **ROWS))[0] == [gpl]
    nothing = await resolve(api, by={"minimumEvidence": "VERIFIED"})
    assert nothing == ([], [], ["No run of it meets all that is asked for."])


async def test_the_type_is_the_one_that_it_computes_in(api):
    await api.publish(measured(gemm(dtype="fp8_e4m3"), dict.fromkeys("mnk", 8), 100))
    assert len((await resolve(api, "gemm", dtype="fp8"))[0]) == 1
    exact, [(_, misses)], _ = await resolve(api, "gemm", dtype="fp16")
    assert (exact, misses) == ([], [{"path": "dtype", "values": ["fp16", "fp8"]}])


@pytest.mark.parametrize(
    ("ask", "problem"),
    [
        ({"operation": "zebra rmsnorm"}, "No operation has the word 'zebra'"),
        ({"operation": " "}, "The ask names no operation."),
        ({"gpu": "B20"}, "No run is on a GPU named 'b20'."),
        ({"gpu": ""}, "has no value"),
        ({"gpu": "L4"}, "the nearest GPU that has one, the NVIDIA B200."),
        ({"dtype": "bf61"}, "Did you mean dtype:bf16?"),
        ({"batch_si": 16}, "Did you mean batch_size?"),
        ({"batch_size": 16, "Batch_Size": 8}, "The axis batch_size is given two values."),
    ],
)
async def test_an_ask_that_is_not_understood_has_no_exact_answer_and_says_why(api, ask, problem):
    other = measured(gemm(), dict.fromkeys("mnk", 8), 100, gpu="NVIDIA L4")
    await api.publish(measured(rmsnorm(), ROWS, 1000), other)
    exact, _, problems = await resolve(api, **ask)
    assert exact == [] and problem in " ".join(problems)


async def test_it_says_what_is_left_open(api):
    both = [rmsnorm(size) for size in (128, 256)]
    await api.publish(*(measured(of, {"batch_size": n}, n) for of in both for n in range(1, 13)))
    exact, _, problems = await resolve(api)
    assert len(exact) == 20
    assert problems == [
        "Only some of 24 groups are shown. Give more axes.",
        "These differ in batch_size, hidden_size, which the ask leaves open.",
        INDICATIVE,
    ]


async def test_fifty_asks_are_answered_in_order_and_each_has_a_cost(api):
    ids = await api.publish(*(measured(rmsnorm(), {"batch_size": n}, 900) for n in range(50)))
    ask = {"operation": "rmsnorm", "gpu": "b200"}
    asks = [ask | {"axes": [{"name": "batch_size", "value": n}]} for n in range(50)]
    assert [each["exact"][0]["run"]["id"] for each in await api(RESOLVE, asks=asks)] == ids
    assert await api.error(RESOLVE, asks=[ask] * 51) == "asks: give at most 50, not 51"
    fields = " ".join(f"r{n}: resolve(asks: $asks) {{ problems }}" for n in range(6))
    repeated = f"query($asks: [Ask!]!) {{ {fields} }}"
    assert "errors" not in await api.answer(repeated, asks=ask)
    assert "KERNELGRAPH_MAX_COST" in await api.error(repeated, asks=asks)


async def test_a_held_token_cannot_hide_an_operation_behind_a_better_name(api):
    [trusted] = await api.publish(measured(rmsnorm(name="fused-add-rmsnorm"), ROWS, 1000))
    own = measured(rmsnorm(name="add-rmsnorm"), ROWS, 2000, project="team")
    assert (await api.send(own, token=await api.held("team")))["created"] == 1
    assert (await resolve(api, "add rmsnorm"))[0] == [trusted, id_of(own)]
    plain = measured(rmsnorm(name="rmsnorm"), ROWS, 2000, "plain", project="team", gpu="NVIDIA L4")
    assert (await api.send(plain, token=await api.held("team", name="second")))["created"] == 1
    assert (await api('{ search(query: "rmsnorm b200") { groups { totalCount } } }')) == {
        "groups": {"totalCount": 2}
    }


async def test_search_finds_groups_by_licence(api):
    query = "query($q: String!) { search(query: $q) { problems groups { totalCount } } }"

    async def found(license):
        answer = await api(query, q=f"rmsnorm license:{license}")
        return answer["groups"]["totalCount"], answer["problems"]

    licenses = (None, "MIT", "Apache-2.0 OR GPL-2.0-only", "GPL-2.0-only")
    ids = await api.publish(
        *(measured(rmsnorm(), {"batch_size": n}, 9, license=it) for n, it in enumerate(licenses))
    )
    assert [await found(each) for each in ("mit", "permissive", "GPL-2.0-only")] == [
        (1, []),
        (2, []),
        (2, []),
    ]
    assert "Did you mean license:permissive?" in (await found("permisive"))[1][0]
    assert await api.retract(ids[1]) == []
    assert await found("MIT") == (0, ["No ranked run has a licence that allows 'MIT'."])


async def test_a_lone_run_has_the_best_result_elsewhere_until_it_has_company(api):
    own, best, *_ = await api.publish(
        measured(rmsnorm(), ROWS, 9000, harness="mine"),
        measured(rmsnorm(), ROWS | {"seed": 7}, 6000, harness="theirs"),
        measured(rmsnorm(), ROWS, 8000, harness="slower"),
        measured(rmsnorm(), ROWS, 10, gpu="NVIDIA H100"),
        measured(rmsnorm(), {"batch_size": 17}, 10),
        measured(rmsnorm(), [ROWS], 10),
        measured(rmsnorm(128), ROWS, 10),
        measured(rmsnorm(dtype="fp16"), ROWS, 10),
        measured(rmsnorm(name="fused-add-rmsnorm-h4096"), ROWS, 10),
        measured(rmsnorm(), ROWS, 10, unit="gb_s"),
    )
    run = await api.run(own, ELSEWHERE)
    found = run["bestElsewhere"]
    assert (run["rank"], found["run"]["id"], found["timesBehind"]) == (1, best, approx(1.5))
    assert {"path": "protocol.harness.version", "values": ["mine", "theirs"]} in found[
        "differences"
    ]
    await api.publish(measured(rmsnorm(), ROWS, 9500, "rival", harness="mine"))
    assert (await api.run(own, ELSEWHERE))["bestElsewhere"] is None


async def test_two_signatures_with_different_names_are_different_operations(api):
    tensors = {"a": "fp8 m k", "b": "fp4 n k", "c": "bf16 m n"}
    both = [signed(name, "gemm", tensors) for name in ("gemm-fp8-fp4", "gemm-fp4-fp8")]
    own, _ = await api.publish(*(measured(of, dict.fromkeys("mnk", 8), 100) for of in both))
    assert (await api.run(own, ELSEWHERE))["bestElsewhere"] is None


async def test_an_unstored_run_needs_its_manifests(api):
    query = "query($m: [JSON!]!) { bestElsewhere(manifests: $m) { run { id } } }"
    [best] = await api.publish(measured(rmsnorm(), ROWS, 6000))
    page = measured(rmsnorm(), ROWS, 9000, harness="mine")["runs"][0]
    assert await api(query, m=[page["run"], page["protocol"]]) == {"run": {"id": best}}
    assert "must be given, or be stored" in await api.error(query, m=[page["run"]])
    assert "give one BenchmarkRun, not 0" in await api.error(query, m=[])
    assert "give at most 5" in await api.error(query, m=[page["run"]] * 6)
    assert "kind: expected BenchmarkRun or" in await api.error(query, m=[{}])
