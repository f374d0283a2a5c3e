"""`resolve`, and what `import` and `check` say of one's own results."""

import json

import pytest
from pytest import approx

from bench.factories import bundle, id_of
from tests.support.kernels import gemm, listed, measured, rmsnorm, signed

BEST = measured(rmsnorm(), {"batch_size": 16}, 6000, "theirs", license="MIT")
SHAPE = {"batch_size": 16, "hidden_size": 4096}
ASK = ("resolve", "rmsnorm", "--gpu", "B200", "--dtype", "bf16")


@pytest.fixture
def stored(cli):
    near = measured(rmsnorm(), {"batch_size": 32}, 7000, "wider")
    fixed = measured(gemm("gemm-n128-k64", sizes={"n": 128, "k": 64}), {"m": 8}, 5000)
    assert cli("import", cli.file("stored.json", bundle(BEST, near, fixed))).exit_code == 0
    return cli


def imported(cli, *entries, gpu="B200"):
    return cli.imports(cli.file("own.json", list(entries)), "--gpu", gpu)


def test_resolve_prints_the_best_kernel_with_its_licence_and_the_near_ones(stored):
    done = stored(*ASK, "--axes", "batch_size=16, hidden_size=4096")
    exact, _, near = done.stdout.partition("Near, and only indicative")
    assert all(each in exact for each in ("6.00 µs", "0.6% of the memory limit", "theirs", "MIT"))
    assert all(each in near for each in ("wider", "unknown", "batch_size: 32, not 16"))
    assert done.exit_code == 0


@pytest.mark.parametrize("flags", [("--license", "permissive"), ("--source-available",)])
def test_resolve_filters_and_prints_json(stored, flags):
    found = json.loads(stored(*ASK, *flags, "--json").stdout)
    assert [each["run"]["id"] for each in found["exact"] + found["near"]] == [id_of(BEST)]


def test_resolve_fails_with_the_cause(stored):
    done = stored("resolve", "rmsnorm", "--gpu", "H100")
    assert (done.exit_code, "GPU: NVIDIA B200, not H100" in done.stdout) == (1, True)
    assert done.stderr.startswith("It has no result under the GPU name 'H100'.")
    done = stored("resolve", "rmsnorm", "--gpu", "X1")
    assert (done.exit_code, done.stderr) == (1, "No run is on a GPU named 'x1'.\n")
    done = stored(*ASK, "--axes", "batch_size=1024")
    assert (done.exit_code, "32× off" in done.stdout) == (0, True)
    done = stored(*ASK, "--axes", "batch_size=1k")
    assert done.exit_code == 2 and "is not a name and a whole number" in done.stderr


@pytest.mark.parametrize(
    "command", [("import",), ("import", "--dry-run"), ("check", "--against=leader")]
)
def test_a_lone_result_is_shown_the_best_elsewhere(stored, command):
    file = stored.file("own.json", [listed("RMS norm", 9, **SHAPE, dtype="bfloat16")])
    printed = stored(*command, file, "--gpu", "B200").stdout
    wanted = ("only indicative", "theirs", "6.00 µs", "1.500× behind", "name: unknown, example")
    assert all(each in printed for each in wanted), printed


def test_a_check_with_a_result_elsewhere_still_has_no_match(stored):
    file = stored.file("own.json", [listed("rmsnorm_h4096", 3, batch_size=16)])
    done = stored("check", file, "--gpu", "B200", "--against", "leader", "--json")
    [case] = json.loads(done.stdout)["cases"]
    assert (done.exit_code, case["verdict"]) == (1, "no match")
    assert (case["elsewhere"]["run"], case["elsewhere"]["timesBehind"]) == (id_of(BEST), 0.5)
    assert case["elsewhere"]["differences"][0] == {"path": "dtype", "values": [None, "bf16"]}


@pytest.mark.parametrize(
    "entry",
    [
        listed("rmsnorm", 9, batch_size=16),
        listed("rmsnorm", 9, **SHAPE, dtype="fp32"),
        listed("rmsnorm", 9, **SHAPE, heads=8),
        listed("rmsnorm", 9, **SHAPE, dtype="bf16", out_dtype="fp8"),
        listed("rmsnorm", 9, M=4096, N=16),
        listed("gemm", 9, m=8, n=128, k=64, beta=1),
        listed("rmsnorm", 9, **SHAPE, mode="backward"),
        listed("rmsnorm<float*>", 9, **SHAPE),
        listed("rmsnorm_h128", 9, **SHAPE),
        listed("gemm_n64_k128", 9, m=8),
    ],
)
def test_another_computation_is_not_held_against_it(stored, entry):
    assert imported(stored, entry)["ranks"][0]["elsewhere"] is None


