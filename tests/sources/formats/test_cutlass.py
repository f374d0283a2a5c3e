import csv
from decimal import ROUND_HALF_UP, Decimal

import pytest

from kernelgraph.catalog.runs.measurements import all_measurements
from tests.sources.support.examples_kernel_libraries import TABLES, cutlass_row, table
from tests.sources.support.reading import read
from tests.support.api import counts


@pytest.fixture
def profile(tmp_path):
    return lambda *rows, **hints: read(tmp_path, table(*rows), gpu="A100", **hints)


def figures(run):
    return {each.key: each.value for each in all_measurements(run.document.manifest.spec)}


def test_kernels_of_other_tiles_rank_together_and_a_wrong_one_has_no_rank(cli):
    wrong = cutlass_row(Operation="gemm_wrong", Disposition="incorrect", Runtime=0.001)
    file = cli.file("report.gemm.csv", TABLES["cutlass"] + table(wrong))
    assert cli.imports(file, "--gpu", "A100")["runs"] == counts(created=3)
    assert cli.imports(file, "--gpu", "A100")["runs"] == counts(unchanged=3)
    runs = cli.runs("rank implementation { name } primaryMeasurement { value }")
    assert {
        run["implementation"]["name"]: (run["rank"], run["primaryMeasurement"]["value"])
        for run in runs
    } == {
        "gemm_64x64 (split_k_slices=2)": (1, 10_000),
        "gemm_128x64": (2, 12_500),
        "gemm_wrong": (None, 1000),
    }


def test_the_workload_is_the_problem_and_the_counts_are_further_measurements(profile):
    [run] = profile(cutlass_row()).runs
    assert (run.operation, run.gpu) == ("gemm", "NVIDIA A100")
    assert run.parameters == {
        "gemm_kind": "universal",
        "m": "512",
        "n": "256",
        "k": "128",
        "batch_count": "1",
        "a": "f16:row",
        "b": "f16:column",
        "c": "f32:column",
        "accum": "f32",
        "alpha": "1",
        "beta": "0",
    }
    assert figures(run) == {
        "latency:mean:ns": 12_500,
        "bytes:count:bytes": 720896,
        "flops:count:flop": 33816576,
    }


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("cta_n", 64, 128),
        ("warps_m", 2, 4),
        ("inst_k", 8, 16),
        ("cluster_m", 1, 2),
        ("cluster_n_fallback", 1, 2),
        ("stages", 3, 4),
        ("op_class", "simt", "tensorop"),
        ("split_k_mode", "serial", "parallel"),
        ("raster_order", "along_m", "along_n"),
        ("swizzle_size", 1, 4),
        ("use_pdl", "false", "true"),
        ("iterator_algorithm", "analytic", "optimized"),
    ],
)
def test_a_kernel_with_other_tuning_is_another_implementation_in_the_group(
    profile, name, one, other
):
    first, second = profile(*(cutlass_row({"m": 8, name: value}) for value in (one, other))).runs
    assert first.group == second.group
    assert first.document.implementation != second.document.implementation


def test_a_cluster_that_is_chosen_at_launch_is_in_the_name(profile):
    cluster = {"m": 8, "cluster_m": 4, "cluster_n": 2, "cluster_k": 1, "raster_order": "heuristic"}
    rows = [cutlass_row(cluster, Operation=f"gemm_{shape}") for shape in ("0x0x1", "4x2x1")]
    names = [run.implementation for run in profile(*rows).runs]
    assert names == ["gemm_0x0x1 (cluster=4x2x1)", "gemm_4x2x1"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"A": "f16:row"}, {"A": "f16:column"}),
        ({"accum": "f32"}, {"accum": "f16"}),
        ({"beta": 0}, {"beta": 0.5}),
        ({"op_class": "tensorop"}, {"op_class": "sptensorop"}),
        ({"Operation": "gemm_ue4m3xe2m1_ue4m3xe2m1"}, {"Operation": "gemm_ue8m0xe2m1_ue8m0xe2m1"}),
    ],
)
def test_other_types_layouts_sparsity_or_scales_rank_apart(profile, one, other):
    first, second = profile(cutlass_row(**one), cutlass_row(**other)).runs
    assert first.group != second.group


@pytest.mark.parametrize(
    ("kind", "problem", "others"),
    [
        (
            "conv2d",
            {"conv_kind": "fprop", "n": "8", "c": "64", "pad_h": "1", "filter": "f16:nhwc"},
            {"eq_gemm_provider": "none", "iterator_algorithm": "optimized"},
        ),
        (
            "grouped_gemm",
            {"problem_sizes": "'[16x32x64][8x8x8]'"},
            {"m": "", "runtime_input_datatype_a": "invalid"},
        ),
        ("trmm", {"m": "64", "side_mode": "left", "fill_mode": "lower"}, {"stages": 2}),
    ],
)
def test_each_kind_of_operation_has_its_own_parameters(profile, kind, problem, others):
    [run] = profile(cutlass_row(problem | others, OperationKind=kind)).runs
    assert (run.operation, run.parameters) == (kind.replace("_", "-"), problem)


