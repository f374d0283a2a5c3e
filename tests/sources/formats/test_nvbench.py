"""NVBench's CSV, its JSON of 2021, and its ways of timing."""

import csv
import json

import pytest

from tests.sources.support import examples
from tests.sources.support.examples_harnesses import NVBENCH_2021, NVBENCH_CSV, figures
from tests.sources.support.reading import read
from tests.support.api import counts

COLD = "Samples,CPU Time (sec),Noise,GPU Time (sec),Noise"
TIMES = "10,0.002,0.1,0.001,0.1"


def report(*states):
    return examples.nvbench() | {"benchmarks": [{"name": "copy", "states": list(states)}]}


def state(times, **fields):
    summaries = [{"tag": t, "data": [{"name": "value", "value": v}]} for t, v in times.items()]
    return {"device": 0, "summaries": summaries} | fields


def with_late_columns(headings, *rows):
    """A first benchmark with the axis N, and then rows of a second that adds these columns."""
    lines = [
        f"Benchmark,Device,Device Name,N,Skipped,{COLD},{headings}",
        f"first,0,NVIDIA T4,1,No,{TIMES},{',' * headings.count(',')}",
    ]
    for n, skipped, late in rows:
        lines.append(
            f"second,0,NVIDIA T4,{n},{skipped},{TIMES if skipped == 'No' else ',,,,'},{late}"
        )
    return "\n".join(lines)


def test_a_csv_row_has_its_cold_gpu_time_with_that_times_samples_and_noise(tmp_path):
    found = read(tmp_path, NVBENCH_CSV)
    [run] = found.runs
    assert (run.value, run.unit, figures(run)) == (12_000, "ns", (500, 600))
    assert (run.operation, run.parameters, run.gpu) == ("copy", {"size": "1024"}, "NVIDIA T4")
    assert (found.skipped.total(), found.refusals) == (1, [])


def test_the_json_of_2021_gives_the_same_figures_as_later_files(tmp_path):
    found = read(tmp_path, NVBENCH_2021)
    [run] = found.runs
    assert (run.value, figures(run), run.parameters) == (250_000, (100, 5000), {"n": "4"})
    assert (run.gpu, found.skipped.total(), found.refusals) == ("NVIDIA T4", 1, [])


@pytest.mark.parametrize("content", [NVBENCH_CSV, NVBENCH_2021], ids=["csv", "2021"])
def test_a_file_that_names_no_program_needs_no_flag_and_comes_once(cli, content):
    first = cli.imports(cli.file("a", content))
    assert first["runs"] == counts(created=1, skipped=1)
    assert any("--implementation" in warning for warning in first["warnings"])
    assert cli.imports(cli.file("renamed", content))["runs"] == counts(unchanged=1, skipped=1)
    cli.imports(cli.file("a", content), "--implementation=main")
    names = {run["implementation"]["name"] for run in cli.runs("implementation { name }")}
    assert names == {"copy", "main"}


def test_cupti_and_cuda_events_rank_apart_and_no_timer_means_cuda_events(tmp_path):
    timers = ({"gpu_timer": "cupti"}, {"gpu_timer": "cuda_events"}, {})
    states = [state({"nv/cold/time/gpu/mean": "8e-06"}, **timer) for timer in timers]
    cupti, events, unnamed = read(tmp_path, report(*states)).runs
    assert cupti.protocol.manifest.spec.measurement.timer == "cupti"
    assert cupti.group != events.group == unnamed.group


def test_a_state_without_a_cold_time_ranks_under_a_protocol_of_its_own(cli):
    batch = {"nv/batch/time/gpu/mean": "0.002"}
    states = (
        state(batch | {"nv/cold/time/gpu/mean": "0.003"}),
        state(batch),
        state({"nv/cpu_only/time/cpu/mean": "0.001"}, device=None),
        state({}),
    )
    path = cli.file("out.json", report(*states))
    first = cli.imports(path)
    assert first["runs"] == counts(created=3, skipped=1)
    ranks = sorted((each["value"], each["rank"]) for each in first["ranks"])
    assert ranks == [("1.00 ms", 1), ("2.00 ms", 1), ("3.00 ms", 1)]
    assert cli.imports(path)["runs"] == counts(unchanged=3, skipped=1)


