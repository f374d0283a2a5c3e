"""A file gives the same runs locally, by `--url`, by `POST /imports` and by `importCreate`."""

import gzip
import json
from contextlib import ExitStack
from urllib.parse import quote

import httpx2
import pyarrow.parquet
import pytest
from pydantic.alias_generators import to_camel
from pymongo import MongoClient

from bench.processes import Server, command, wait_for
from tests.sources.support import examples, examples_rocm
from tests.sources.test_untidy_files import TEXTS

pytestmark = pytest.mark.bulk
# A run without a date would get that of its import, and so another digest in each database.
DATED = {"observed-at": "2026-01-01T00:00:00Z"}
TABLE = {"gpu": "B200", "unit": "tflops", "operation": "matmul"}
SAMPLES = {
    "cutlass": {"gpu": "A100"},
    "flashinfer-csv": {"gpu": "H100"},
    "google-benchmark": {"gpu": "V100"},
    "history": {"gpu": "A100", "project": "cuda-jl", "branch": "master"},
    "kernelbench": {"gpu": "L40S", "level": "1"},
    "kernelbot": {},
    "kernelbot-scores": {},
    "liger": {},
    "nvbench": {},
    "nvbench-csv": {},
    "pytest-benchmark": {"gpu": "V100"},
    "sol-leaderboard": {},
    "trace/flashinfer-gemm": {},
    "trace/flashinfer-rmsnorm": {},
    "trace/sol-linear-backward": {},
    "triton": TABLE | {"axes": "M,N,K"},
}
CREATE = """mutation($input: ResultsInput!) { importCreate(input: $input) {
  import { id } refusals { cause } userErrors { message } } }"""
FACTS = ("_id", "document", "group", "implementation", "project", "source", "commit", "series")


class Ways:
    """Each has a database of its own, and all are given the same files in the same order."""

    def __init__(self, mongo, folder, stack):
        names = ("local", "url", "post", "graphql")
        self.urls = {name: mongo(f"way-{name}") for name in names}
        self.servers = {
            name: stack.enter_context(Server(folder, mongo_url=self.urls[name]))
            for name in names[1:]
        }
        self.tokens = {name: each.token("ci", "publish") for name, each in self.servers.items()}
        self.mongo = stack.enter_context(MongoClient(self.urls["local"]))

    def send(self, paths, flags, *, is_text=True):
        """Gives the runs that each way created."""
        options = [f"--{name}={value}" for name, value in flags.items()]
        local = command("import", *paths, *options, "--json", mongo_url=self.urls["local"])
        options.append(f"--url={self.servers['url'].url}")
        remote = command("import", *paths, *options, "--json", token=self.tokens["url"])
        assert local.returncode == remote.returncode == 0, local.stderr + remote.stderr
        replies = {"local": json.loads(local.stdout), "url": json.loads(remote.stdout)}
        files = [("file", (quote(str(path)), path.read_bytes())) for path in paths]
        replies["post"] = self._post("post", "/imports", params=flags, files=files)
        for part in ("runs", "otherRecordsCreated", "warnings", "tables", "skipped", "notRead"):
            assert replies["local"][part] == replies["url"][part] == replies["post"][part], part
        if is_text:
            given = {to_camel(name.replace("-", "_")): value for name, value in flags.items()}
            given["files"] = [{"name": str(path), "text": _text(path)} for path in paths]
            asked = {"query": CREATE, "variables": {"input": given}}
            payload = self._post("graphql", "/graphql", json=asked)["data"]["importCreate"]
            assert payload["refusals"] == payload["userErrors"] == []
            replies["graphql"] = self._ended("graphql", payload["import"]["id"])
        return {way: self._runs(way, reply["id"]) for way, reply in replies.items()}

    def _post(self, way, path, **options):
        headers = {"authorization": f"Bearer {self.tokens[way]}", "prefer": "wait=600"}
        reply = httpx2.post(self.servers[way].url + path, headers=headers, timeout=600, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def _ended(self, way, id):
        address = f"{self.servers[way].url}/imports/{id}.json"
        wait_for(lambda: httpx2.get(address).json()["state"] == "done", "the import")
        return {"id": id}

    def _runs(self, way, id):
        return list(self.mongo[f"way-{way}"].runs.find({"import_id": id}, FACTS).sort("_id"))


def _text(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode()


@pytest.fixture(scope="module")
def ways(mongo, tmp_path_factory):
    with ExitStack() as stack:
        yield Ways(mongo, tmp_path_factory.mktemp("ways"), stack)


def assert_alike(runs):
    assert runs["local"]
    for way, own in runs.items():
        assert own == runs["local"], way


def test_every_harness_has_its_sample_listed(shared):
    folders = {each.name for each in (shared / "samples").iterdir() if each.is_dir()}
    assert folders == {name.partition("/")[0] for name in SAMPLES}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_real_sample_gives_the_same_runs(ways, shared, sample, tmp_path):
    paths = sorted((shared / "samples" / sample).iterdir())
    if sample == "history":
        # Its other 300 commits would only add minutes.
        data = json.loads(_text(paths[0]).partition("=")[2])
        data["entries"] = {suite: commits[-12:] for suite, commits in data["entries"].items()}
        paths = [tmp_path / "data.js.gz"]
        paths[0].write_bytes(gzip.compress(f"window.BENCHMARK_DATA = {json.dumps(data)}".encode()))
    assert_alike(ways.send(paths, SAMPLES[sample] | DATED))


def test_an_example_of_each_format_gives_the_same_runs(ways, tmp_path):
    for logs in (False, True):
        names = [name for name in TEXTS if (name in examples_rocm.LOGS) == logs]
        for name in names:
            (tmp_path / name).write_text(TEXTS[name])
        flags = TABLE | DATED | ({} if logs else {"axes": "M,N"})
        assert_alike(ways.send([tmp_path / name for name in names], flags))


def test_files_that_are_not_utf_8_text_give_the_same_runs(ways, tmp_path):
    rows = pyarrow.Table.from_pylist([examples.SCORE | {"submission_id": 77}])
    pyarrow.parquet.write_table(rows, tmp_path / "rows.parquet")
    entries = json.dumps([{"name": "wide", "value": 3, "unit": "µs"}], ensure_ascii=False)
    (tmp_path / 'wide "1" 100%.json').write_text(entries, "utf-16")
    runs = ways.send(sorted(tmp_path.iterdir()), {"gpu": "T4"} | DATED, is_text=False)
    assert_alike(runs)
    assert len(runs["local"]) == 2
