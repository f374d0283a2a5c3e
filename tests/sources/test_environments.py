"""Every spelling of a GPU leads to one group, and `--software` completes an environment."""

import copy

import pytest

from bench import factories
from kernelgraph.catalog.runs.manifests.environment import Hardware
from kernelgraph.sources.building import builders
from kernelgraph.sources.reading import AlreadyStored, KnownEnvironment
from tests.sources.support import examples
from tests.sources.support.reading import read
from tests.support.api import counts

TABLE = "N,a (ms)\n1,2\n"


def trace(**environment):
    found = copy.deepcopy(examples.TRACE)
    found["evaluation"]["environment"] = environment
    return found


def stored(*gpus):
    built = [builders.environment(Hardware(**gpu)) for gpu in gpus]
    return built, AlreadyStored(
        environments={each.id: KnownEnvironment(each.gpu, None) for each in built}
    )


@pytest.mark.parametrize(
    "spellings", [["l40s", "NVIDIA L40S", "NVIDIA_L40S"], ["Acme X9", "acme_x9"]]
)
def test_the_spellings_of_a_gpu_share_a_group(cli, spellings):
    for count, gpu in enumerate(spellings, 1):
        path = cli.file("t.csv", f"N,kernel{count} (ms)\n1,{count}\n")
        assert cli.imports(path, "--operation=op", "--gpu", gpu)["ranks"][0]["of"] == count
    assert len(cli.query("{ gpus { product } }")) == 1


def test_a_gpu_that_the_flag_names_is_the_one_that_a_trace_names(tmp_path):
    [named] = read(tmp_path, trace(hardware="NVIDIA B200")).runs
    [flagged] = read(tmp_path, trace(), gpu="b200").runs
    assert (flagged.gpu, flagged.document.id) == ("NVIDIA B200", named.document.id)


def test_a_liger_file_without_a_gpu_gets_the_tables_name(tmp_path):
    text = examples.LIGER.replace("NVIDIA H100", "").replace("NVIDIA A100", "")
    assert {run.gpu for run in read(tmp_path, text, gpu="b200").runs} == {"NVIDIA B200"}


@pytest.mark.parametrize(
    ("runner", "vendor", "product"),
    [
        ("L4x4", "nvidia", "NVIDIA L4"),
        ("MI250", "amd", "AMD Instinct MI250"),
        ("MI300x8", "amd", "AMD Instinct MI300X"),
        ("H200_Nebius", "nvidia", "NVIDIA H200"),
        ("TPUx4", "unknown", "TPUx4"),
    ],
)
def test_a_runner_has_its_gpus_vendor_and_stays_an_environment_of_its_own(
    tmp_path, runner, vendor, product
):
    [run] = read(tmp_path, [{**examples.SCORE, "runner": runner}]).runs
    gpu = run.environment.manifest.spec.hardware
    assert (gpu.vendor, gpu.product, gpu.form_factor) == (vendor, product, f"runner:{runner}")


def test_letter_case_does_not_split_a_runner(tmp_path):
    rows = [examples.SCORE, {**examples.SCORE, "submission_id": 13, "runner": "b200"}]
    first, second = read(tmp_path, rows).runs
    assert first.group == second.group


def test_a_stored_spelling_is_used_and_the_files_own_comes_first(tmp_path):
    (lower, upper), known = stored(
        {"vendor": "unknown", "product": "l40s", "architecture": "unknown"},
        {"vendor": "nvidia", "product": "NVIDIA L40S", "architecture": "unknown"},
    )
    for gpu, environment in (("l40s", lower), ("NVIDIA L40S", upper), ("L40S", lower)):
        [run] = read(tmp_path, TABLE, known=known, gpu=gpu, operation="op").runs
        assert run.environment == environment


def test_a_table_never_moves_to_the_environment_of_a_trace(tmp_path):
    _, known = stored({"vendor": "nvidia", "product": "NVIDIA B200", "architecture": "unknown"})
    [alone] = read(tmp_path, TABLE, gpu="NVIDIA B200", operation="op").runs
    [beside] = read(tmp_path, TABLE, known=known, gpu="NVIDIA B200", operation="op").runs
    assert alone.group == beside.group


@pytest.mark.parametrize("together", [False, True])
def test_a_later_environment_does_not_draw_a_file_out_of_its_group(cli, together):
    first = [cli.file("l.json", [{"name": "op", "value": 1, "unit": "us"}]), "--gpu=NVIDIA L40S"]
    later = cli.file("liger.csv", examples.LIGER.replace("NVIDIA H100", "NVIDIA L40S"))
    for command in [[*first, later]] if together else [first, [later]]:
        cli.imports(*command)
    stored = cli.query("{ environments { nodes { hardware { display } } } }")["nodes"]
    assert {"NVIDIA L40S", "NVIDIA L40S (sm_89)"} <= {
        each["hardware"]["display"] for each in stored
    }
    assert cli.imports(*first)["runs"] == counts(unchanged=1)


def test_software_gives_what_a_file_does_not_say(cli):
    path = cli.file("t.json", trace(hardware="B200", libs={"cuda": "13.0"}))
    flags = ["--software=cuda=12.8,Triton=3.4", "--software", "pytorch=2.9, driver=570.1"]
    assert cli.imports(path, *flags)["runs"] == counts(created=1)
    [run] = cli.runs("environment { manifest }")
    assert run["environment"]["manifest"]["spec"]["software"] == {
        "cudaToolkit": "13.0",
        "driver": "570.1",
        "framework": {"name": "pytorch", "version": "2.9"},
        "libraries": {"triton": "3.4"},
    }


def test_runs_on_other_software_rank_apart(cli):
    arguments = [cli.file("t.csv", TABLE), "--gpu=B200", "--operation=op"]
    for version in ("12.8", "13.0"):
        assert cli.imports(*arguments, f"--software=cuda={version}")["ranks"][0]["of"] == 1


@pytest.mark.parametrize("given", ["cuda", "=1", "cuda=", "cuda=1,CUDA=2", f"cuda={'1' * 101}"])
def test_software_that_is_no_list_of_versions_is_refused(cli, given):
    refused = cli("import", cli.file("t.csv", TABLE), "--software", given)
    assert refused.exit_code == 2 and "--software" in refused.stderr


async def test_the_api_pages_through_environments(api):
    names = [f"GPU {number}" for number in range(3)]
    await api.publish(*(factories.entry(5, gpu=name) for name in names))
    query = """query($after: String) { environments(first: 2, after: $after) {
      totalCount pageInfo { endCursor } nodes { hardware { product } } } }"""
    first = await api(query)
    second = await api(query, after=first["pageInfo"]["endCursor"])
    found = [node["hardware"]["product"] for node in first["nodes"] + second["nodes"]]
    assert (sorted(found), first["totalCount"]) == (names, 3)
