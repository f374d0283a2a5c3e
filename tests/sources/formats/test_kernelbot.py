"""KernelBot's dataset rows, as JSON and as Parquet."""

import io
import json
import random
import shlex
import sys
from datetime import datetime
from decimal import Decimal
from itertools import permutations
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyarrow import parquet

from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.sources.files import parquet as opening
from tests.sources.support import examples
from tests.sources.support.reading import read
from tests.sources.support.samples import partition, whole_nanoseconds
from tests.support.api import ROOT, counts
from tests.support.forking import forked

REPEATS = "secret runs, and other repeats of a submission on one GPU"
CODE = "def kernel():\n    return 'µ'\n"
SHAPES = {**examples.KERNELBOT, "problem_name": "example-mm"}


def score(id, seconds, **more):
    row = {"submission_id": id, "score": seconds, "passed": seconds is not None}
    return examples.SCORE | row | more


def shapes(seconds, mean, **more):
    result = {"benchmark.0.spec": "m: 64", "benchmark.0.mean": str(mean)}
    return SHAPES | {"run_score": seconds, "run_result": result} | more


def viewed(row, *cut):
    """The dataset viewer replaces a long cell with the start of its JSON."""
    return {"row": row | {name: json.dumps(row[name])[:9] for name in cut}, "truncated_cells": cut}


def as_parquet(rows, **columns):
    """Each keyword is a column that replaces the one whose type PyArrow would infer."""
    inferred = pa.Table.from_pylist(rows)
    table = pa.table(dict(zip(inferred.column_names, inferred.columns, strict=True)) | columns)
    parquet.write_table(table, out := io.BytesIO(), row_group_size=50)
    return out.getvalue()


SECRET_RUNS = [
    score(901, 0.001, secret=False),
    score(901, None, secret=True),
    score(902, 0.002, secret=False),
    score(902, 0.0019, secret=True),
]


def test_a_submission_ranks_once_and_only_if_its_secret_run_passed(cli):
    path = cli.file("rows.json", SECRET_RUNS)
    summary = cli.imports(path)
    assert summary["runs"] == counts(created=2, skipped=2)
    assert [(each["value"], each["rank"]) for each in summary["ranks"]] == [
        ("1.00 ms", None),
        ("2.00 ms", 1),
    ]
    assert summary["ranks"][1]["of"] == 1
    assert cli.imports(path)["runs"] == counts(unchanged=2, skipped=2)


def test_the_order_of_the_rows_changes_nothing(tmp_path):
    found = {frozenset(read(tmp_path, rows).ids) for rows in permutations(SECRET_RUNS)}
    assert [len(ids) for ids in found] == [2]


def test_a_secret_test_that_failed_counts_only_on_its_own_runner(tmp_path):
    failed = score(1, None, mode="test", secret=True, runner="H100")
    found = read(tmp_path, [score(1, 0.001, runner="H100"), score(1, 0.002), failed])
    assert [(run.value, run.status) for run in found.runs] == [
        (0.001, RunStatus.INCORRECT_NUMERICAL),
        (0.002, RunStatus.PASSED),
    ]


def test_a_failed_run_whose_score_is_nan_still_counts_as_failed(tmp_path):
    found = read(tmp_path, [score(1, 0.001), score(1, float("nan"), passed=False, secret=True)])
    assert ([run.status for run in found.runs], found.refusals) == (
        [RunStatus.INCORRECT_NUMERICAL],
        [],
    )


def test_of_two_unmarked_rows_of_shapes_the_one_with_the_best_score_counts(tmp_path):
    for rows in permutations([shapes(0.002, 900), shapes(0.001, 1000)]):
        found = read(tmp_path, rows)
        assert [(run.value, run.status) for run in found.runs] == [(1000, RunStatus.PASSED)]
        assert found.skipped == {REPEATS: 1}


@pytest.mark.parametrize("mode", ["test", "benchmark", "leaderboard"])
def test_no_shape_ranks_if_another_run_of_its_submission_failed(tmp_path, mode):
    failed = shapes(None, 5, run_mode=mode, run_passed=False)
    for rows in permutations([shapes(0.001, 1000), failed]):
        [run] = read(tmp_path, rows).runs
        assert (run.value, run.status) == (1000, RunStatus.INCORRECT_NUMERICAL)


