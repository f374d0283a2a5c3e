"""Replies of the SOL-ExecBench leaderboard."""

import json

from tests.sources.support import examples
from tests.sources.support.reading import read
from tests.sources.support.samples import partition, whole_nanoseconds


def test_submissions_share_a_group_only_on_one_kernel_gpu_and_stack(tmp_path):
    changes = [
        {},
        {"username": "Team Eight"},
        {"kernel_name": "002_gemm"},
        {"gpu_type": "H100"},
        {"evaluation_stack_version": "v1.1"},
    ]
    runs = read(tmp_path, [examples.SOL | each | {"id": n} for n, each in enumerate(changes)]).runs
    assert partition(run.group for run in runs) == [0, 0, 2, 3, 4]


def test_the_sample_gives_its_values_units_and_groups(tmp_path, shared):
    path = shared / "samples/sol-leaderboard/submissions.json"
    rows = json.loads(path.read_text())["data"]["submissions"]
    runs = read(tmp_path, path).runs
    for run, row in zip(runs, rows, strict=True):
        assert (run.value, run.unit) == (whole_nanoseconds(row["latency_ms"]), "ns")
        assert run.operation == row["kernel_name"].replace("_", "-")
        assert run.gpu == f"NVIDIA {row['gpu_type']}"
        assert run.document.manifest.spec.source_native.metrics["sol_score"] == row["sol_score"]
    settings = [(r["kernel_name"], r["gpu_type"], r["evaluation_stack_version"]) for r in rows]
    assert partition(run.group for run in runs) == partition(settings)
