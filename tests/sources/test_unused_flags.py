"""The import says which flags did not reach a file's runs."""

import pytest

from tests.sources.support import examples, examples_harnesses, examples_kernel_libraries
from tests.sources.support.reading import read

FILES = {
    **examples_harnesses.JSON_FILES,
    **examples_harnesses.TABLES,
    **examples_kernel_libraries.JSON_FILES,
    **examples_kernel_libraries.TABLES,
    "liger": examples.LIGER,
    "trace": examples.TRACE,
    "sol": [examples.SOL],
    "scores": [examples.SCORE],
}


def unused(found):
    return [note for note in found.notes if note.startswith("No run of")]


@pytest.mark.parametrize("file", FILES.values(), ids=FILES)
def test_a_fixed_axis_that_keeps_no_runs_apart_is_pointed_out(tmp_path, file):
    plain, flagged = (read(tmp_path, file, gpu="T4", axes=axes) for axes in (None, "dtype=bf16"))
    assert [run.group for run in flagged.runs] == [run.group for run in plain.runs]
    [note] = unused(flagged)
    assert "--axes" in note and unused(plain) == []


def test_only_the_flags_that_a_format_does_not_use_are_named(tmp_path):
    found = read(tmp_path, examples.nvbench((1,)), implementation="a", operation="b", harness="c")
    assert unused(found) == ["No run of the format nvbench is changed by --operation or --harness."]


def test_a_version_that_overrules_the_flag_is_pointed_out(tmp_path):
    found = read(tmp_path, examples.TRACE, software={"torch": "2.9", "cuda": "12.8", "os": "x"})
    assert [note for note in found.notes if "--software" in note] == [
        "input gives pytorch the version '2.8.0', which overrules --software."
    ]
