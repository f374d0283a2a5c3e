"""A library's history changes nothing that the catalog answers."""

import json

import pytest

from bench.processes import command
from tests.support.api import ROOT, open_api, unverified

pytestmark = pytest.mark.bulk

RECORDS = """{ records(first: 100, orderBy: %s) {
  totalCount nodes { run { id } previous { id } } } }"""
RESOLVE = """query($asks: [Ask!]!) { resolve(asks: $asks) {
  problems exact { run { id rank } } near { run { id rank } } } }"""
# The history has benchmarks with such words too, as in `array/sorting/1d`.
WORDS = ["sort", "sorting", "prefix sum", "sum", "reduction", "matmul", "histogram", "vector add"]


async def answers(url):
    searches = json.loads((ROOT / "bench/searches.json").read_text())["expected"]
    async with open_api(url) as api:
        records = [await api(RECORDS % by) for by in ("NEWEST_OBSERVED", "NEWEST_PUBLISHED")]
        resolved = {
            (name, gpu): await api(RESOLVE, asks=[{"operation": name, "gpu": gpu}])
            for name in (*WORDS, *searches.values())
            for gpu in ("A100", "B200")
        }
    return records, resolved


async def test_the_newest_records_and_the_answers_of_resolve_stay(shared, export, new_url):
    assert command("import", export, mongo_url=new_url).returncode == 0
    records, resolved = await answers(new_url)
    assert sum(bool(each["exact"] or each["near"]) for [each] in resolved.values()) > 40
    history = shared / "samples/history/data.js.gz"
    done = command("import", history, "--project=cuda-jl", "--gpu=A100", mongo_url=new_url)
    assert done.returncode == 0, done.stderr

    records_after, resolved_after = await answers(new_url)
    assert records_after == records
    assert {ask: each for ask, each in resolved_after.items() if each != resolved[ask]} == {}
    async with open_api(new_url) as api:
        project = await api('{ project(slug: "cuda-jl") { runCount leadCount } }')
        assert project == {"runCount": 18_592, "leadCount": 56}
        assert await unverified(api.service.store) == []
