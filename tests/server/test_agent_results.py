"""The MCP tools that take an agent's own results: `check`, `rank` and `submit`."""

import json
import re

import httpx2
import pytest

from bench.factories import sha_of
from tests.support.agents import TRANSPORTS, over_http, over_stdio

pytestmark = pytest.mark.bulk
SHAPE = {"batch_size": 4096, "hidden_size": 4096, "dtype": "bf16"}
TABLE = {"name": "times.csv", "text": "N,tiled,naive\n1024,2,3\n2048,4,6\n"}


def result(operation, value, unit="us", **more):
    return {"operation": operation, "value": value, "unit": unit, "parameters": SHAPE} | more


def sent(*results, **more):
    return {"results": list(results), "gpu": "B200", "project": "Acme Labs"} | more


async def only(agent, tool, *results, **more):
    [placed] = (await agent(tool, **sent(*results, **more)))["results"]
    return placed


async def stored_runs(agent):
    return (await agent("graphql", query="{ runs { totalCount } }"))["data"]["runs"]["totalCount"]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_an_agent_submits_twice_and_learns_that_it_improved(server, transport):
    name = transport.__name__
    async with transport(server, server.admin) as agent:
        first = await only(agent, "submit", result(name, 20), implementation="v1")
        reply = await agent("submit", **sent(result(name, 16), implementation="v2"))
    [second] = reply["results"]
    assert (first["outcome"], first["rank"]) == ("first", "1 of 1")
    assert second["verdict"] == "It is 20% better than the project's best before, 20.0 µs."
    assert second["best_before"] == {"id": first["id"], "result": "20.0 µs", "implementation": "v1"}
    assert (second["rank"], second["times_better"]) == ("1 of 2", 1.25)
    assert reply["outcomes"] == {"improved": 1}
    assert (
        httpx2.get(f"{server.url}/imports/{reply['import']['id']}.json").json()["state"] == "done"
    )
    assert reply["import"]["url"].endswith(f"/imports/{reply['import']['id']}")


@pytest.mark.parametrize(
    ("unit", "value", "name", "outcome", "words"),
    [
        ("us", 125, "v2", "worse", "is 25% worse than the project's best before, 100.0 µs"),
        ("us", 100, "v2", "equal", "equals the project's best before"),
        ("us", 100, "v1", "stored_already", "stored already, and was the project's best"),
        ("us", 0, "v2", "unranked", "has no rank"),
        ("TFLOPS", 125, "v2", "improved", "is 25% better"),
        ("TFLOPS", 80, "v2", "worse", "is 20% worse"),
    ],
)
async def test_rank_foretells_what_submit_says(server, unit, value, name, outcome, words):
    operation = f"{outcome}_{unit}"
    async with over_http(server, server.admin) as agent, over_http(server) as stranger:
        await only(agent, "submit", result(operation, 100, unit), implementation="v1")
        again, before = (
            result(operation, value, unit, implementation=name),
            await stored_runs(agent),
        )
        foretold = await only(stranger, "rank", again)
        assert await stored_runs(agent) == before
        told = await only(agent, "submit", again)
    assert (told["outcome"], words in told["verdict"]) == (outcome, True)
    links = ("id", "url") if outcome != "stored_already" else ()
    assert foretold == {key: part for key, part in told.items() if key not in links}


async def test_the_best_before_is_neither_a_rivals_run_nor_one_of_the_same_submission(server):
    rivals = [result("tuned", n, implementation=f"r{n}") for n in (1, 2, 3)]
    tuned = [result("tuned", 10 + n, implementation=f"tile{n}") for n in range(30)]
    async with over_http(server, server.admin) as agent:
        await agent("submit", **sent(*rivals, project="rival"))
        assert (await only(agent, "submit", result("tuned", 50)))["outcome"] == "first"
        foretold, told = [await agent(tool, **sent(*tuned)) for tool in ("rank", "submit")]
    assert told["outcomes"] == {"improved": 30}
    for best in (foretold["results"][0], told["results"][0]):
        assert (best["times_better"], best["rank"]) == (5, "4 of 34")
        assert (best["leader"]["project"], best["leader"]["yours_is"]) == ("rival", "10× behind")


async def test_a_new_leader_is_told_how_far_ahead_of_another_project_it_is(server):
    async with over_http(server, server.admin) as agent:
        rival = await only(agent, "submit", result("led", 30), project="rival")
        for tool in ("rank", "submit"):
            behind = (await only(agent, tool, result("led", 10)))["runner_up"]
            assert (behind["id"], behind["yours_is"]) == (rival["id"], "3× ahead")


async def test_a_dry_run_links_to_no_run_that_is_not_stored(server):
    async with over_http(server) as agent:
        both = [result("unstored", n, implementation=f"v{n}") for n in (1, 2)]
        reply = await agent("rank", **sent(*both))
    assert reply["results"][1]["leader"]["implementation"] == "v1"
    assert not re.search('"(id|url)"', json.dumps(reply))


async def test_a_result_comes_with_its_efficiency_the_best_elsewhere_and_its_code(server):
    code = {"source": {"name": "kernel.py", "text": "x = 1\n"}, "license": "MIT"}
    async with over_http(server, server.admin) as agent:
        other = {"project": "rival", "answers": {"--harness": "do_bench"}}
        rival = await only(agent, "submit", result("rmsnorm", 20), **other)
        placed = [await only(agent, t, result("rmsnorm", 40), **code) for t in ("rank", "submit")]
        source = await agent("source", id=placed[1]["id"])
    for each in placed:
        best = each["best_elsewhere"]
        assert (best["id"], best["yours_is"]) == (rival["id"], "2× behind")
        assert each["efficiency"].endswith(" of the memory limit")
        assert each["warnings"][0].startswith("UNCONTESTED")
    assert (source["text"], source["license"]) == ("x = 1\n", "MIT")


