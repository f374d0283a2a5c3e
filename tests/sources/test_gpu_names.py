"""Whether a run's GPU is its file's or that of `--gpu`, and what the import says of it."""

import json

import pytest

from bench import factories
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs.manifests.environment import Hardware
from kernelgraph.sources.building import builders
from kernelgraph.sources.reading import AlreadyStored, KnownEnvironment
from tests.sources.support import examples, examples_harnesses
from tests.sources.support.examples_kernel_libraries import cutlass_row, sample, stats, table
from tests.sources.support.reading import read
from tests.support.api import counts

RADEON = "AMD Radeon Graphics"


def swapped(content, old):
    text = content if isinstance(content, str) else json.dumps(content)
    assert old in text
    return lambda gpu: text.replace(old, gpu)


FILES = {
    "kernelbench": lambda gpu: {"1": [sample(2.0, hardware=gpu)]},
    "baseline": lambda gpu: {"level1": {"1_a.py": stats(2.0, gpu), "2_b.py": None}},
    "trace": swapped(examples.TRACE, "NVIDIA B200"),
    "liger": swapped(examples.LIGER.replace("A100", "H100"), "NVIDIA H100"),
    "sol": swapped([examples.SOL], "B200"),
    "kernelbot": swapped([examples.KERNELBOT | {"problem_name": "mm"}], "AMD Instinct MI300X"),
    "scores": swapped([examples.SCORE], "B200"),
    "nvbench": swapped(examples.nvbench((0.001,)), "NVIDIA H100"),
    "nvbench-csv": swapped(examples_harnesses.NVBENCH_CSV, "NVIDIA T4"),
}
each_format = pytest.mark.parametrize("file", FILES.values(), ids=FILES)


def about_gpus(found):
    return [note for note in found.notes if "--gpu" in note]


@each_format
def test_a_file_that_overrules_the_flag_says_so(tmp_path, file):
    found = read(tmp_path, file("NVIDIA L4"), gpu="T4")
    assert {run.gpu for run in found.runs} == {"NVIDIA L4"}
    assert about_gpus(found) == ["input names the GPU 'NVIDIA L4', which overrules --gpu 'T4'."]


@each_format
def test_another_spelling_overrules_nothing(tmp_path, file):
    found = read(tmp_path, file("NVIDIA H100 80GB HBM3"), gpu="h100 sxm")
    assert found.runs and about_gpus(found) == []


@each_format
@pytest.mark.parametrize("name", [RADEON, "unknown"])
def test_the_flag_replaces_a_name_that_names_no_model(tmp_path, file, name):
    found = read(tmp_path, file(name), gpu="MI300X")
    assert {run.gpu for run in found.runs} == {"AMD Instinct MI300X"}
    assert (found.refusals, about_gpus(found)) == ([], [])


@pytest.mark.parametrize(
    "name",
    [
        *("AMD Radeon(TM) Graphics", "AMD Radeon™ Graphics", "AMD_Radeon_Graphics", "NVIDIA"),
        *("NVIDIA Graphics Device", "Graphics Device", "Unknown AMD GPU", "N/A", "-", "None"),
        *("cuda", "cuda:1", "Device 0", "GPU0", "Intel(R) Graphics [0x56a0]", "GeForce RTX"),
        *("sm_90a", "gfx942:sramecc+:xnack-"),
    ],
)
def test_a_maker_a_slot_or_an_architecture_names_no_model(name):
    assert gpus.names_no_model(name)


def test_listed_and_unlisted_models_are_models():
    unlisted = ["NVIDIA A2", "AMD Radeon 780M Graphics", "Radeon VII", "GTX 970", "昇腾", "cpu"]
    listed = [name for gpu in gpus.GPUS for name in gpu.names]
    assert [name for name in listed + unlisted if gpus.names_no_model(name)] == []