@pytest.mark.parametrize(
    ("entry", "result"),
    [
        (listed("rmsnorm", 9, M=16, N=4096, dtype="bf16"), "6.00 µs"),
        (listed("rms_norm", 9, batch=16, hidden=4096), "6.00 µs"),
        (listed("gemm", 9, m=8, n=128, k=64, alpha=1, beta=0, A="f16:row", accum="f32"), "5.00 µs"),
    ],
)
def test_the_same_computation_is_found_in_a_scripts_own_words(stored, entry, result):
    assert imported(stored, entry)["ranks"][0]["elsewhere"]["result"] == result


@pytest.mark.parametrize(
    ("own", "theirs", "differences"),
    [
        ({"dtype": "mxfp4"}, {"dtype": "nvfp4"}, None),
        ({"name": "mx_fp4_gemm"}, {"name": "gemm_nvfp4"}, None),
        ({"dtype": "mxfp8"}, {"dtype": "fp8_e4m3"}, None),
        ({"dtype": "fp8"}, {"name": "mxfp8_gemm"}, None),
        ({"dtype": "bf16", "out": "mxfp4"}, {"dtype": "bf16", "out": "nvfp4"}, None),
        ({"dtype": "nvfp4"}, {"name": "gemm_nvfp4", "dtype": "fp4"}, []),
        ({"dtype": "fp4"}, {"name": "gemm_nvfp4"}, [("dtype", ["fp4", "nvfp4"])]),
        ({"dtype": "fp32"}, {"dtype": "tf32"}, [("dtype", ["fp32", "tf32"])]),
        (
            {"dtype": "bf16", "out": "fp4"},
            {"dtype": "bf16", "out": "nvfp4"},
            [("out_dtype", ["fp4", "nvfp4"])],
        ),
    ],
)
def test_kinds_of_one_type_are_kept_apart_or_named(cli, own, theirs, differences):
    shape = {"name": "gemm", "m": 8, "n": 128, "k": 64}
    imported(cli, listed(value=5, **shape | theirs))
    found = imported(cli, listed(value=9, **shape | own))["ranks"][0]["elsewhere"]
    apart = found and [(each["path"], each["values"]) for each in found["differences"]]
    assert (apart and [each for each in apart if each[0] in ("dtype", "out_dtype")]) == differences


def test_a_matmul_in_tflops_is_held_against_a_time(stored):
    entry = listed("matmul", 2 * 8 * 128 * 64 / 10e6, "TFLOPS", m=8, n=128, k=64, dtype="fp16")
    found = imported(stored, entry)["ranks"][0]["elsewhere"]
    assert (found["result"], found["timesBehind"]) == ("5.00 µs", approx(2))


def test_a_rate_is_turned_into_a_time_by_its_own_files_counts(cli):
    imported(cli, listed("scan", 5, size=8) | {"implementation": "theirs"})
    found = imported(cli, listed("scan", 100, "GB/s", bytes=1e6, size=8))["ranks"][0]["elsewhere"]
    assert found["timesBehind"] == approx(2)


@pytest.mark.parametrize(
    "command", [("import",), ("import", "--dry-run"), ("check", "--against=leader")]
)
def test_a_projects_second_result_is_still_shown_the_best_elsewhere(stored, command):
    def run(command, value, name):
        file = stored.file("own.json", [listed("rmsnorm", value, **SHAPE, dtype="bf16")])
        return stored(*command, file, "--gpu=B200", "--project=own", f"--implementation={name}")

    cheat = measured(rmsnorm(), {"batch_size": 16}, 1, "cheat")
    assert stored("import", stored.file("cheat.json", cheat)).exit_code == 0
    assert run(["import"], 12, "v1").exit_code == 0
    assert "1.500× behind" in run(command, 9, "v2").stdout


