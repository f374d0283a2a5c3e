"""A run's page says what its harness left in doubt."""

import json

import httpx2

from bench.processes import command
from tests.sources.support.examples_kernel_libraries import flashinfer_row, sample, table
from tests.support.agents import over_http
from tests.support.pages import ask, words


def imported(server, path, text):
    path.write_text(text)
    done = command("import", path, "--gpu=B200", "--json", "--url", server.url, token=server.admin)
    return [each["id"] for each in json.loads(done.stdout)["ranks"]]


def page(server, id):
    return words(httpx2.get(f"{server.url}/runs/{id}", follow_redirects=True))


async def test_flashinfers_cupti_is_in_doubt_and_its_cuda_events_are_not(server, tmp_path):
    rows = table(flashinfer_row(), flashinfer_row(use_cupti=False))
    cupti, events = imported(server, tmp_path / "r.csv", rows)
    query = "query($id: ID!) { run(id: $id) { protocol { timer timerCaveat } } }"
    protocol = ask(server, query, id=cupti)["protocol"]
    assert protocol["timer"] == "cupti" and "CUDA events" in protocol["timerCaveat"]
    assert protocol["timerCaveat"] in page(server, cupti)
    async with over_http(server) as agent:
        assert protocol["timerCaveat"] in (await agent("run", id=cupti)).values()
    assert ask(server, query, id=events)["protocol"]["timerCaveat"] is None
    assert "CUPTI" not in page(server, events)


def test_a_sample_that_kernelbench_flagged_says_so(server, tmp_path):
    flagged = sample(0.5) | {"metadata": {"excessive_speedup": True}}
    [id] = imported(server, tmp_path / "r.json", json.dumps({"1": [flagged]}))
    assert "flagged it for an excessive speedup" in page(server, id)
