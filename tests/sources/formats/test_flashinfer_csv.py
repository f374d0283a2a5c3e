import csv
import re
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

import pytest

from kernelgraph.catalog.runs.measurements import all_measurements
from tests.sources.support.examples_kernel_libraries import TABLES, flashinfer_row, table
from tests.sources.support.reading import read
from tests.support.api import counts

REPEATED = "routine,median_time,std_time,backend,num_tokens,top_k,num_tokens\n"


@pytest.fixture
def bench(tmp_path):
    return lambda *rows: read(tmp_path, table(*(flashinfer_row(**row) for row in rows)), gpu="B200")


def test_backends_on_one_case_rank_together_though_a_heading_repeats(cli):
    rows = "moe,0.012,0.001,first,128,,128\nmoe,0.020,0.001,second,,,128\n"
    file = cli.file("results.csv", REPEATED + rows)
    assert cli.imports(file, "--gpu", "B200")["runs"] == counts(created=2)
    assert cli.imports(file, "--gpu", "B200")["runs"] == counts(unchanged=2)
    runs = cli.runs("rank implementation { name } primaryMeasurement { value }")
    assert {
        (run["rank"], run["implementation"]["name"], run["primaryMeasurement"]["value"])
        for run in runs
    } == {(1, "first", 12_000), (2, "second", 20_000)}


def test_a_row_whose_columns_of_one_name_disagree_is_refused_alone(tmp_path):
    found = read(tmp_path, REPEATED + "moe,1,0,a,128,,64\nmoe,2,0,b,64,,64\n", gpu="B200")
    assert [run.implementation for run in found.runs] == ["b"]
    assert found.refusals == ["input:2: two columns named 'num_tokens' disagree: '128' and '64'"]


def test_the_results_are_measurements_and_only_the_case_is_the_workload(bench):
    [run] = bench({"case_tag": "small", "p90_time": 0.5, "n_group": None}).runs
    assert (run.operation, run.implementation) == ("rmsnorm", "cuda")
    assert run.parameters == {"batch_size": "8", "hidden_size": "2048", "eps": "0.000001"}
    assert {each.key: each.value for each in all_measurements(run.document.manifest.spec)} == {
        "latency:median:ns": 12_500,
        "latency:std:ns": 500,
        "bandwidth:median:tb_s": 0.25,
    }
    assert run.document.manifest.metadata.labels["case_tag"] == "small"


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [("use_cupti", True, False), ("no_cuda_graph", True, False), ("cold_l2_cache", True, False)],
)
def test_another_way_of_timing_is_another_protocol(bench, name, one, other):
    first, second = bench({name: one}, {name: other}).runs
    assert first.workload.id == second.workload.id
    assert first.protocol.id != second.protocol.id


def test_the_timer_is_the_one_that_the_file_names(bench):
    runs = bench({"use_cupti": True}, {"use_cupti": False}, {"use_cupti": ""}).runs
    timers = [run.protocol.manifest.spec.measurement.timer for run in runs]
    assert timers == ["cupti", "cuda_events", "unknown"]


@pytest.mark.parametrize(
    ("changed", "name"),
    [
        ({"enable_pdl": True}, "cuda (enable_pdl=true)"),
        ({"mma_sm": 2}, "cuda (mma_sm=2)"),
        ({"backend": "auto", "resolved_backend": "fa2"}, "auto (resolved_backend=fa2)"),
        ({"backend": "fa2", "resolved_backend": "fa2"}, "fa2"),
        ({"repro_command": "run.py --autotune"}, "cuda (autotune=true)"),
        ({"backend": "cudnn_autotune", "repro_command": "run.py --autotune"}, "cudnn_autotune"),
        ({"backend": "CUDA", "mma_sm": 2.0}, "cuda (mma_sm=2)"),
        ({"refcheck": False, "case_tag": "again", "random_seed": 7, "tflops": "N/A"}, "cuda"),
        ({"repro_command": "run.py -R rmsnorm --backends cuda x -vv --batch_size 8 -n 5"}, "cuda"),
    ],
)
def test_tuning_names_the_implementation_and_bookkeeping_changes_nothing(bench, changed, name):
    [run], [plain] = bench(changed).runs, bench({}).runs
    assert (run.implementation, run.group) == (name, plain.group)


