"""How near a run is to its GPU's limit."""

import pytest
from pytest import approx

from bench.factories import digest, id_of
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.hardware.peaks import PEAKS
from tests.support.kernels import gemm, measured, rmsnorm, signed

FIELDS = "efficiency { bytes flops bound limitNanoseconds fraction basis } warnings { code }"
CUBE = dict.fromkeys("mnk", 4096)
CUBE_NS = 2 * 4096**3 / 2250e3  # on a B200, in fp16


async def efficiency(api, made):
    [id] = await api.publish(made)
    run = await api.run(id, FIELDS)
    return run["efficiency"], "FASTER_THAN_HARDWARE" in str(run["warnings"])


async def why_none(api, made):
    return (await api.run(id_of(made), "whyNoEfficiency"))["whyNoEfficiency"]


async def test_a_large_gemm_is_bound_by_compute(api):
    found, is_flagged = await efficiency(api, measured(gemm(), CUBE, 100_000))
    assert (found["bound"], found["flops"], found["bytes"]) == ("COMPUTE", 2 * 4096**3, 6 * 4096**2)
    assert (found["limitNanoseconds"], found["fraction"]) == approx((CUBE_NS, CUBE_NS / 100_000))
    assert "8,000 GB/s and 2,250 dense TFLOPS in fp16" in found["basis"]
    assert not is_flagged


async def test_a_norm_is_bound_by_memory(api):
    found, _ = await efficiency(api, measured(rmsnorm(), {"batch_size": 1000}, 4098))
    moved = 2 * (2 * 1000 * 4096 + 4096)
    assert (found["bound"], found["bytes"], found["flops"]) == ("MEMORY", moved, None)
    assert found["fraction"] == approx(moved / 8000 / 4098)


async def test_a_gemm_ten_times_past_the_peak_is_flagged_and_keeps_its_rank(api):
    cheat, honest = measured(gemm(), CUBE, round(CUBE_NS / 10)), measured(gemm(), CUBE, 90_000, "b")
    found, is_flagged = await efficiency(api, cheat)
    assert (found["fraction"], is_flagged) == (approx(10, rel=1e-3), True)
    assert (await efficiency(api, honest))[1] is False
    assert await api.ranks([id_of(cheat), id_of(honest)]) == [1, 2]


@pytest.mark.parametrize(
    ("rows", "times_the_limit", "is_flagged"),
    [(2000, 3, False), (2000, 20, True), (200_000, 1.1, False), (200_000, 3, True)],
)
async def test_a_warm_cache_explains_only_what_fits_in_it(api, rows, times_the_limit, is_flagged):
    time = round(4 * rows * 4096 / 8000 / times_the_limit)
    found, flagged = await efficiency(api, measured(rmsnorm(), {"batch_size": rows}, time))
    assert (found["fraction"], flagged) == (approx(times_the_limit, rel=0.01), is_flagged)


@pytest.mark.parametrize(("average", "factor"), [("mean", 2.5), ("geomean", 2)])
async def test_a_suite_has_the_average_of_its_cases_limits(api, average, factor):
    made = measured(gemm(), [CUBE, CUBE | {"m": 4 * 4096}], 10**6, average=average)
    found, _ = await efficiency(api, made)
    assert found["limitNanoseconds"] == approx(factor * CUBE_NS)


async def test_packed_numbers_count_by_their_bits_and_have_their_own_peak(api):
    tensors = {"a_fp4": "int8 m k_half", "b_fp4": "int8 n k_half", "c": "bf16 m n"}
    packed = signed("gemm", "gemm", tensors, k=4096, k_half="k // 2")
    for made in (
        measured(packed, {"m": 4096, "n": 4096}, 10**5),
        measured(gemm(dtype="nvfp4"), CUBE, 10**5),
    ):
        found, _ = await efficiency(api, made)
        assert (found["bytes"], found["limitNanoseconds"]) == (3 * 4096**2, approx(CUBE_NS / 4))


async def test_a_signatures_float_is_the_type_that_the_workload_gives_it(api):
    made = measured(rmsnorm(dtype="float"), {"batch_size": 200_000}, 500_000)
    [workload] = made["workloads"]
    workload["spec"]["tensors"] = {"x": {"shape": [200_000, 4096], "dtype": "bf16"}}
    made["runs"][0]["run"]["spec"]["workloadDigest"] = digest(workload)
    found, is_flagged = await efficiency(api, made)
    assert (found["bytes"], is_flagged) == (2 * 400_001 * 4096, False)


async def test_a_rate_has_an_efficiency_too(api):
    found, _ = await efficiency(api, measured(gemm(), CUBE, 1125, unit="tflops"))
    assert found["fraction"] == approx(0.5)


