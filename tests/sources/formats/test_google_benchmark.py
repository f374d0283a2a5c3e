"""Google Benchmark's JSON and CSV."""

import json

import pytest

from tests.sources.support.examples_harnesses import GOOGLE, GOOGLE_CSV, figures, google, google_row
from tests.sources.support.reading import read
from tests.support.api import counts

HEADER = (
    "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
    'error_occurred,error_message,"hits"\n'
)
PREAMBLE = """2026-09-01T12:00:00+02:00
Running ./build/bench
Run on (2 X 2445.4 MHz CPU s)
CPU Caches:
  L1 Data 32 KiB (x2)
Load Average: 0.12, 0.33, 1.23
"""


def table(*rows):
    return HEADER + "".join(f'"{name}",{count},{time},9,us,,,,,,3\n' for name, count, time in rows)


@pytest.fixture
def runs(tmp_path):
    def runs(content, **hints):
        found = read(tmp_path, content, gpu="T4", **hints)
        assert not found.refusals
        return found.runs

    return runs


@pytest.mark.parametrize("content", [GOOGLE, GOOGLE_CSV], ids=["json", "csv"])
def test_repetitions_and_aggregates_are_one_run_that_comes_once(cli, runs, content):
    [run] = runs(content)
    assert (run.value, run.unit, figures(run)) == (10_200, "ns", (2, 140))
    path = cli.file("out", content)
    assert cli.imports(path, "--gpu=T4")["runs"] == counts(created=1)
    assert cli.imports(path, "--gpu=T4")["runs"] == counts(unchanged=1)


def test_the_json_and_the_csv_of_one_measurement_give_one_run(runs):
    [from_json], [from_csv] = runs(GOOGLE), runs(PREAMBLE + GOOGLE_CSV)
    assert from_csv.document.id == from_json.document.id
    assert from_csv.implementation == "bench"
    assert from_csv.document.manifest.spec.observed_at.startswith("2026-09-01T10:00:00")


def test_a_kernel_keeps_its_name_in_a_file_that_was_filtered(runs):
    tiled, naive = google_row("BM_tiled/8", 1), google_row("BM_naive/8", 2)
    names = [
        runs(google(*rows), operation="op")[0].implementation for rows in ([tiled], [tiled, naive])
    ]
    assert names == ["BM_tiled", "BM_tiled"]


def test_a_slash_within_brackets_ends_no_argument(runs):
    [run] = runs(google(google_row("BM_sort/radix(block:256/items:4)/8", 1)))
    assert run.parameters == {"arg0": "radix(block:256/items:4)", "arg1": "8"}


def test_statistics_come_from_the_repetitions_or_from_the_aggregates_alone(runs):
    [repeated] = runs(google(*(google_row("BM_a", time) for time in (1, 2, 6))))
    latency = repeated.document.manifest.spec.timing.latency_ns
    assert (latency.mean, latency.median, latency.minimum) == (3000, 2000, 1000)
    assert figures(repeated) == (3, 2646)
    [summed_up] = runs(google(*GOOGLE["benchmarks"][2:]))
    assert (summed_up.value, figures(summed_up)) == (10_200, (2, 140))


@pytest.mark.parametrize(
    ("name", "operation", "parameters"),
    [
        ("BM_a", "bm-a", {}),
        ("BM_a/8/-2", "bm-a", {"arg0": "8", "arg1": "-2"}),
        ("BM_a/n:8/4/threads:2", "bm-a", {"n": "8", "arg1": "4", "threads": "2"}),
        ("BM_a/K:8/k:3", "bm-a", {"k": "8", "k_2": "3"}),
        ("BM_a<std::pair<int, int>>", "bm-a", {"template": "std::pair<int,int>"}),
        ("Fixture/std::sort/8", "fixture", {"arg0": "std::sort", "arg1": "8"}),
        ("BM_a/min_time:0.500/min_warmup_time:0.100/iterations:9/repeats:3", "bm-a", {}),
        ("BM_a/iterations:9/n:8/process_time/real_time", "bm-a", {"iterations": "9", "n": "8"}),
    ],
)
def test_the_arguments_in_a_name_are_axes_and_its_options_are_not(
    runs, name, operation, parameters
):
    [run] = runs(google(google_row(name, 1, bytes_per_second=5e9, hits=3, label="fast")))
    assert (run.operation, run.parameters) == (operation, parameters)


def test_each_clock_is_a_protocol_of_its_own(runs):
    ends = ("", "/real_time", "/manual_time", "/process_time/manual_time")
    found = runs(google(*(google_row(f"BM_a/8{end}", 1) for end in ends)))
    assert len({run.workload.id for run in found}) == 1
    assert len({run.group for run in found}) == 4


