"""The field `check`."""

import asyncio
import json

import pytest

from bench.factories import benchmark_data
from tests.support.importing import cases, result

CHECK = """query($input: ResultsInput!, $against: BaselineInput!, $verdict: Verdict) {
  check(input: $input, against: $against) {
    passed geomeanTimesWorse markdown questions { field } refusals { cause }
    cases(verdict: $verdict) { totalCount nodes {
      name verdict timesWorse threshold result { value } baseline { value } series { branch }
    } }
  }
}"""
FLAGS = {"gpu": "B200", "project": "acme"}
NEW = [result("same", 100), result("slow", 400), result("fast", 50), result("new", 1)]


@pytest.fixture
async def past(api):
    history = dict.fromkeys(("same", "slow", "fast", "gone"), [100] * 9)
    files = [{"name": "data.js", "text": json.dumps(benchmark_data(history, "us"))}]
    assert (await api.imports("id", await api.token(), files=files, **FLAGS))["import"]


async def test_it_gives_the_commands_verdicts_without_a_token(api, past, cli, database):
    events = database.events.count_documents({})
    found = await api(CHECK, input=FLAGS | {"results": NEW}, against={"branch": "main"})
    rows = found["cases"]["nodes"]
    assert [(row["name"].split()[0], row["verdict"], row["timesWorse"]) for row in rows] == [
        ("slow", "REGRESSION", 4),
        ("gone", "NOT_MEASURED", None),
        ("same", "OK", 1),
        ("fast", "BETTER", 0.5),
        ("new", "NO_MATCH", None),
    ]
    assert rows[0] | {"name": ""} == {
        "name": "",
        "verdict": "REGRESSION",
        "timesWorse": 4,
        "threshold": 1.05,
        "result": {"value": 400_000},
        "baseline": {"value": 100_000},
        "series": {"branch": "main"},
    }
    assert (found["passed"], found["geomeanTimesWorse"]) == (False, pytest.approx(2 ** (1 / 3)))
    flags = ["--gpu=B200", "--project=acme", "--against-branch=main", "--markdown"]
    printed = await asyncio.to_thread(cli, "check", cli.file("new.json", NEW), *flags)
    assert found["markdown"] == printed.stdout.replace(
        "http://127.0.0.1:8000", "https://kg.example"
    )
    assert database.events.count_documents({}) == events


async def test_the_baseline_takes_tolerances_and_may_require_all(api, past):
    given, against = FLAGS | {"results": NEW}, {"name": "acme", "tolerances": ["slow=400%"]}
    assert (await api(CHECK, input=given, against=against))["passed"]
    found = await api(
        CHECK, input=given, against=against | {"requireAll": True}, verdict="NOT_MEASURED"
    )
    assert (found["passed"], found["cases"]["totalCount"]) == (False, 1)


async def test_the_baseline_takes_amounts_and_cases_to_ignore(api, past):
    given = FLAGS | {"results": NEW}
    assert (await api(CHECK, input=given, against={"name": "acme", "tolerances": ["300us"]}))[
        "passed"
    ]
    against = {"branch": "main", "ignore": ["sl*"]}
    found = await api(CHECK, input=given, against=against, verdict="IGNORED")
    assert found["passed"] and [each["timesWorse"] for each in found["cases"]["nodes"]] == [4]


@pytest.mark.parametrize(
    ("against", "cause"),
    [
        ({}, "give either"),
        ({"branch": "main", "name": "leader"}, "give either"),
        ({"name": "leader", "base": "abcdef1"}, "it needs --against-branch"),
        ({"name": "leader", "tolerances": ["0.05"]}, "write a percentage"),
        ({"branch": "main", "base": "abcdef1"}, "no run of acme was measured at the commit"),
    ],
)
async def test_a_bad_baseline_is_named(api, past, against, cause):
    assert cause in await api.error(CHECK, input=FLAGS | {"results": NEW}, against=against)


async def test_a_question_or_a_refusal_fails_it(api, past):
    asked = await api(CHECK, input={"results": NEW[:1]}, against={"name": "acme"})
    assert (asked["passed"], asked["questions"]) == (False, [{"field": "gpu"}])
    files = [{"name": "a", "text": json.dumps([NEW[0], result("slow", "much")])}]
    refused = await api(CHECK, input=FLAGS | {"files": files}, against={"name": "acme"})
    assert (refused["passed"], len(refused["refusals"])) == (False, 1)


async def test_one_request_can_afford_only_one(api):
    field = 'check(input: $input, against: {name: "leader"}) { passed }'
    twice = f"query($input: ResultsInput!) {{ a: {field} b: {field} }}"
    assert "KERNELGRAPH_MAX_COST" in await api.error(twice, input={"results": cases(1)})