PAGED = signed("decode", "attention", {"cache": "bf16 m k", "out": "bf16 n k"})
GATHER = signed("add", "elementwise", {"x": "bf16 m k", "rows": "int32 n", "y": "bf16 n k"})


@pytest.mark.parametrize(
    ("made", "why"),
    [
        (measured(PAGED, CUBE, 10), "only for dense matrix products"),
        (measured(GATHER, CUBE, 10), "a tensor of 'int32'"),
        (measured(gemm("sparse-gemm"), CUBE, 10), "It is sparse"),
        (measured(gemm(masked_m="int32 m"), CUBE, 10), "a tensor of 'int32'"),
        (measured(gemm(b_shuffled="fp16 n k"), CUBE, 10), "which of its tensors are multiplied"),
        (measured(gemm(), {"m": 1}, 10), "the axis k, which the operation needs, has no value"),
        (measured(gemm(), CUBE | {"m": 0}, 10), "are empty"),
        (measured(gemm(), CUBE | {"m": -1, "n": -1}, 10), "negative"),
        (measured(gemm(), CUBE | {"batch": 8}, 10), "no axis 'batch'"),
        (measured(gemm(), [CUBE], 10, average="unspecified"), "how it averages"),
        (measured(gemm(), [CUBE], 10, average="mean", check="sol_execbench_eval"), "averages"),
        (measured(gemm(), CUBE, 10, gpu="Acme Z1"), "The peaks of its GPU, 'Acme Z1'"),
        (measured(gemm(), CUBE, 10, gpu="AMD Radeon Graphics"), "give one with `--gpu`"),
        (measured(gemm(dtype="nvfp4"), CUBE, 10, gpu="NVIDIA A100"), "NVIDIA A100 for fp4"),
        (measured(gemm(), CUBE, 10, unit="tokens_s"), "10.0 tokens/s, does not give the time"),
        (measured(gemm(), CUBE, None), "no plausible result"),
    ],
)
async def test_uncertain_work_has_no_efficiency_says_why_and_accuses_nobody(api, made, why):
    assert await efficiency(api, made) == (None, False)
    assert why in await why_none(api, made)


async def test_nothing_says_how_many_of_several_gpus_a_run_used(api):
    made = measured(gemm(), CUBE, 10)
    page = made["runs"][0]
    page["environment"]["spec"]["hardware"]["count"] = 8
    page["run"]["spec"]["environmentDigest"] = digest(page["environment"])
    assert await efficiency(api, made) == (None, False)
    assert "has 8 GPUs" in await why_none(api, made)


async def test_a_gpu_gives_its_peaks_where_they_are_known(api):
    await api.publish(*(measured(gemm(), CUBE, 10, gpu=gpu) for gpu in ("Tesla T4", "Acme Z1")))
    fields = "product peaks { bytesPerSecond cacheBytes rates { dtype flopsPerSecond } source }"
    found = {each["product"]: each["peaks"] for each in await api(f"{{ gpus {{ {fields} }} }}")}
    rates = {"fp32": 8.1e12, "fp16": 65e12, "int8": 130e12, "int4": 260e12}
    assert found == {
        "Acme Z1": None,
        "Tesla T4": {
            "bytesPerSecond": 320e9,
            "cacheBytes": 4 * 2**20,
            "rates": [{"dtype": dtype, "flopsPerSecond": n} for dtype, n in rates.items()],
            "source": "Turing white paper",
        },
    }


async def test_a_run_gains_an_efficiency_when_its_workload_arrives(api):
    made = measured(gemm(), CUBE, 100_000)
    assert (await api.send({"runs": made["runs"]}))["created"] == 1
    assert (await api.run(id_of(made), FIELDS))["efficiency"] is None
    assert "is not stored" in await why_none(api, made)
    assert (await efficiency(api, made))[0]["bound"] == "COMPUTE"
    assert await why_none(api, made) is None


def test_peaks_are_those_of_listed_gpus():
    assert PEAKS.keys() <= {gpu.product for gpu in gpus.GPUS}


@pytest.mark.parametrize("name", ["NVIDIA H100", "NVIDIA A100", "NVIDIA A100 PCIe", "Tesla V100"])
def test_a_name_that_covers_several_parts_has_the_fastest(name):
    parts = [peaks for product, peaks in PEAKS.items() if gpus.matches(name, product)]
    assert len(parts) > 2
    assert PEAKS[name].gb_s == max(part.gb_s for part in parts)
    assert PEAKS[name].tflops["fp16"] == max(part.tflops["fp16"] for part in parts)