def test_an_ask_goes_by_the_type_of_the_operands(cli):
    imported(cli, listed("bmm", 9, m=8, a="fe4m3:row", c="bf16:row", accum="f32"))
    ask = ("resolve", "bmm", "--gpu=B200", "--json", "--dtype")
    found = {dtype: json.loads(cli(*ask, dtype).stdout) for dtype in ("fp8", "bf16", "fp32")}
    assert [len(each["exact"]) for each in found.values()] == [1, 0, 0]
    assert found["fp32"]["near"][0]["mismatches"] == [{"path": "dtype", "values": ["fp32", "fp8"]}]


def test_an_ask_may_call_a_norms_axes_as_it_likes_and_learns_those_of_a_gemm(stored):
    found = json.loads(stored(*ASK, "--axes=M=16,N=4096", "--json").stdout)
    assert ([each["run"]["id"] for each in found["exact"]], found["problems"]) == (
        [id_of(BEST)],
        ["The axes were read so: m → batch_size; n → hidden_size."],
    )
    assert (
        "The axes here are k, m, n." in stored("resolve", "gemm", "--gpu=B200", "--axes=x=8").stderr
    )


@pytest.mark.parametrize("word", ["license:MIT", "project:theirs"])
def test_an_ask_refuses_a_filter_that_its_answer_might_not_meet(stored, word):
    done = stored(*ASK, word)
    assert (done.exit_code, done.stdout, "An ask takes no" in done.stderr) == (1, "", True)


@pytest.mark.parametrize(
    ("entry", "fraction"),
    [
        (listed("scan", 10, bytes=40e6), 0.5),
        (listed("attention", 10, flops=9e9, bytes=1e6, dtype="bf16"), 0.4),
        (listed("attention", 10, flops=9e9), 0.1),
        (listed("matmul", 10, m=1000, n=1500, k=3000, dtype="fp16"), 0.4),
        (listed("matmul", 10, flops=1, m=1000, n=1500, k=3000, dtype="fp16"), 0.4),
        (listed("rmsnorm", 10, rows=1000, cols=5000, dtype="fp32"), 0.5),
        (listed("rmsnorm", 10, rows=1000, block=5000, dtype="fp32"), None),
        (listed("matmul", 10, m=1000, n=1500, k=3000), None),
        (listed("matmul", 10, m=1000, n=1500, k=3000, dtype="fp16", layout="NT"), 0.4),
        (listed("gemm_fp8", 10, m=1000, n=1500, k=3000, out_dtype="bf16"), 0.2),
        (listed("gemm_fp8", 10, m=1000, n=1500, k=3000, dtype="bf16"), None),
        (listed("gemm", 10, m=1000, n=1500, k=3000, accum="float32"), None),
        (listed("attention", 10, flops=9e9, accum_dtype="fp32"), 0.1),
        (listed("attention_fp8", 10, flops=9e9, dtype="bf16"), 0.2),
        (listed("rmsnorm", 10, rows=1000, cols=8000, dtype="fp32", out_dtype="fp8"), 0.5),
        (listed("rmsnorm_h5000", 10, batch_size=1000, dtype="fp32"), 0.5),
        (listed("rmsnorm_h5000", 10, batch_size=1000, hidden_size=5000, dtype="fp32"), 0.5),
        (listed("rmsnorm_h128", 10, batch_size=1000, hidden_size=5000, dtype="fp32"), None),
        (listed("gemm_n1500_k3000", 10, m=1000, dtype="fp16"), 0.4),
        (listed("gemm_n1500_k3000", 10, m=1000, n=8, dtype="fp16"), None),
        (listed("attention", 10, flops=9e9, dtype="bf16", index_dtype="int32"), 0.4),
        (listed("scan", 10, bytes=40e6, dtype="int32"), 0.5),
    ],
)
def test_a_plain_list_has_an_efficiency_where_its_work_is_plain(cli, entry, fraction):
    assert imported(cli, entry)["ranks"][0]["efficiency"] == (fraction and approx(fraction))


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        (listed("matmul", 10, m=8, n=8, k=8), "give it a parameter such as `dtype=bf16`"),
        (listed("matmul", 10, m=8, n=8, dtype="bf16"), "the axes m, n and k"),
        (listed("rmsnorm", 10, size=8, dtype="bf16"), "the axes batch_size and hidden_size"),
        (listed("rmsnorm", 10, m=8, n=8, dtype="bf16", mode="backward"), "'mode=backward'"),
        (listed("attention", 10, causal=True), "does not tell how much work it does, so give"),
        (listed("gemm_fp8", 10, m=8, n=8, k=8, dtype="bf16"), "It mixes bf16 and fp8"),
        (listed("matmul", 10, m=8, n=8, k=8, dtype="complex<float>"), "'complex<float>'"),
        (listed("attention", 10, flops=9e9, dtype="posit8"), "B200 for 'posit8' is not known"),
        (listed("attention", 10, flops=9e9, a="fp16", b="b1"), "B200 for 'b1' is not known"),
        (listed("gemm_int2", 10, flops=9e9), "B200 for 'int2' is not known"),
    ],
)
def test_a_plain_list_without_an_efficiency_is_told_why(cli, entry, why):
    [placed] = imported(cli, entry)["ranks"]
    answer = cli("query", f'{{ run(id: "{placed["id"]}") {{ whyNoEfficiency }} }}').stdout
    assert placed["efficiency"] is None
    assert why in json.loads(answer)["data"]["run"]["whyNoEfficiency"]