@pytest.mark.parametrize(
    ("disposition", "status", "runtime", "expected"),
    [
        ("not_verified", "success", 0.5, [("passed", 500_000)]),
        ("Not verified", "Success", 0.5, [("passed", 500_000)]),
        ("incorrect", "success", 0.5, [("incorrect_numerical", 500_000)]),
        ("failed", "internal", 0, [("runtime_error", None)]),
        ("passed", "internal", 0, [("runtime_error", None)]),
        ("not_run", "success", 0, []),
        ("not_supported", "success", 0, []),
        ("not_verified", "not_supported", 0, []),
        ("passed", "success", 0, []),
    ],
)
def test_a_failure_is_kept_and_a_kernel_that_did_not_run_is_skipped(
    profile, disposition, status, runtime, expected
):
    found = profile(cutlass_row(Disposition=disposition, Status=status, Runtime=runtime))
    assert [(run.status, run.value) for run in found.runs] == expected
    assert (found.skipped.total(), found.refusals) == (1 - len(expected), [])


def test_a_library_competes_under_its_own_name(profile):
    kernel, library = profile(cutlass_row(), cutlass_row(Provider="cuBLAS")).runs
    assert (library.implementation, library.group) == ("cuBLAS", kernel.group)


def test_a_gemm_needs_no_column_for_its_kind(profile):
    row = {name: cell for name, cell in cutlass_row().items() if name != "OperationKind"}
    found = profile(row, row | {"Operation": "fprop_128x64"})
    assert [run.operation for run in found.runs] == ["gemm"]
    assert found.refusals == ["input:3: operationkind: required, but empty"]


def test_tags_and_the_runtime_of_each_device_are_no_part_of_the_workload(profile):
    found = profile({"build": "nightly", **cutlass_row(Runtime_0=0.012, Runtime_1=0.013)})
    [run], [plain] = found.runs, profile(cutlass_row()).runs
    assert (run.group, run.value) == (plain.group, plain.value)
    assert run.document.manifest.metadata.labels["build"] == "nightly"
    assert any("become labels" in note and "build" in note for note in found.notes)


def test_a_size_that_was_moved_to_the_front_is_no_tag(profile):
    assert profile({"m": 512} | cutlass_row()).runs[0].parameters["m"] == "512"


def test_the_profilers_printed_output_is_read_below_its_report(tmp_path):
    printed = "=====\n  Problem ID: 1\n  Runtime: 0.0125  ms\n\nCSV Results:\n\n"
    runs = read(tmp_path, printed + TABLES["cutlass"], gpu="A100").runs
    assert [run.value for run in runs] == [12_500, 10_000]


def test_rows_below_a_header_of_other_columns_are_not_misread(tmp_path):
    joined = table(cutlass_row({"m": 8, "n": 4})) + table(cutlass_row({"n": 8, "k": 4}))
    found = read(tmp_path, joined, gpu="A100")
    assert [run.parameters for run in found.runs] == [{"m": "8", "n": "4"}]
    assert found.refusals[0].startswith("input:3: a header of other columns")


def test_a_bad_row_is_refused_alone(profile):
    found = profile(cutlass_row(Runtime="abc"), cutlass_row(Disposition="fine"), cutlass_row())
    assert len(found.runs) == 1
    assert found.refusals == [
        "input:2: Runtime: 'abc' is not a number",
        "input:3: Disposition: 'fine' is not one that the profiler writes",
    ]


def test_the_file_needs_a_gpu(tmp_path):
    [refusal] = read(tmp_path, TABLES["cutlass"]).refusals
    assert "--gpu NAME" in refusal


def test_a_table_with_only_some_of_its_headings_is_left_to_the_table_reader(tmp_path):
    found = read(tmp_path, "Operation,m,Runtime,GFLOPs\na,512,0.025,10737.4\n", gpu="A100")
    assert not found.runs
    assert "--operation" in found.refusals[0]


def test_the_real_profile_has_the_files_times_in_a_group_for_each_shape(cli, shared, tmp_path):
    path = shared / "samples/cutlass/splitk.gemm.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    runs, groups = read(tmp_path, path, gpu="T4").runs, {}
    for row, run in zip(rows, runs, strict=True):
        ns = (Decimal(row["Runtime"]) * 10**6).to_integral_value(ROUND_HALF_UP)
        assert (run.value, run.unit, run.status) == (ns, "ns", "passed")
        assert run.implementation == f"{row['Operation']} (split_k_slices=4)"
        assert figures(run)["flops:count:flop"] == int(row["Flops"])
        assert figures(run)["bytes:count:bytes"] == int(row["Bytes"])
        assert [run.parameters[axis] for axis in "mnk"] == [row[axis] for axis in "mnk"]
        groups.setdefault(run.group, set()).add((row["m"], row["n"], row["k"]))
    assert list(map(len, groups.values())) == [1, 1]
    assert cli.imports(path, "--gpu", "T4")["runs"] == counts(created=60)
    assert cli.imports(path, "--gpu", "T4")["runs"] == counts(unchanged=60)