def test_an_option_that_only_the_command_shows_belongs_to_the_workload(bench):
    [run] = bench({"repro_command": "run.py --both_layouts -vv --shift -1 --factor=0.5"}).runs
    assert (
        run.parameters.items() >= {"both_layouts": "true", "shift": "-1", "factor": "0.5"}.items()
    )


def test_only_a_gemm_may_lack_its_backend_as_in_the_first_releases(bench):
    found = bench({"routine": "gemm_fp8", "backend": ""}, {"routine": "Total", "backend": ""})
    assert [run.implementation for run in found.runs] == ["flashinfer"]
    assert found.refusals == ["input:3: backend: required, but empty"]


def test_the_seed_keeps_runs_apart_where_it_draws_their_lengths(bench):
    runs = bench(*({"random_actual_seq_len": True, "random_seed": seed} for seed in (1, 2))).runs
    assert [run.parameters["random_seed"] for run in runs] == ["1", "2"]


def test_a_quoted_cell_may_hold_commas_and_lines(bench):
    [run] = bench({"case_tag": '"a, b"', "repro_command": '"run.py\n--sizes 1,2,3"'}).runs
    assert (run.value, run.parameters["sizes"]) == (12_500, "1,2,3")


def test_an_unquoted_comma_refuses_its_row_and_shifts_no_cell(bench):
    found = bench({"hidden_size": "64,32", "repro_command": "run.py"}, {})
    assert len(found.runs) == 1
    assert found.refusals == ["input:2: the row has 18 cells, and the header has 17"]


def test_a_time_of_nan_is_skipped_and_a_word_is_refused(bench):
    found = bench({"median_time": "nan"}, {"median_time": "abc"}, {"std_time": "nan"})
    assert [run.value for run in found.runs] == [12_500]
    assert found.skipped == {"backends that gave no time": 1}
    assert found.refusals == ["input:3: median_time: 'abc' is not a number"]


def test_a_backend_that_failed_its_reference_check_is_kept_as_incorrect(bench):
    right, wrong = bench({"refcheck_passed": True}, {"refcheck_passed": False}).runs
    assert (right.status, wrong.status) == ("passed", "incorrect_numerical")
    assert right.group == wrong.group


def test_the_file_needs_a_gpu(tmp_path):
    [refusal] = read(tmp_path, TABLES["flashinfer-csv"]).refusals
    assert "--gpu NAME" in refusal


def test_the_real_file_has_its_times_in_a_group_for_each_case(cli, shared, tmp_path):
    path = shared / "samples/flashinfer-csv/sample_testlist_output.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    runs = read(tmp_path, path, gpu="B200").runs
    results = ("median_time", "std_time", "tflops", "tb_per_sec")
    others = ("backend", "enable_pdl", "refcheck", "allow_output_mismatch", "case_tag")
    by_case, by_group = defaultdict(list), defaultdict(list)
    for number, (row, run) in enumerate(zip(rows, runs, strict=True)):
        ns = (Decimal(row["median_time"]) * 10**6).to_integral_value(ROUND_HALF_UP)
        assert (run.value, run.unit, run.status) == (ns, "ns", "passed")
        assert run.implementation.split()[0] == row["backend"]
        assert run.operation == re.sub("_", "-", row["routine"].lower())
        both_layouts = "--output_both_sf_layouts" in row.pop("repro_command")
        case = (cell for name, cell in row.items() if name not in (*results, *others))
        by_case[both_layouts, *case].append(number)
        by_group[run.group].append(number)
    assert list(by_group.values()) == list(by_case.values())
    assert cli.imports(path, "--gpu", "B200")["runs"] == counts(created=111)
    assert cli.imports(path, "--gpu", "B200")["runs"] == counts(unchanged=111)
