"""A table is read only when its meaning is clear."""

import shlex

import pytest

from tests.sources.support.tables import FLAGS, MS, results
from tests.support.api import counts

METRICS = """\
Operation,m,n,k,Runtime,GB/s,GFLOPs
kernel_a,512,512,512,0.025,62.9,10737.4
kernel_b,512,512,512,0.020,78.6,13421.8
"""


def suggested(refusal):
    """The arguments that a refusal lists, with its blanks filled in."""
    flags = [shlex.split(line.rpartition(": ")[0]) for line in refusal.splitlines()[1:]]
    return [(flag, {"UNIT": "ms", "NAME": "mine"}.get(text, text)) for flag, text in flags]


def standings(summary):
    return [(each["implementation"], each["value"], each["rank"]) for each in summary["ranks"]]


def test_a_speedup_is_passed_over_and_named(cli):
    path = cli.file("t.csv", "N,plain_ms,fused_ms,speedup\n1024,8.4,4.2,2.0\n2048,17.5,7.0,2.5\n")
    summary = cli.imports(path, *FLAGS, "--unit=ms", "--axes=N")
    assert standings(summary) == [
        ("plain_ms", "8.40 ms", 2),
        ("fused_ms", "4.20 ms", 1),
        ("plain_ms", "17.5 ms", 2),
        ("fused_ms", "7.00 ms", 1),
    ]
    assert "passed over" in summary["warnings"][0] and ": speedup." in summary["warnings"][0]
    assert cli.imports(path, *FLAGS, "--unit=ms", "--axes=N")["runs"] == counts(unchanged=4)


@pytest.mark.parametrize("earlier", [[], ["--unit=ms", "--axes=Operation,m,n,k"]])
def test_the_refusal_of_a_table_of_metrics_leads_to_a_long_table(cli, earlier):
    arguments = [cli.file("t.csv", METRICS), *FLAGS, *earlier]
    refused = cli.imports(*arguments)
    assert refused["runs"] == counts()
    arguments += map("=".join, suggested(refused["refusals"][0]["cause"]))
    summary = cli.imports(*arguments)
    assert standings(summary) == [("kernel_a", "25.0 µs", 2), ("kernel_b", "20.0 µs", 1)]
    assert "passed over: GB/s, GFLOPs." in summary["warnings"][0]
    assert cli.imports(*arguments)["runs"] == counts(unchanged=2)


@pytest.mark.parametrize(
    "heading",
    [
        *("speedup", "Speed-up (x)", "fused vs plain", "ratio", "plain/fused", "% of peak"),
        *("max_abs_err", "MaxError", "max diff", "rel_diff", "RMSE", "efficiency", "correct"),
        *(
            "fused_std",
            "fused (std)",
            "stddev",
            "fused-min",
            "fused p99",
            "fused_mem",
            "iterations",
        ),
        *("fused_tflops", "fused GB/s", "fused_throughput", "peak memory (MB)", "index"),
        *("GPUSpeedup", "Speedup1", "cuBLASRatio", "L2Error", "relerr", "rel_l2", "sqnr", "SOL"),
        *("GPUTFLOPS", "tflops_fused", "tokens_s", "img_s", "fused_q20", "fused tokens/s/gpu"),
    ],
)
def test_a_ratio_an_error_or_another_metric_is_never_a_kernel(table, heading):
    found = table(f"N,plain,fused,{heading}\n8,3.5,2.5,1.4\n", axes="N", unit="ms")
    assert results(found) == [("plain", {"n": "8"}, 3.5 * MS), ("fused", {"n": "8"}, 2.5 * MS)]
    assert f": {heading}." in found.notes[0]


@pytest.mark.parametrize(
    "name",
    [
        *("Mem Efficient", "std::sort", "delta_rule", "Triton (fp8)", "Torch (custom ops)", "warp"),
        *("w/o bias", "kernel_b", "model_s", "tile 64 KB", "max-autotune", "CUDA C++", "block"),
        *("FasterTransformer", "relative_attention", "reduce-overhead", "CUDA C low latency"),
        *("shared_mem", "mem_eff", "torch.max", "ms_deform_attn", "ns_triton"),
    ],
)
def test_a_kernel_whose_name_resembles_a_metric_is_still_read(table, name):
    found = table(f"N,CUDA C,{name}\n8,3.5,2.5\n", axes="N", unit="ms")
    assert results(found)[1] == (name, {"n": "8"}, 2.5 * MS)


