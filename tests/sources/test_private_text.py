"""A file's folders and e-mail addresses are not published with its runs."""

import copy
import re

import pytest

from kernelgraph.sources.building import private
from tests.sources.support import examples
from tests.sources.support.examples_harnesses import google, google_row, pytest_report, pytest_test
from tests.sources.support.examples_kernel_libraries import failed_sample, flashinfer_row, table
from tests.sources.support.reading import read

PATH = "/scratch/lovelace/work/data.bin"


def trace():
    made = copy.deepcopy(examples.TRACE)
    made["workload"]["inputs"]["x"] = {"type": "safetensors", "path": PATH}
    return made


FILES = {
    "kernelbench": {"1": [failed_sample(False, compilation_error=f"{PATH}(3): lovelace@lab.org")]},
    "google": google(google_row("BM_a", 1, error_occurred=True, error_message=f"no {PATH}")),
    "flashinfer": table(flashinfer_row(repro_command=f"run --output_path {PATH} --mask={PATH}")),
    "pytest": pytest_report(pytest_test("t.py::t", "p0", p=f"UNSERIALIZABLE[PosixPath('{PATH}')]")),
    "pytest-id": pytest_report(pytest_test("t.py::t", f"8-{PATH}")),
    "trace": trace(),
}


@pytest.mark.parametrize("file", FILES.values(), ids=FILES)
def test_a_path_is_stored_as_its_files_name(cli, file):
    cli.imports(cli.file("results", file), "--gpu=B200")
    stored = str(cli.runs("manifest workload { manifest } implementation { manifest }"))
    assert re.search("…[0-9a-f]{0,4}/data.bin", stored) and "lovelace" not in stored


def test_cases_whose_paths_look_alike_still_rank_apart(tmp_path):
    tests = [pytest_test("t.py::t", size, path=f"/data/{size}/x") for size in ("big", "small")]
    first, second = read(tmp_path, pytest_report(*tests), gpu="T4").runs
    assert first.group != second.group


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/ada/a/b.py", line 3', 'File "…/b.py", line 3'),
        ("nvcc -I/home/ada/include -o /tmp/ada//k.o", "nvcc -I…/include -o …/k.o"),
        ("cannot write to /home/ada: full", "cannot write to …: full"),
        ("file:///Users/ada/k.cu", "file://…/k.cu"),
        (r"C:\Users\Ada King\k.cu(3): error", r"…\k.cu(3): error"),
        ("ask ada.king+gpu@lab.example.org", "ask …"),
    ],
)
def test_folders_and_addresses_are_left_out(text, shown):
    assert private.without_folders_or_addresses(text) == shown


@pytest.mark.parametrize(
    "text",
    ["https://docs.nvidia.com/cuda/a.html", "(a+b)/c/d", "5 / 5 GB/s", "blob/x/y.bin", "A@B.T"],
)
def test_links_sums_and_relative_paths_stay(text):
    assert private.without_folders_or_addresses(text) == text