def test_custom_aggregates_and_complexity_fits_are_no_runs(runs):
    aggregates = [(f"BM_a_{end}", 2, time) for end, time in (("mean", 5), ("stddev", 1))]
    text = table(*aggregates, ("BM_a_cv", 2, "nan"), ("BM_a_p_99", 2, 7), ("BM_a_fast", 900, 3))
    text += '"BM_a_BigO",,25.9,26.0,N,,,,,,\n"BM_a_RMS",,0.1,0.1,,,,,,,\n'
    assert [(run.operation, run.value) for run in runs(text)] == [
        ("bm-a", 5000),
        ("bm-a-fast", 3000),
    ]
    fit = {"name": "BM_a_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "big_o": "N"}
    rows = (google_row("BM_a", 5, "mean"), google_row("BM_a", 7, "p_99"), fit)
    assert [run.value for run in runs(google(*rows))] == [5000]


def test_a_benchmark_may_have_the_name_of_an_aggregate(runs):
    names = ("reduce", "reduce_mean", "reduce_stddev", "norm_RMS")
    found = runs(table(*((name, 100 + n, n + 1) for n, name in enumerate(names))))
    assert [run.value for run in found] == [1000, 2000, 3000, 4000]


def test_a_file_cut_down_to_its_means_joins_the_same_groups(runs):
    assert runs(table(("BM_copy/8_mean", 2, 10.2)))[0].group == runs(GOOGLE)[0].group


def test_two_benchmarks_of_one_name_are_not_averaged(runs):
    rows = [google_row("BM_a", time, family_index=time) for time in (1, 3)]
    assert [run.value for run in runs(google(*rows))] == [1000, 3000]
    twice = GOOGLE_CSV + GOOGLE_CSV.replace("10.", "20.")
    assert [run.value for run in runs(twice)] == [10_200, 20_200]


def test_columns_of_words_before_the_name_are_axes(runs):
    text = "engine,name,iterations,real_time,cpu_time,time_unit\na,gen,5,1,1,us\nb,gen,5,3,1,us\n"
    assert [run.parameters for run in runs(text)] == [{"engine": "a"}, {"engine": "b"}]
    moved = "hits,time_unit,real_time,cpu_time,iterations,name\n3,us,1,1,5,gen\n"
    assert [(run.parameters, run.value) for run in runs(moved)] == [({}, 1000)]


@pytest.mark.parametrize(
    "content",
    [
        google(
            google_row("BM_a/1", 2),
            google_row("BM_a/2", 0, error_occurred=True, error_message="out of memory"),
            google_row("BM_a/3", 0, skipped=True),
        ),
        table(("BM_a/1", 100, 2))
        + '"BM_a/2",,,,,,,,true,"out of memory"\n"BM_a/3",,,,,,,,false,"needs two GPUs"\n',
    ],
    ids=["json", "csv"],
)
def test_an_error_is_a_failed_run_and_a_skip_is_skipped(cli, runs, content):
    assert [(run.status, run.value) for run in runs(content)] == [
        ("passed", 2000),
        ("runtime_error", None),
    ]
    path = cli.file("out", content)
    assert cli.imports(path, "--gpu=T4")["runs"] == counts(created=2, skipped=1)
    assert cli.imports(path, "--gpu=T4")["runs"] == counts(unchanged=2, skipped=1)


def test_the_operation_flag_ranks_benchmarks_against_each_other(runs):
    report = google(google_row("BM_naive/8", 2), google_row("BM_tiled/8", 1))
    assert len({run.group for run in runs(report)}) == 2
    naive, tiled = runs(report, operation="matmul", implementation="main")
    assert (naive.group, naive.operation) == (tiled.group, "matmul")
    assert (naive.implementation, tiled.implementation) == ("BM_naive (main)", "BM_tiled (main)")


def test_an_argument_can_name_the_implementation(runs):
    report = google(google_row("Gemm/naive/8", 2), google_row("Gemm/tiled/8", 1))
    naive, tiled = runs(report, implementation_column="arg0")
    assert (naive.group, naive.implementation) == (tiled.group, "naive")


def test_the_gpu_and_the_unit_are_asked_for_unless_the_file_has_them(tmp_path, runs):
    old = google({"name": "BM_a", "iterations": 9, "real_time": 70}, date="05/06/17 10:00:00")
    [refusal] = read(tmp_path, old).refusals
    assert "--gpu NAME" in refusal and "--unit UNIT" in refusal
    assert runs(old, unit="ns")[0].value == 70
    [run] = read(tmp_path, google(google_row("BM_a", 1), gpu_name="NVIDIA B200")).runs
    assert run.gpu == "NVIDIA B200"


@pytest.mark.parametrize("time", ["abc", None, -1, float("nan"), True])
def test_a_time_that_is_no_time_is_refused_alone(tmp_path, time):
    found = read(tmp_path, google(google_row("BM_a", time), google_row("BM_b", 1)), gpu="T4")
    [refusal] = found.refusals
    assert (len(found.runs), "real_time" in refusal) == (1, True)


def test_the_sample_has_the_values_and_groups_of_its_file(runs, shared):
    path = shared / "samples/google-benchmark/memcpy.json"
    rows = {row["name"]: row for row in json.loads(path.read_text())["benchmarks"]}
    found = runs(path)
    assert len(found) == len({run.group for run in found}) == 26
    for run in found:
        name = "NUMA_Memcpy_GPUToHost/{arg0}/{arg1}/{arg2}/manual_time".format(**run.parameters)
        mean, spread = rows[f"{name}_mean"], rows[f"{name}_stddev"]
        assert (run.unit, len(run.parameters)) == (mean["time_unit"], 3)
        assert run.value == pytest.approx(mean["real_time"], abs=0.5)
        assert figures(run) == pytest.approx((5, spread["real_time"]), abs=0.5)