@pytest.mark.parametrize(
    ("text", "hints", "doubt", "first"),
    [
        ("M,K,a,b\n1,2,1.5,2.5", {"axes": "M"}, "'K'", ("a", {"m": "1", "k": "2"}, 1.5)),
        ("M,K,a,b\n1,2,15,25", {}, "does not say", ("a", {"m": "1", "k": "2"}, 15)),
        (
            "N,dtype,a,b\n1,fp8,1.5,2",
            {"axes": "N"},
            "'dtype'",
            ("a", {"n": "1", "dtype": "fp8"}, 1.5),
        ),
        (
            "sparsity,N,a\n.5,1,2.5",
            {"axes": "N"},
            "'sparsity'",
            ("a", {"n": "1", "sparsity": "0.5"}, 2.5),
        ),
        ("N,Time (ms)\n1,2.5", {}, "whose result", ("mine", {"n": "1"}, 2.5)),
        (
            "N,GB/s,Time (us)\n1,9.5,2500",
            {"implementation": "x"},
            "a run in each row",
            ("x", {"n": "1"}, 2.5),
        ),
        ("kernel,ms\ntiled,2.5", {}, "whose result", ("tiled", {}, 2.5)),
        ("id,N,backend,latency_us\n1,8,fa3,2500", {}, "'latency_us'", ("fa3", {"n": "8"}, 2.5)),
        ("name,size,value,unit\na,1,2500,us", {}, "'value'", ("a", {"size": "1"}, 2.5)),
        ("N,a_ms,a_tflops\n1,2.5,9.5", {"axes": "N"}, "'a_tflops'", ("a_ms", {"n": "1"}, 2.5)),
        ("N,a_mean,a_median\n1,2.5,2.4", {"axes": "N"}, "'a_median'", ("a_mean", {"n": "1"}, 2.5)),
        ("N,a,b,out_diff\n1,2.5,3.5,.1", {"axes": "N"}, "'out_diff'", ("a", {"n": "1"}, 2.5)),
        ('N,"a, b",c,GB/s\n1,2.5,3.5,9.5', {"axes": "N"}, "'GB/s'", ("a, b", {"n": "1"}, 2.5)),
        ("N,cuBLAS,Triton (ms)\n1,2.5,3.5", {}, "does not say", ("cuBLAS", {"n": "1"}, 2.5)),
        ("N,a_ms,checksum\n1,2.5,7.5", {"axes": "N"}, "'checksum'", ("a_ms", {"n": "1"}, 2.5)),
        (",torch,triton\n0,2.5,3.5", {}, "does not say", ("torch", {}, 2.5)),
        ("Size (MB),a (ms)\n1.5,2.5", {}, "does not say", ("a", {"size": "1.5"}, 2.5)),
        ("N,kernel,ms\n1,a,2.5", {"value": "ms"}, "does not say", ("a", {"n": "1"}, 2.5)),
        (
            "N,a,b,Faktor\n1,3,2,1.5\n2,9,4,2.25",
            {"axes": "N"},
            "ratio of two",
            ("a", {"n": "1"}, 3),
        ),
        ("N,a,b,Anteil\n1,3,4,75\n2,2,4,50", {"axes": "N"}, "ratio of two", ("a", {"n": "1"}, 3)),
        (
            "N,splits,a,b\n1,2,1.5,2.5\n1,4,3.5,4.5",
            {"axes": "N"},
            "'splits'",
            ("a", {"n": "1", "splits": "2"}, 1.5),
        ),
        ("N,x,a (ms),b (ms)\n1,.5,2,3", {}, "does not say", ("a", {"n": "1", "x": "0.5"}, 2)),
        ("kernel,N,flops,cuda_ms\na,8,512,2.5", {}, "'cuda_ms'", ("a", {"n": "8"}, 2.5)),
        ("gpu,stage,ms\nT4,a,2.5\nT4,b,3.5", {}, "'ms'", ("a", {"gpu": "T4"}, 2.5)),
        ("data,strategy,ms\nskewed,1,2.5", {}, "'ms'", ("1", {"data": "skewed"}, 2.5)),
        (
            "name,mode,N,ms\nsmall,a,1,2.5\nsmall,b,1,3.5\nlarge,a,9,4.5",
            {},
            "'ms'",
            ("a", {"name": "small", "n": "1"}, 2.5),
        ),
        ("N,a,b\n1,2.5,3.5", {"columns": "b"}, "does not say", ("b", {"n": "1"}, 3.5)),
    ],
)
def test_a_refusal_names_its_doubt_and_its_flags_settle_it(table, text, hints, doubt, first):
    found = table(text, **hints)
    [refusal] = found.refusals
    assert not found.runs and doubt in refusal.splitlines()[0]
    added = {flag[2:].replace("-", "_"): text for flag, text in suggested(refusal)}
    name, parameters, milliseconds = first
    assert results(table(text, **hints | added))[0] == (name, parameters, milliseconds * MS)


@pytest.mark.parametrize("axis", ["alpha", "gqa_ratio", "num_samples", "p"])
def test_the_columns_before_those_with_units_are_axes(table, axis):
    found = table(f"N,{axis},a (ms),b (ms)\n8,0.1,1.5,2.5\n8,0.5,3.5,4.5\n")
    assert results(found)[2] == ("a", {"n": "8", axis: "0.5"}, 3.5 * MS)