async def test_stated_work_gives_any_operation_an_efficiency(server):
    async with over_http(server) as agent:
        bare = await only(agent, "rank", result("odd", 100))
        stated = await only(agent, "rank", result("odd", 100, flops=1e6, bytes=4e8))
    assert "give `flops` and `bytes`" in bare["why_no_efficiency"]
    assert stated["efficiency"].endswith(" of the memory limit")


async def test_check_judges_by_the_projects_best_or_by_a_branch(server):
    commit = {"commit": sha_of(1), "branch": "main", "license": "MIT"}
    async with over_http(server, server.admin) as agent:
        stored = await only(agent, "submit", result("checked", 100), **commit)
        slower = sent(result("checked", 150), **commit)
        failed = await agent("check", **slower)
        on_branch = await agent("check", **slower, against_branch="main")
        assert (await agent("check", **slower, tolerance="60%"))["passed"]
        assert (await agent("check", **slower, tolerance=["1%", "check*=50us"]))["passed"]
        ignored = await agent("check", **slower, ignore=["check*"])
        assert (ignored["passed"], ignored["cases"][0]["verdict"]) == (True, "IGNORED")
    for reply in (failed, on_branch):
        [case] = reply["cases"]
        assert (reply["passed"], case["verdict"], case["times_worse"]) == (False, "REGRESSION", 1.5)
        assert case["baseline_run"]["id"] == stored["id"]


async def test_a_files_questions_are_answered_in_a_second_call(server):
    answers = {"operation": "scan", "columns": "tiled,naive", "axes": "N", "unit": "ms"}
    async with over_http(server, server.admin) as agent:
        for tool in ("check", "rank", "submit"):
            asked = json.loads(await agent.error(tool, file=TABLE, gpu="B200"))["questions"]
            assert answers.keys() <= {each["answer_as"] for each in asked}
        reply = await agent("submit", file=TABLE, gpu="B200", answers=answers)
    assert (reply["outcomes"], "Give `project`" in reply["advice"]) == ({"first": 4}, True)


async def test_a_held_token_submits_for_its_own_project_alone(server):
    async with over_http(server, server.token("team", "publish", projects=["my_team"])) as agent:
        own = await only(agent, "submit", result("held", 5), project=None, implementation="v1")
        checked = await agent("check", **sent(result("held", 5), project=None, implementation="v1"))
        assert "held to 'my_team'" in await agent.error("submit", **sent(result("held", 4)))
    assert (own["project"], checked["against"]) == ("my_team", {"name": "my_team"})
    assert checked["passed"]


@pytest.mark.parametrize("transport", [over_http, over_stdio])
@pytest.mark.parametrize("scope", [None, "attest"])
async def test_submit_is_neither_listed_nor_run_without_the_right(server, transport, scope):
    async with transport(server, scope and server.token(transport.__name__, scope)) as agent:
        listed = {tool.name for tool in (await agent.client.list_tools()).tools}
        cause = await agent.error("submit", **sent(result("refused", 1)))
    assert listed & {"check", "rank", "submit"} == {"check", "rank"}
    assert "needs a token that may publish" in cause


async def test_replies_stay_short_with_2000_results_and_hide_no_loss(server):
    def many(value):
        return sent(*(result("many", value(n), parameters={"n": n}) for n in range(1, 2001)))

    later = many(lambda n: {700: 110, 900: 10}.get(n, 90))
    async with over_http(server, server.admin) as agent:
        await agent("submit", **many(lambda n: 100))
        replies = [await agent(tool, **later) for tool in ("check", "rank", "submit", "submit")]
    for reply in replies:
        assert reply["more"].startswith("Shows 8 of 2,000 ")
        assert len(json.dumps(reply)) < 10_000
    submitted, repeated = replies[2:]
    assert submitted["outcomes"] == {"improved": 1999, "worse": 1}
    assert [each["workload"] for each in submitted["results"][:2]] == ["n = 700", "n = 900"]
    assert repeated["outcomes"] == {"stored_already": 2000}


async def test_a_refused_result_is_named_beside_those_that_were_stored(server):
    async with over_http(server, server.admin) as agent:
        reply = await agent("submit", **sent(result("partly", 1), result("partly", 1, "??")))
    assert (reply["outcomes"], reply["import"]["refused"]) == ({"first": 1}, 1)
    assert reply["refused"][0].startswith("results: 1.unit: ")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("rank", {"gpu": "B200"}, "Give either `results` or `file`"),
        ("rank", sent(result("bad", 1), file=TABLE), "Give either `results` or `file`"),
        ("rank", sent(result("bad", 1), gpu=None), "Which GPU"),
        ("rank", sent(result("bad", 1, size=3)), "results.0.size: unknown field"),
        ("rank", sent(result("bad", 1), answers={"colour": "red"}), "'colour' is none of format"),
        ("rank", sent(result("bad", 1), answers={"gpu": "H100"}), "`answers.gpu` differ"),
        ("submit", sent(result("bad", 1, "??")), "'??' is not a unit"),
        ("submit", sent(result("bad", 1), commit="HEAD"), "40 hex digits"),
        ("submit", {"file": {"name": "results.json"}}, "file.text: required"),
        ("check", sent(result("bad", 1), against="a", against_branch="b"), "Give either `against`"),
    ],
)
async def test_bad_results_get_an_error_that_names_the_cause(server, tool, arguments, cause):
    async with over_http(server, server.admin) as agent:
        assert cause in await agent.error(tool, **arguments)
