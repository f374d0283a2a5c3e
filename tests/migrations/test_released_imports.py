"""A file that a release read correctly adds nothing when a later one imports it again.

Release 81cdd75 wrote the database in formats/imports/. Beside the documents are the files, which
are in every format that it read, and the arguments with which it imported them.
"""

import pytest
from pymongo import MongoClient

from tests.migrations.released import FORMATS, restore
from tests.support.api import Cli, counts


@pytest.fixture
def released(new_url):
    return restore(FORMATS / "imports/database.json", new_url)


@pytest.fixture
def cli(new_url, released, monkeypatch, tmp_path):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    monkeypatch.chdir(tmp_path)
    made = Cli(tmp_path)
    for name, text in released["files"].items():
        made.file(name, text)
    return made


def added(url, released):
    """How many documents each collection has gained since the release wrote it."""
    with MongoClient(url) as client:
        gains = {
            name: client.get_default_database()[name].count_documents({}) - len(documents)
            for name, documents in released["collections"].items()
            if name not in ("events", "meta")
        }
    return {name: gain for name, gain in gains.items() if gain}


def test_each_file_adds_nothing_and_the_table_of_tops_ranks_right(cli, new_url, released):
    for each in released["imports"]:
        runs = cli.imports(*each["arguments"])["runs"]
        assert runs | {"skipped": 0} == counts(unchanged=each["runs"]), each["arguments"]
    assert added(new_url, released) == {}
    stored = cli.runs("rank implementation { name }")
    ranks = {run["implementation"]["name"]: run["rank"] for run in stored}
    assert (ranks["Fast"], ranks["Slow"]) == (1, 2)
    assert cli("verify").exit_code == 0


def test_later_files_that_spell_a_gpu_otherwise_join_the_stored_groups(cli, new_url, released):
    def changed(name, *swaps):
        text = released["files"][name]
        for old, new in swaps:
            text = text.replace(old, new)
        return cli.file(f"later/{name}", text)

    newer = ("Triton", "Newer")
    matmul = ["--unit=TFLOPS", "--operation=matmul", "--axes=M,N,dtype=bf16"]
    later = [
        [changed("commas.csv", newer), "--gpu=NVIDIA L40S", "--unit=ms", "--operation=softmax"],
        [changed("semicolons.csv", newer), "--gpu=h100", *matmul],
        [changed("tabs.tsv", newer), "--gpu=t4", "--operation=softmax"],
        [changed("liger.csv", ("rope,liger", "rope,newer"), ("80GB HBM3", "80gb hbm3"))],
        [
            "definition.json",
            changed("trace.jsonl", ("NVIDIA_H100", "NVIDIA H100"), ("scale_triton", "newer")),
        ],
        [changed("scores.json", ('"submission_id": 12', '"submission_id": 13'))],
    ]
    for arguments in later:
        assert cli.imports(*arguments)["runs"]["created"] > 0, arguments
        assert not added(new_url, released).keys() & {"groups", "environments"}, arguments