def test_a_submission_that_never_ran_is_skipped(cli):
    never_ran = score(2, None, status="failed", passed=None, mode=None, runner=None)
    path = cli.file("rows.json", [score(1, 0.002), never_ran])
    assert cli.imports(path)["runs"] == counts(created=1, skipped=1)
    again = cli("import", path)
    assert (again.exit_code, "0 created" in again.stdout) == (0, True)


def test_rows_that_profiled_or_measured_no_shape_are_skipped(tmp_path):
    rows = [SHAPES | {"run_mode": "profile.3"}, SHAPES | {"run_result": None, "run_passed": None}]
    found = read(tmp_path, rows)
    assert (found.runs, found.refusals, found.skipped.total()) == ([], [], 2)


@pytest.mark.parametrize("row", [score(1, 0.002, passed=None), SHAPES | {"run_passed": None}])
def test_a_measurement_that_may_not_have_passed_is_refused(tmp_path, row):
    found = read(tmp_path, [row])
    assert (found.runs, found.refusals) == ([], ["input: 0: passed: required, but missing"])


def test_code_that_the_viewer_cut_short_is_not_the_source(tmp_path):
    row = score(1, 0.002, code=CODE)
    whole, cut = (read(tmp_path, {"rows": [viewed(row, *cells)]}) for cells in ([], ["code"]))
    assert cut.ids == read(tmp_path, [score(1, 0.002)]).ids != whole.ids
    assert [any("no source hash" in note for note in it.notes) for it in (whole, cut)] == [
        False,
        True,
    ]


@pytest.mark.parametrize("cell", ["run_result", "run_system_info", "problem_name"])
def test_a_row_whose_results_were_cut_short_is_refused_alone(tmp_path, cell):
    found = read(tmp_path, {"rows": [viewed(SHAPES, cell), viewed(SHAPES | {"submission_id": 2})]})
    [refusal] = found.refusals
    assert f"rows.0: {cell}: the dataset viewer cut it short" in refusal
    assert len(found.runs) == 2


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "+02:00"])
def test_scores_in_parquet_give_the_digests_of_the_same_rows_in_json(tmp_path, unit, zone):
    row = score(1, 0.000014154815661120938, code=CODE, user_id="467315831320084481")
    time = datetime.fromisoformat(f"{row['submission_time']}Z")
    content = as_parquet(
        [row],
        submission_time=pa.array([time], pa.timestamp(unit, zone)),
        score=pa.array([Decimal("0.000014154815661120938")]),
        user_id=pa.array([Decimal(row["user_id"])]),
        code=pa.array([CODE.encode()], pa.large_binary()),
        runner=pa.array(["B200"]).dictionary_encode(),
    )
    assert read(tmp_path, content).ids == read(tmp_path, [row]).ids != []


def test_nanoseconds_in_a_parquet_time_are_dropped(tmp_path):
    time = pa.array([1_768_882_725_671_000_999], pa.timestamp("ns"))
    content = as_parquet([examples.SCORE], submission_time=time)
    assert read(tmp_path, content).ids == read(tmp_path, [examples.SCORE]).ids != []


@pytest.mark.parametrize("kind", ["struct", "map", "text"])
def test_shapes_in_parquet_give_the_digests_of_the_same_rows_in_json(tmp_path, kind):
    rows = [SHAPES, shapes(0.1, 7, submission_id=12)]
    results = [row["run_result"] for row in rows]
    column = {
        "struct": pa.array(results),
        "map": pa.array(results, pa.map_(pa.string(), pa.string())),
        "text": pa.array(map(json.dumps, results)),
    }[kind]
    found = read(tmp_path, as_parquet(rows, run_result=column))
    assert (found.ids, len(found.ids)) == (read(tmp_path, rows).ids, 3)


def test_a_folder_of_parquet_files_is_imported_once(cli):
    cli.file("data/leaderboards.parquet", as_parquet([examples.BOARD]))
    cli.file("data/submissions", as_parquet([examples.KERNELBOT]))
    assert cli.imports("data")["runs"] == counts(created=2)
    assert cli.imports("data")["runs"] == counts(unchanged=2)


def test_a_bad_row_of_parquet_is_refused_by_its_number(tmp_path):
    rows = [score(id, 0.002, user_id=None if id == 70 else "7") for id in range(1, 121)]
    found = read(tmp_path, as_parquet(rows))
    assert (len(found.runs), found.refusals) == (119, ["input:70: user_id: required, but missing"])