@pytest.mark.parametrize("heading", ["latency_us_median", "time (us/iter)", "us per token"])
def test_a_unit_in_the_midst_of_a_heading_wins_over_the_flag(table, heading):
    found = table(f"N,{heading}\n8,1.5\n", axes="N", value=heading, implementation="a", unit="ms")
    assert results(found) == [("a", {"n": "8"}, 1500)]


@pytest.mark.parametrize(
    ("header", "unit", "names"),
    [
        ("a_speedup,b_speedup", "speedup", ["a_speedup", "b_speedup"]),
        ("a_flops,b_flops", "tflops", ["a_flops", "b_flops"]),
        ("torch.max,triton_max", "ns", ["torch.max", "triton_max"]),
        ("a_max,a_max-min", "ns", ["a_max"]),
    ],
)
def test_kernels_that_all_end_like_a_metric_are_read(table, header, unit, names):
    runs = table(f"N,{header}\n8,3,2\n", axes="N", unit=unit).runs
    assert [(run.implementation, run.unit) for run in runs] == [(name, unit) for name in names]


@pytest.mark.parametrize("column", ["status\nFAIL\nok", "correct\nFalse\nTrue"])
def test_a_row_that_failed_does_not_lead(table, column):
    text = "kernel,ms,{}\na,0.001,{}\nb,2.5,{}".format(*column.split())
    found = table(text, value="ms", implementation_column="kernel")
    assert results(found) == [("b", {}, 2.5 * MS)]
    assert found.skipped == {"rows that the table marks as failed": 1}


def test_columns_picks_the_implementations_and_the_rest_are_listed(table):
    found = table(
        "N,note,a,error_free,c\n8,hm,1.5,2.5,3.5\n", axes="N", columns="error_free,C", unit="ms"
    )
    assert results(found) == [("error_free", {"n": "8"}, 2.5 * MS), ("c", {"n": "8"}, 3.5 * MS)]
    assert found.notes[0].endswith("passed over: note, a.")


def test_a_long_table_and_a_wide_one_give_the_same_runs(table):
    flags = {"axes": "N,dtype=bf16", "unit": "ms", "observed_at": None}
    wide = table("N,Tiled,Naive\n8,1.5,2.5\n", **flags)
    long = table(
        "by,N,t\nTiled,8,1.5\nNaive,8,2.5\n", value="t", implementation_column="by", **flags
    )
    assert [(run.group, run.document.implementation, run.value) for run in long.runs] == [
        (run.group, run.document.implementation, run.value) for run in wide.runs
    ]
    assert len(wide.runs) == 2


def test_rows_that_only_a_left_out_column_tells_apart_are_warned_of(table):
    found = table("N,dtype,a\n8,fp16,1.5\n8,fp32,2.5\n", axes="N", columns="a", unit="ms")
    assert "have the same axes" in found.notes[1]


@pytest.mark.parametrize(
    ("text", "hints", "cause"),
    [
        ("N,a,b\n1,2.5,3.5\n\nN,c,d\n1,4.5,5.5", {"axes": "N"}, "second header at line 4"),
        (",a,b\nsmall,2.5,3.5", {}, "words in column 1, which has no heading"),
        ("N,speedup\n1,2.5", {}, "no column of results"),
        ("N,throughput\n1,2.5", {"implementation": "a"}, "'throughput', which cannot be in 'ms'"),
        ("N,a\n1,2.5", {"value": "b"}, "no column 'b' for --value. Its columns are N, a"),
        ("N,a (ms),a (GB/s)\n1,2,3", {"value": "a"}, "several columns for --value"),
        ("N,a\n1,2.5", {"value": "a", "columns": "a"}, "cannot be read both ways"),
        ("k,ms\n,2.5", {"value": "ms", "implementation_column": "k"}, "names no implementation"),
    ],
)
def test_a_table_without_one_clear_meaning_gives_no_run(table, text, hints, cause):
    found = table(text, unit="ms", **hints)
    assert not found.runs and cause in found.refusals[0]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("TOPS", "900.5 TOPS"),
        ("PFLOPS", "900.5 PFLOPS"),
        ("GBps", "900.5 GB/s"),
        ("img/s", "900.5 img/s"),
        ("requests per second", "900.5 requests/s"),
        ("tokens / s", "900.5 tokens/s"),
        ("fps", "900.5 fps"),
    ],
)
def test_any_rate_is_better_when_higher(cli, written, shown):
    in_headings = cli.file("a.csv", f"N,Fast ({written}),Slow ({written})\n1,900.5,100.5\n")
    summary = cli.imports(in_headings, *FLAGS, "--observed-at=2026-01-01")
    assert (standings(summary)[0], summary["warnings"]) == (("Fast", shown, 1), [])
    by_flag = cli.file("b.csv", "N,Middling\n1,500\n")
    assert cli.imports(by_flag, *FLAGS, f"--unit={written}")["ranks"][0]["rank"] == 2
