import json
from decimal import Decimal

import pytest

from kernelgraph.catalog.runs.measurements import all_measurements
from tests.sources.support.examples_kernel_libraries import JSON_FILES, failed_sample, sample, stats
from tests.sources.support.reading import read
from tests.support.api import counts

BASELINE, SAMPLES = JSON_FILES["kernelbench-baseline"], JSON_FILES["kernelbench"]


def test_with_a_level_samples_rank_with_the_baseline_and_failures_have_no_rank(cli):
    baseline, samples = cli.file("baseline.json", BASELINE), cli.file("eval_results.json", SAMPLES)
    assert cli.imports(samples, "--level", 1, "--implementation", "agent")["runs"] == counts(3)
    assert cli.imports(baseline)["runs"] == counts(created=3)
    assert cli.imports(samples, "--level", 1, "--implementation", "agent")["runs"] == counts(0, 3)
    assert cli.imports(cli.file("moved/torch.json", BASELINE))["runs"] == counts(unchanged=3)
    runs = cli.runs("rank status implementation { name } workload { operation { slug } }")
    assert {
        (run["workload"]["operation"]["slug"], run["implementation"]["name"]): run["rank"]
        or run["status"]
        for run in runs
    } == {
        ("kernelbench-level-1-problem-1", "agent"): 1,
        ("kernelbench-level-1-problem-1", "PyTorch baseline"): 2,
        ("kernelbench-level-1-problem-1", "agent #1"): 3,
        ("kernelbench-level-1-problem-2", "agent"): "TIMEOUT",
        ("kernelbench-level-1-problem-2", "PyTorch baseline"): "RUNTIME_ERROR",
        ("kernelbench-level-2-problem-1", "PyTorch baseline"): 1,
    }


def test_two_problems_with_one_number_are_warned_of(cli):
    def warnings(key):
        path = cli.file("baseline.json", {"level1": {key: stats(1)}})
        return " ".join(cli.imports(path)["warnings"])

    assert "one number" not in warnings("50_Conv.py") + warnings("50_conv.py")
    assert "'Conv' and 'Product' have one number" in warnings("50_Product.py")


@pytest.mark.parametrize("flags", [[], ["--software=kernelbench=0.1"]])
def test_two_problems_with_one_number_rank_apart_and_each_adds_nothing_again(cli, flags):
    first = [cli.file("a.json", {"level1": {"50_Conv.py": stats(1)}})]
    second = [cli.file("b.json", {"level1": {"50_Product.py": stats(2)}}), *flags]
    assert [cli.imports(*each)["ranks"][0]["of"] for each in (first, second)] == [1, 1]
    assert [cli.imports(*each)["runs"] for each in (first, second)] == [counts(unchanged=1)] * 2


def test_times_are_milliseconds(tmp_path):
    [run] = read(tmp_path, {"1": [sample(1.5) | {"ref_runtime": 3.0}]}, level=1).runs
    assert {each.key: each.value for each in all_measurements(run.document.manifest.spec)} == {
        "latency:mean:ns": 1_500_000,
        "latency:min:ns": 250_000,
        "latency:max:ns": 9_500_000,
        "latency:std:ns": 10_000,
        "reference_latency:mean:ns": 3_000_000,
    }
    assert (run.document.primary.sample_count, run.gpu) == (100, "NVIDIA L40S")


def test_an_older_file_with_one_sample_for_each_problem_gives_the_same_run(tmp_path):
    [older], [newer] = (read(tmp_path, {"7": each}).runs for each in (sample(2), [sample(2)]))
    assert (older.group, older.implementation) == (newer.group, "KernelBench sample")
    assert older.value == newer.value == 2_000_000


def test_without_a_level_samples_rank_only_within_their_file(tmp_path):
    found = read(tmp_path, SAMPLES, {"1": [sample(0.5)]}, BASELINE)
    first, second, _, other_file, baseline, *_ = found.runs
    assert first.group == second.group
    assert len({first.group, other_file.group, baseline.group}) == 3
    assert any("--level N" in note for note in found.notes)


def test_without_a_level_a_copy_of_the_file_adds_nothing(cli):
    assert cli.imports(cli.file("a.json", SAMPLES))["runs"] == counts(created=3)
    copy = cli.file("b.json", json.dumps(dict(reversed(SAMPLES.items())), indent=4))
    assert cli.imports(copy)["runs"] == counts(unchanged=3)


def test_other_levels_and_other_gpus_rank_apart(tmp_path):
    runs = [
        read(tmp_path, {"1": [sample(1, hardware=gpu)]}, level=level).runs[0]
        for level, gpu in ((1, "NVIDIA L40S"), (2, "NVIDIA L40S"), (1, "NVIDIA L4"))
    ]
    assert len({run.group for run in runs}) == 3