def test_parquet_names_its_extra_where_pyarrow_is_missing(cli, monkeypatch):
    cli.file("data/rows.parquet", as_parquet([examples.SCORE]))
    cli.file("data/rows.json", [examples.SCORE])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "kernelgraph.sources.files.parquet", raising=False)
    summary = cli.imports("data")
    assert summary["runs"] == counts(created=1)
    assert "kernelgraph[parquet]" in summary["refusals"][0]["cause"]


@pytest.mark.parametrize(("limit", "size"), [("LINE", 50_000), ("FILE", 500_000)])
def test_parquet_that_swells_past_a_limit_is_refused(cli, monkeypatch, limit, size):
    content = as_parquet([score(id, 0.002, code="x" * 100_000) for id in range(20)])
    assert len(content) < size
    monkeypatch.setenv(f"KERNELGRAPH_MAX_{limit}_BYTES", str(size))
    summary = cli.imports(cli.file("rows.parquet", content))
    assert summary["runs"] == counts()
    assert f"KERNELGRAPH_MAX_{limit}_BYTES" in summary["refusals"][0]["cause"]


@pytest.fixture
def forked_reader(tmp_path, monkeypatch):
    """Importing PyArrow anew for each round would take most of the time."""
    settings = [f"{name}={value}" for name, value in opening._ALLOCATOR.items()]
    python = ["env", f"PYTHONPATH={ROOT}", *settings, sys.executable]
    with forked(python, ["tests.support.parquet_reader"]) as program:
        (script := tmp_path / "python").write_text(f'#!/bin/sh\nexec {shlex.join(program)} "$@"')
        script.chmod(0o755)
        monkeypatch.setattr(opening, "sys", SimpleNamespace(executable=script))
        yield


@pytest.mark.usefixtures("forked_reader")
def test_damaged_parquet_is_read_or_refused_and_never_crashes(tmp_path, fuzz_rounds):
    content, chance, refused = as_parquet([SHAPES, shapes(0.1, 7)]), random.Random(0), 0
    assert not read(tmp_path, content).refusals
    assert "cut off or damaged" in read(tmp_path, content[:-20]).refusals[0]
    for _ in range(fuzz_rounds):
        damaged = bytearray(content)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        refused += bool(read(tmp_path, bytes(damaged)).refusals)
    assert 0 < refused < fuzz_rounds


def test_a_table_whose_first_column_is_called_par1_is_not_parquet(tmp_path):
    found = read(tmp_path, "PAR1,a\n1,2.5\n", gpu="B200", unit="ms", operation="copy", axes="PAR1")
    assert [run.value for run in found.runs] == [2_500_000]


def rows_of(path):
    return [each["row"] for each in json.loads(path.read_text())["rows"]]


def test_the_real_rows_give_their_values_and_a_group_for_each_shape(tmp_path, shared):
    boards, path = sorted((shared / "samples/kernelbot").iterdir())
    cases = [
        (row["run_result"][f"benchmark.{n}.mean"], row["run_result"][f"benchmark.{n}.spec"])
        for row in rows_of(path)
        for n in range(int(row["run_result"]["benchmark-count"]))
    ]
    found = read(tmp_path, boards, path)
    for run, (mean, spec) in zip(found.runs, cases, strict=True):
        assert (run.value, run.unit) == (whole_nanoseconds(mean, 1), "ns")
        assert (run.operation, run.gpu) == ("gpumode-amd-fp8-mm", "AMD Instinct MI300X")
        axes = run.workload.manifest.spec.axes
        assert sorted(f"{name}: {size}" for name, size in axes.items()) == spec.split("; ")
    assert partition(run.group for run in found.runs) == partition(spec for _, spec in cases)
    assert read(tmp_path, as_parquet(rows_of(boards)), as_parquet(rows_of(path))).ids == found.ids


def test_the_sample_of_scores_gives_its_seconds_on_the_boards_suite(tmp_path, shared):
    path = shared / "samples/kernelbot-scores/rows.json"
    [row], [run] = rows_of(path), read(tmp_path, path).runs
    assert (run.value, run.unit, run.gpu) == (row["score"], "s", f"NVIDIA {row['runner']}")
    assert (run.operation, run.workload.suite) == ("gpumode-modal-nvfp4-dual-gemm", True)