def test_a_csv_also_has_batch_and_cpu_only_runs(tmp_path):
    text = (
        f"Benchmark,Device,Device Name,Skipped,{COLD},Batch GPU (sec),Batch,"
        "Samples,CPU Time (sec),Noise\n"
        "copy,0,NVIDIA T4,No,3,0.002,inf,0.001,inf,0.0005,40,,,\n"
        "copy,0,NVIDIA T4,No,,,,,,0.0005,40,,,\n"
        "copy,,,No,,,,,,,,20,0.004,0.5\n"
    )
    runs = read(tmp_path, text).runs
    assert [(run.value, *figures(run)) for run in runs] == [
        (1_000_000, 3, None),
        (500_000, 40, None),
        (4_000_000, 20, 2_000_000),
    ]
    assert len({run.group for run in runs}) == 3


@pytest.mark.parametrize(
    ("headings", "rows", "axes"),
    [
        ("K (pow2),K", [(1, "No", "2^1,2"), (2, "No", "2^2,4")], {"k": "2"}),
        ("K,Peak (bytes)", [(1, "No", "2,5"), (1, "No", "4,7")], {"k": "2"}),
        ("T,K", [(1, "No", "I32,2"), (1, "No", "I32,4")], {"t": "I32", "k": "2"}),
        ("K,Keys", [(1, "No", "2,9"), (2, "Yes", "2,")], {"k": "2"}),
        ("Size (bytes),Keys", [(1, "No", "64,9")], {}),
        ("Batch", [(1, "No", "2"), (1, "No", "4")], {"batch": "2"}),
        ("K", [(1, "No", "auto"), (1, "No", "1"), (1, "No", "2")], {"k": "auto"}),
    ],
    ids=["pow2", "tells apart", "before an axis", "skipped", "after a summary", "batch", "mixed"],
)
def test_a_later_benchmarks_axes_are_told_from_its_summaries(tmp_path, headings, rows, axes):
    found = read(tmp_path, with_late_columns(headings, *rows))
    assert [run.parameters for run in found.runs[:2]] == [{"n": "1"}, {"n": "1"} | axes]
    assert not found.refusals
    assert not any("--axes" in note for note in found.notes)


def test_a_column_in_doubt_is_named_and_the_axes_flag_settles_it(tmp_path):
    text = with_late_columns("K,Hits", (1, "No", "8,0.5"), (2, "No", "8,0.7"))
    unsettled = read(tmp_path, text)
    assert unsettled.runs[1].parameters == {"n": "1", "k": "8"}
    assert "'K' is an axis or a result, and it was read as an axis" in unsettled.notes[0]
    assert "'Hits' is an axis or a result, and it was read as a result" in unsettled.notes[1]
    assert read(tmp_path, text, axes="N").runs[1].parameters == {"n": "1"}
    assert read(tmp_path, text, axes="k,hits").runs[1].parameters["hits"] == "0.5"


def test_the_summaries_of_a_benchmark_that_begins_with_a_skipped_state_are_no_axes(tmp_path):
    text = (
        f"Benchmark,Device,Device Name,N,Skipped,Keys,{COLD}\n"
        f"copy,0,NVIDIA T4,1,Yes,,,,,,\ncopy,0,NVIDIA T4,2,No,9,{TIMES}\n"
    )
    assert [run.parameters for run in read(tmp_path, text).runs] == [{"n": "2"}]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("copy,0,NVIDIA T4,2^2,4,No,5,1,0,abc,0,,", "GPU Time (sec): 'abc' is not a number"),
        ("copy,0,NVIDIA T4,2^2,pair<int, int>,Yes,,,,,,,", "is neither Yes nor No"),
        ("copy,0,NVIDIA T4,2^2,#REF!,No,5,1,0,1,0,,", "Size: '#REF!' is not a number"),
        ("copy,0,,2^2,4,No,5,1,0,1,0,,", "Pass --gpu"),
    ],
)
def test_a_bad_row_is_refused_alone(tmp_path, row, cause):
    found = read(tmp_path, NVBENCH_CSV + row)
    [refusal] = found.refusals
    assert (len(found.runs), refusal[:8], cause in refusal) == (1, "input:4:", True)