@pytest.mark.parametrize(
    "entry",
    [
        listed("fused_add_rmsnorm", 9, **SHAPE, dtype="bf16"),
        listed("fused_add_rms_norm", 9, M=16, N=4096, dtype="bf16"),
        listed("fused_add_rmsnorm_h4096", 9, batch_size=16, dtype="bf16"),
    ],
)
def test_a_fused_add_and_norm_has_the_efficiency_of_its_twin_with_a_signature(cli, entry):
    rows = "bf16 batch_size hidden_size"
    tensors = {"x": rows, "residual": rows, "weight": "bf16 hidden_size", "y": rows}
    of = signed("fused-add-rmsnorm-h4096", "rmsnorm", tensors, hidden_size=4096)
    [twin] = cli.imports(cli.file("twin.json", measured(of, {"batch_size": 16}, 9000)))["ranks"]
    [own] = imported(cli, entry)["ranks"]
    assert own["efficiency"] == twin["efficiency"] == approx(2 * 49 * 4096 / 8000 / 9000)
    assert own["elsewhere"]["run"] == twin["id"]


def test_counts_change_no_digest_and_a_bad_one_is_refused(cli):
    assert imported(cli, listed("scan", 10))["runs"]["created"] == 1
    assert imported(cli, listed("scan", 10, bytes=5))["runs"]["unchanged"] == 1
    [refusal] = imported(cli, listed("scan", 10, bytes=-5))["refusals"]
    assert "bytes" in refusal["cause"]


@pytest.mark.parametrize("command", [("import",), ("check", "--against=leader")])
def test_a_command_warns_of_a_result_that_beats_the_hardware(cli, command):
    file = cli.file("own.json", [listed("scan", 1, bytes=8e9)])
    assert "1,000.0 times as fast as its GPU allows" in cli(*command, file, "--gpu", "B200").stderr


NVBENCH = """\
Benchmark,Device,Device Name,N,Skipped,Samples,GPU Time (sec),Noise,GlobalMem BW (bytes/sec)
copy,0,NVIDIA B200,1,No,10,0.001,0.01,2000000000000
copy,0,NVIDIA B200,2,No,10,0.001,0.01,
"""
CUTLASS = """Provider,OperationKind,Operation,Disposition,m,A,B,C,op_class,Bytes,Flops,Runtime
CUTLASS,gemm,dense,passed,1,fe4m3:row,fe4m3:column,bf16:row,tensorop,1000,1125000000000,1
CUTLASS,gemm,sparse,passed,1,e4m3:row,e4m3:column,f32:row,sptensorop,1000,1125000000000,1
"""
VALUES = {"nv/cold/time/gpu/mean": "0.001", "nv/cold/bw/global/bytes_per_second": "2e12"}
SUMMARIES = [{"tag": tag, "data": [{"name": "value", "value": n}]} for tag, n in VALUES.items()]
REPORT = {
    "devices": [{"id": 0, "name": "NVIDIA B200"}],
    "benchmarks": [{"name": "copy", "states": [{"device": 0, "summaries": SUMMARIES}]}],
}


@pytest.mark.parametrize(
    ("content", "fractions"), [(NVBENCH, [0.25, None]), (CUTLASS, [0.25, None]), (REPORT, [0.25])]
)
def test_a_harnesss_own_counts_serve(cli, content, fractions):
    ranks = cli.imports(cli.file("results", content), "--gpu", "B200")["ranks"]
    assert [each["efficiency"] for each in ranks] == [each and approx(each) for each in fractions]
