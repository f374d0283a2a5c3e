"""KernelIndex's own answers on its public catalog."""

import io
import json
import re

import pytest
import zstandard

from bench.clients import every_run
from bench.rig import DOSSIER
from tests.support.api import disagreements_with_kernelindex, open_api


@pytest.fixture
async def api(catalog_url):
    async with open_api(catalog_url) as opened:
        yield opened


async def test_every_run_agrees_with_kernelindex(api):
    assert await disagreements_with_kernelindex(api) == []


async def test_the_kernelbot_reference_page(api, shared):
    run = await api(DOSSIER, id="2ae5c96bc233")
    assert run["manifest"] == json.loads((shared / "reference/nvfp4-dual-gemm.json").read_text())
    assert (run["rank"], run["externalId"]) == (31, "submission/383905/leaderboard")
    assert run["primaryMeasurement"]["display"] == "14.2 µs"
    assert run["sourceNative"]["summary"] == "leaderboard score s 0.000014154815661120938"
    assert run["workload"]["label"] == "suite of 4 cases · geomean score"
    assert run["environment"]["hardware"]["display"] == "NVIDIA B200 (sm_100)"
    assert run["implementation"] == {
        "name": "submission 383905",
        "revision": "submission-383905",
        "project": {"name": "crUst"},
    }
    assert round(run["compareWithLeader"]["entries"][1]["timesBehindBaseline"], 3) == 1.097
    assert await api.run(run["upstreamId"], f'rankAsOf(at: "{run["observedAt"]}")') == {
        "rankAsOf": 24
    }
    best = await api.board(run["id"], "standings(by: {bestPerProject: true})")
    assert (len(best), best[8]) == (22, (9, run["id"]))


async def test_the_records_are_those_of_the_export(api, export):
    with zstandard.open(export) as stream:
        rows = [json.loads(line) for line in io.BufferedReader(stream) if b"record_events" in line]
    query = """query($after: String) { records(first: 100, after: $after) {
      nodes { run { upstreamId } } pageInfo { hasNextPage endCursor } } }"""
    ours, info = [], {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        page = await api(query, after=info["endCursor"])
        ours, info = ours + [each["run"]["upstreamId"] for each in page["nodes"]], page["pageInfo"]
    assert len(ours) == 2948
    assert set(ours) == {row["row"]["runId"] for row in rows}


async def test_a_leader_far_ahead_is_an_outlier(api):
    warnings = (await api.run("8b27793e1912", "warnings { code message }"))["warnings"]
    assert any(w["code"] == "OUTLIER" and "4.1 times" in w["message"] for w in warnings)


@pytest.mark.parametrize(
    ("text", "slug"),
    [
        ("rmsnorm B200 bf16", r"(\d+-)?rmsnorm-h\d+"),
        ("RMS norm gpu:b200", r"(\d+-)?rmsnorm-h\d+"),
        ("nvfp4 dual gemm b200", "gpumode-nvfp4-dual-gemm"),
        ("matmul nvfp4 b200", "gpumode-nvfp4-gemm"),
        ("paged decode b200 batch_size=1", r".*paged-decode.*"),
    ],
)
async def test_search_finds_the_right_operation_first_on_that_gpu_alone(api, text, slug):
    query = """query($text: String!) { search(query: $text, first: 100) { groups { nodes {
      workload { operation { slug } } environment { hardware { product } } } } } }"""
    groups = (await api(query, text=text))["groups"]["nodes"]
    assert re.fullmatch(slug, groups[0]["workload"]["operation"]["slug"])
    assert {group["environment"]["hardware"]["product"] for group in groups} == {"NVIDIA B200"}


async def test_thousands_of_runs_have_an_efficiency_and_none_beats_its_gpu(api):
    runs = await every_run(api, "id efficiency { fraction bound } whyNoEfficiency")
    found = {run["id"][7:19]: run["efficiency"] for run in runs if run["efficiency"]}
    assert len(found) >= 3512
    assert all(bool(run["efficiency"]) != bool(run["whyNoEfficiency"]) for run in runs)
    assert max(each["fraction"] for each in found.values()) < 1
    assert found["4f70e984201a"] == {"fraction": pytest.approx(0.70, abs=0.005), "bound": "COMPUTE"}
    assert found["67f3b70c62f4"] == {"fraction": pytest.approx(0.62, abs=0.005), "bound": "MEMORY"}