def test_two_gpus_that_a_driver_calls_alike_rank_apart(cli):
    for time, gpu in ((2.0, "MI300X"), (1.0, "MI355X")):
        path = cli.file("r.json", {"19": [sample(time, hardware=RADEON)]})
        assert cli.imports(path, "--level=1", "--gpu", gpu)["ranks"][0]["of"] == 1
    stored = {each["product"] for each in cli.query("{ gpus { product } }")}
    assert stored == {"AMD Instinct MI300X", "AMD Instinct MI355X"}


def test_the_import_says_it_in_text_in_json_and_in_a_dry_run(cli):
    arguments = [cli.file("t.json", examples.TRACE), "--gpu=T4"]
    said = "names the GPU 'NVIDIA B200', which overrules --gpu 'T4'."
    assert said in " ".join(cli("import", *arguments, "--dry-run").stderr.split())
    assert said in " ".join(cli("import", *arguments).stderr.split())
    assert any(said in each for each in cli.imports(*arguments)["warnings"])


def test_without_the_flag_a_makers_name_is_kept_and_its_ranks_are_warned_of(cli):
    done = cli.imports(cli.file("t.json", FILES["trace"](RADEON)))
    assert done["runs"] == counts(created=1)
    assert any("names no model" in each for each in done["warnings"])
    [run] = cli.runs("environment { hardware { product } } warnings { code }")
    assert run["environment"]["hardware"]["product"] == RADEON
    assert {"code": "UNNAMED_GPU"} in run["warnings"]


def test_without_the_flag_a_name_that_says_nothing_is_refused_unless_it_is_stored(tmp_path):
    file = FILES["kernelbench"]("unknown")
    found = read(tmp_path, file)
    assert found.runs == [] and "Pass --gpu" in found.refusals[0]
    old = builders.environment(
        Hardware(vendor="unknown", product="unknown", architecture="unknown")
    )
    known = AlreadyStored(environments={old.id: KnownEnvironment("unknown", None)})
    assert [run.environment for run in read(tmp_path, file, known=known).runs] == [old]


@pytest.mark.parametrize(("flag", "notes"), [(None, 0), ("B200", 0), ("NVIDIA", 0), ("T4", 1)])
def test_the_runner_called_nvidia_stays_a_b200(tmp_path, flag, notes):
    found = read(tmp_path, FILES["scores"]("NVIDIA"), gpu=flag)
    gpu = found.runs[0].environment.manifest.spec.hardware
    assert (gpu.product, gpu.form_factor) == ("NVIDIA B200", "runner:NVIDIA")
    assert len(about_gpus(found)) == notes


def test_a_manifest_overrules_the_flag_only_if_it_names_a_model(tmp_path):
    def given(gpu):
        return read(tmp_path, factories.bundle(factories.entry(gpu=gpu)), gpu="MI300X")

    assert "overrules --gpu" in given("NVIDIA B200").notes[0]
    unnamed = given(RADEON)
    assert unnamed.runs == [] and "--gpu cannot change a manifest" in unnamed.refusals[0]


def test_the_flag_overrules_google_benchmarks_context_and_says_so(tmp_path):
    def given(gpu):
        row = examples_harnesses.google_row("BM_a", 1)
        found = read(tmp_path, examples_harnesses.google(row, gpu_name=gpu), gpu="T4")
        return found.runs[0].gpu, len(about_gpus(found))

    assert given("NVIDIA L4") == ("NVIDIA T4", 1)
    assert given("Tesla T4") == given(RADEON) == ("NVIDIA T4", 0)


def test_cutlass_rows_that_are_tagged_with_another_gpu_rank_apart(tmp_path):
    tags = ["H100", "H100 PCIe", "node7", "A100"]
    rows = [{"gpu": tag, "seed": 4090} | cutlass_row() for tag in tags]
    found = read(tmp_path, table(*rows), gpu="H100")
    assert [run.gpu for run in found.runs] == [*["NVIDIA H100"] * 3, "NVIDIA A100"]
    assert len(about_gpus(found)) == 1