def test_a_baseline_keeps_its_own_levels_and_asks_to_be_named(tmp_path):
    found = read(tmp_path, BASELINE, level=2)
    assert [run.operation[12:] for run in found.runs] == [
        "level-1-problem-1",
        "level-1-problem-2",
        "level-2-problem-1",
    ]
    assert any("torch.compile" in note for note in found.notes)
    named = read(tmp_path, BASELINE, implementation="inductor")
    assert {run.implementation for run in named.runs} == {"inductor"}
    assert not any("torch.compile" in note for note in named.notes)


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        (failed_sample(False, compilation_error="expected a ';'"), "compile_error"),
        (failed_sample(False), "compile_error"),
        (failed_sample(False, cuda_error="CUDA Error: illegal memory access"), "runtime_error"),
        (failed_sample(False, other_error="error: CUDA out of memory."), "resource_exceeded"),
        (failed_sample(False, error="Evaluation timed out"), "timeout"),
        (failed_sample(True, runtime_error="no kernel image"), "runtime_error"),
        (failed_sample(True, correctness_issue="Output mismatch"), "incorrect_numerical"),
        (failed_sample(True, correctness_issue="Output shape mismatch: ..."), "incorrect_shape"),
        (failed_sample(True) | {"correctness": True}, "incomplete_evidence"),
        (
            failed_sample(True, error_during_performance="x") | {"correctness": True},
            "runtime_error",
        ),
    ],
)
def test_a_failed_sample_is_kept_with_its_cause_on_the_files_gpu(tmp_path, failure, status):
    failed, _ = read(tmp_path, {"1": [failure], "2": [sample(1)]}, level=1).runs
    assert (failed.status, failed.value, failed.gpu) == (status, None, "NVIDIA L40S")
    cause = next(iter(failure["metadata"].values()), None)
    assert failed.document.manifest.metadata.description == cause


def test_a_sample_that_names_no_gpu_needs_the_flag_unless_its_file_has_just_one(tmp_path):
    alone = {"1": [failed_sample(False)]}
    assert "--gpu NAME" in read(tmp_path, alone).refusals[0]
    assert read(tmp_path, alone, gpu="b200").runs[0].gpu == "NVIDIA B200"
    mixed = read(tmp_path, alone | {"2": [sample(1), sample(2, 1, "NVIDIA L4")]})
    assert len(mixed.runs) == 2
    assert mixed.refusals[0].startswith("input: 1.0: names no GPU")


def test_a_sample_with_an_excessive_speedup_ranks_with_a_warning(tmp_path):
    flagged = sample(0.5) | {"metadata": {"excessive_speedup": True}}
    found = read(tmp_path, {"1": [flagged]}, level=1)
    assert found.runs[0].document.eligible
    assert any("excessive speedup" in note for note in found.notes)


def test_a_bad_entry_is_refused_alone(tmp_path):
    level = {"1_a.py": stats("abc"), "notes": stats(1), "3_c.py": stats(1)}
    found = read(tmp_path, {"level1": level})
    assert [run.operation for run in found.runs] == ["kernelbench-level-1-problem-3"]
    assert [refusal.split(": ")[1] for refusal in found.refusals] == [
        "level1.1_a.py",
        "level1.notes",
    ]


def test_the_real_baseline_has_the_files_means_in_a_group_for_each_problem(cli, shared, tmp_path):
    path = shared / "samples/kernelbench/baseline_time_torch.json"
    expected = {
        f"kernelbench-level-{level[5:]}-problem-{name.split('_')[0]}": (each["mean"] * 10**6, "ns")
        for level, problems in json.loads(path.read_text(), parse_float=Decimal).items()
        for name, each in problems.items()
    }
    runs = read(tmp_path, path).runs
    assert {run.operation: (run.value, run.unit) for run in runs} == expected
    assert len({run.group for run in runs}) == 250
    assert cli.imports(path)["runs"] == counts(created=250)
    assert cli.imports(path)["runs"] == counts(unchanged=250)


def test_the_real_samples_have_the_files_runtimes_and_share_a_baselines_groups(
    cli, shared, tmp_path
):
    path = shared / "samples/kernelbench/eval_results.json"
    problems = json.loads(path.read_text(), parse_float=Decimal)
    baseline = {"level1": {f"{n}_a.py": stats(1, "NVIDIA GeForce RTX 4090") for n in problems}}
    runs, baselines = read(tmp_path, path, level=1).runs, read(tmp_path, baseline).runs
    for [each], run, beside in zip(problems.values(), runs, baselines, strict=True):
        assert (run.operation, run.document.eligible) == (beside.operation, each["correctness"])
        if each["correctness"]:
            assert (run.value, run.unit, run.group) == (each["runtime"] * 10**6, "ns", beside.group)
    assert cli.imports(path, "--level", 1)["runs"] == counts(created=54)
    assert cli.imports(path, "--level", 1)["runs"] == counts(unchanged=54)
