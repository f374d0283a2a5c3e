"""Liger-Kernel's CSV, alone and beside KernelIndex's copy of it."""

import csv
import json

import pytest

from bench.factories import entry
from tests.sources.support import examples
from tests.sources.support.reading import read
from tests.sources.support.samples import partition, whole_nanoseconds
from tests.support.api import counts


def warns(summary):
    return any(
        "liger-kernel-bench" in each and "rank apart" in each for each in summary["warnings"]
    )


@pytest.fixture
def exported(cli):
    made = entry()
    made["runs"][0]["run"]["spec"]["sourceNative"] = {"source": "liger-kernel-bench"}
    return cli.file("exported.json", made)


def test_the_csv_warns_only_once_kernelindexs_copy_is_stored(cli, exported):
    path = cli.file("data.csv", examples.LIGER)
    assert not warns(cli.imports(path, "--dry-run"))
    assert cli.imports(exported)["runs"] == counts(created=1)
    summary = cli.imports(path)
    assert (summary["runs"], warns(summary)) == (counts(created=6), True)


def test_the_csv_warns_of_a_copy_in_the_same_command(cli, exported):
    assert warns(cli.imports(cli.file("data.csv", examples.LIGER), exported))


def test_the_real_csv_warns_beside_the_real_export(tmp_path, shared):
    paths = [shared / "samples/liger/all_benchmark_data.csv"]
    found = read(tmp_path, *paths, shared / "samples/liger-export.jsonl.zst")
    groups = {source: set() for source in ("liger-kernel", "liger-kernel-bench")}
    for run in found.runs:
        groups[run.document.source].add(run.group)
    assert all(groups.values()) and not set.intersection(*groups.values())
    assert warns({"warnings": found.notes})


def test_a_benchmark_with_no_configuration_writes_null(tmp_path):
    null, empty = (examples.LIGER.replace('"{""H"": 8}"', cell) for cell in ("null", ""))
    found = read(tmp_path, null)
    assert (found.ids, len(found.ids)) == (read(tmp_path, empty).ids, 6)


def test_the_real_csv_gives_its_values_units_and_groups(tmp_path, shared):
    path = shared / "samples/liger/all_benchmark_data.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    runs = read(tmp_path, path).runs
    for run, row in zip(runs, rows, strict=True):
        median = row["y_value_50"]
        expected = {"ms": (whole_nanoseconds(median), "ns"), "MB": (float(median), "mb")}
        assert (run.value, run.unit) == expected[row["metric_unit"]]
        assert run.operation == row["kernel_name"].replace("_", "-")
        assert run.gpu == row["gpu_name"]
    assert partition(run.group for run in runs) == partition(map(setting, rows))


def setting(row):
    config = json.loads(row["extra_benchmark_config_str"]) | {row["x_name"]: int(row["x_value"])}
    columns = ("kernel_name", "kernel_operation_mode", "metric_unit", "gpu_name")
    parameters = {name.lower(): value for name, value in config.items() if value is not None}
    return [row[name] for name in columns], sorted(parameters.items())
