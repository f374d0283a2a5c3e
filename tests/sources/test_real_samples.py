"""Each harness's real files, beside the real catalog."""

import json

import pytest
from pymongo import MongoClient

from bench.rig import DOSSIER
from tests.support.api import Cli, counts

PAGES = {
    "mtp-shifted-embedding": (4, "121.0 µs", "submission/15494"),
    "nvfp4-decoder-attention": (1, "635.4 µs", "submission/6569"),
    "gqa-paged-prefill": (4, "11.4 µs", "submission/20310"),
}


@pytest.fixture(scope="module")
def url(mongo, catalog_url):
    """A copy of the real catalog, which these tests add to."""
    with MongoClient(catalog_url) as client:
        for name in client.catalog.list_collection_names(
            filter={"name": {"$ne": "system.profile"}}
        ):
            client.catalog[name].aggregate([{"$out": {"db": "samples", "coll": name}}])
        # The copy has no indexes, and is given them when it is first opened.
        client.samples.meta.update_one({"_id": "format"}, {"$unset": {"indexes": ""}})
    return mongo("samples")


@pytest.fixture
def cli(url, monkeypatch, tmp_path):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", url)
    return Cli(tmp_path)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("kernelbot", counts(created=3, unchanged=3)),
        ("kernelbot-scores", counts(unchanged=1)),
        ("trace/flashinfer-gemm", counts(created=25)),
        ("trace/sol-linear-backward", counts(created=3)),
        ("trace/flashinfer-rmsnorm", counts(created=2, unchanged=3)),
        ("liger", counts(created=2448)),
        ("triton", None),
    ],
)
def test_a_sample_adds_its_runs_once(cli, shared, sample, expected):
    arguments = [shared / "samples" / sample]
    if sample == "triton":
        rows = next(arguments[0].iterdir()).read_text().splitlines()[1:]
        expected = counts(created=2 * len(rows))
        arguments += ["--gpu=B200", "--unit=tflops", "--operation=matmul", "--axes=M,N,K"]
    assert cli.imports(*arguments)["runs"] == expected
    assert cli.imports(*arguments)["runs"] == counts(unchanged=sum(expected.values()))


def test_the_sol_reply_gives_the_runs_of_the_reference_pages(cli, shared):
    rehearsed = cli.imports(shared / "samples/sol-leaderboard", "--dry-run")
    assert cli.imports(shared / "reference/implementations.json")["refusals"] == []
    for name, (rank, display, external_id) in PAGES.items():
        path = shared / f"reference/{name}.json"
        [placed] = cli.imports(path)["ranks"]
        assert placed in rehearsed["ranks"]
        run = json.loads(cli("query", DOSSIER, f"--var=id={placed['id']}").stdout)["data"]["run"]
        assert run["manifest"] == json.loads(path.read_text())
        assert (run["rank"], run["externalId"]) == (rank, external_id)
        assert run["primaryMeasurement"]["display"] == display
        page = path.with_suffix(".page.txt").read_text()
        said = (run["sourceNative"]["summary"], run["workload"]["label"], run["comparisonKey"][:23])
        assert all(text in page for text in (*said, run["implementation"]["project"]["name"]))
    assert cli.imports(shared / "samples/sol-leaderboard")["runs"] == counts(unchanged=3)


def test_nvbench_is_checked_against_its_reference(cli, shared):
    folder = shared / "samples/nvbench"
    assert cli.imports(folder / "test_ref.json")["runs"] == counts(created=88, skipped=38)
    checked = cli("check", folder / "test_cmp.json", "--against=nvbench.example.axes", "--json")
    assert sum(case["ratio"] is not None for case in json.loads(checked.stdout)["cases"]) == 88