def later_benchmark(heading, *cells):
    """A CSV whose second benchmark adds this axis."""
    rows = ["first,0,T4,No,5,1,", *(f"copy,0,T4,No,5,1,{cell}" for cell in cells)]
    return "\n".join(
        [f"Benchmark,Device,Device Name,Skipped,Samples,GPU Time (sec),{heading}", *rows]
    )


@pytest.mark.parametrize(
    ("heading", "cells", "axes"),
    [
        ("Size (bytes)", ["1024", "4096"], None),
        ("Size (%)", ["50", "90"], None),
        ("Size (sec)", ["1", "2"], "Size (sec)"),
        ("Size", ["1024", "2048", "32x32"], None),
    ],
)
def test_an_axis_may_have_a_unit_or_mix_numbers_and_words(tmp_path, heading, cells, axes):
    runs = read(tmp_path, later_benchmark(heading, *cells), axes=axes).runs
    assert [value for run in runs for value in run.parameters.values()] == cells


def test_an_axis_can_name_the_implementation(tmp_path):
    flags = {"implementation_column": "impl", "implementation": "main"}
    first, cub, thrust = read(tmp_path, later_benchmark("Impl", "cub", "thrust"), **flags).runs
    assert [run.implementation for run in (first, cub, thrust)] == ["main", "cub", "thrust"]
    assert cub.group == thrust.group


def test_a_csv_whose_columns_were_moved_is_refused(tmp_path):
    text = "Benchmark,Device Name,GPU Time (sec),Skipped\ncopy,NVIDIA T4,0.001,No\n"
    assert "has a time before Skipped" in read(tmp_path, text).refusals[0]


def test_the_csv_sample_has_the_values_and_groups_of_its_file(tmp_path, shared):
    path = shared / "samples/nvbench-csv/static-multimap.csv"
    rows = [row for row in csv.DictReader(path.read_text().splitlines()) if row["Skipped"] == "No"]
    axes = ("Key", "Value", "NumInputs", "Occupancy", "Distribution", "NumReps")
    found = read(tmp_path, path)
    assert (len(found.runs), found.skipped.total(), found.refusals) == (108, 108, [])
    cases = set()
    for run, row in zip(found.runs, rows, strict=True):
        assert run.value == pytest.approx(float(row["GPU Time (sec)"]) * 1e9, abs=0.5)
        # The last column named `Noise` is the GPU's.
        assert figures(run) == pytest.approx(
            (int(row["Samples"]), float(row["Noise"]) * run.value), abs=1
        )
        assert (run.unit, run.gpu) == ("ns", row["Device Name"])
        assert run.parameters == {axis.lower(): row[axis] for axis in axes if row[axis]}
        cases.add((run.group, row["Benchmark"], *(row[axis] for axis in axes)))
    assert len(cases) == len({case[0] for case in cases}) == len({case[1:] for case in cases})


def test_the_json_sample_has_only_its_cold_times(tmp_path, shared):
    path = shared / "samples/nvbench/test_ref.json"
    times = [
        float(summary["data"][0]["value"]) * 1e9
        for benchmark in json.loads(path.read_text())["benchmarks"]
        for each in benchmark["states"]
        for summary in each["summaries"] or ()
        if summary["tag"] == "nv/cold/time/gpu/mean"
    ]
    found = read(tmp_path, path)
    assert [run.value for run in found.runs] == pytest.approx(times, abs=0.5)
    assert (len(times), found.skipped.total()) == (88, 38)
