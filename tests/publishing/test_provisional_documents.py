"""A held token sends a document before its rightful publisher does."""

import pytest

from bench.factories import bundle, digest, entry, id_of, operation
from kernelgraph.resolvers.publishing import backfills
from tests.support.api import faults, unverified
from tests.support.teams import LEADER, OFFICIAL, disguised, mine, suite

ATTRIBUTION = """rank title publishedBy source { slug } externalId moderation { action } manifest
  implementation { name project { slug } } workload { manifest operation { slug aliases } }"""


@pytest.fixture
async def team(api):
    return await api.held("team")


@pytest.mark.parametrize("runs_at_once", [200, 1])
async def test_sending_anothers_documents_first_gains_it_nothing(
    api, team, monkeypatch, runs_at_once
):
    monkeypatch.setattr(backfills, "RUNS_AT_ONCE", runs_at_once)
    forged = disguised(entry(1, "tiled"))
    assert faults(await api.send(bundle(disguised(LEADER), forged), token=team)) == []
    assert await api.retract(id_of(LEADER), team) == []

    assert (await api.send(LEADER))["created"] == 1
    assert await api.run(id_of(LEADER), ATTRIBUTION) == {
        "rank": 1,
        "title": "A run of tiled",
        "publishedBy": "admin",
        "source": {"slug": "gpumode-kernelbot"},
        "externalId": "submission/1/leaderboard",
        "moderation": [],
        "manifest": LEADER["runs"][0],
        "implementation": {"name": "tiled", "project": {"slug": "author"}},
        "workload": {
            "manifest": LEADER["workloads"][0],
            "operation": {"slug": "rmsnorm", "aliases": []},
        },
    }
    assert await api.run(id_of(forged), "retraction { reason }") == {
        "retraction": {"reason": "Its implementation belongs to the project author"}
    }
    assert faults(await api.reinstate(id_of(forged), team)) == [("FORBIDDEN", ["id"])]
    assert await api('{ runs(filter: {project: "author"}) { totalCount } }') == {"totalCount": 1}
    assert await unverified(api.service.store) == []


async def test_a_sources_run_is_the_sources_whatever_its_project_did_first(api, team):
    made = mine(sourceNative=OFFICIAL)
    await api.send(disguised(made), token=team)
    first = await api.run(id_of(made), "publishedAt")
    assert await api.retract(id_of(made), team) == []
    assert (await api.send(made))["created"] == 1
    assert await api.run(id_of(made), "title publishedBy publishedAt moderation { action }") == {
        "title": "A run of mine",
        "publishedBy": "admin",
        "moderation": [],
        **first,
    }
    assert await api.board(id_of(made), 'standings(by: {source: "gpumode-kernelbot"})') == [
        (1, id_of(made))
    ]
    assert faults(await api.retract(id_of(made), team)) == [("FORBIDDEN", ["id"])]
    assert await unverified(api.service.store) == []


async def test_a_moderators_retraction_outlasts_the_sources_copy(api, team):
    made = mine(sourceNative=OFFICIAL)
    await api.send(made, token=team)
    await api.retract(id_of(made))
    await api.send(made)
    assert await api.run(id_of(made), "rank source { slug } moderation { action }") == {
        "rank": None,
        "source": {"slug": "gpumode-kernelbot"},
        "moderation": [{"action": "RETRACTED"}],
    }
    assert await unverified(api.service.store) == []


async def test_an_identical_copy_without_a_source_leaves_the_run_to_its_team(api, team):
    await api.send(mine(), token=team)
    assert (await api.send(mine()))["unchanged"] == 1
    assert await api.retract(id_of(mine()), team) == []


async def test_a_team_gets_its_run_once_a_dispute_is_settled(api, team):
    made, rival = entry(project="rival"), await api.held("rival")
    await api.send(disguised(made), token=team)
    assert {code for code, _ in faults(await api.send(made, token=rival))} == {"FORBIDDEN"}
    await api.send({"implementations": made["implementations"]})
    assert (await api.send(made, token=rival))["created"] == 1
    assert await api.run(id_of(made), "rank title publishedBy") == {
        "rank": 1,
        "title": "A run of kernel",
        "publishedBy": "rival",
    }
    assert await api('{ runs(filter: {project: "rival"}) { totalCount } }') == {"totalCount": 1}
    assert await unverified(api.service.store) == []


async def test_a_rightful_run_is_no_duplicate_of_a_false_claim(api, team):
    made = entry(project="rival")
    await api.send(entry(project="team", interval=(900, 1100)), token=team)
    await api.send({"implementations": made["implementations"]})
    query = "mutation($bundle: JSON!) { runsPublish(bundle: $bundle, countOnce: true) { created } }"
    assert await api(query, await api.held("rival"), bundle=made) == {"created": 1}


async def test_an_operation_lists_the_trusted_suites_whoever_came_first(api, team):
    trusted = {"operations": [operation()], "workloads": [suite(operation())]}
    await api.send(trusted, token=team)
    await api.send(trusted)
    await api.send({"workloads": [suite(operation(), "other")]}, token=team)
    assert await api('{ operation(id: "rmsnorm") { suites { id } } }') == {
        "suites": [{"id": digest(suite(operation()))}]
    }


async def test_a_moderator_frees_a_name_that_a_held_token_took(api, team):
    squatter, rightful = operation("norm", dtype="fp8"), operation("norm")
    await api.send({"operations": [squatter]}, token=team)
    await api.send({"operations": [rightful]})
    assert await api('{ operation(id: "norm") { id } }') == {"id": digest(squatter)}
    assert await api.mutate('operationAliasRemove(id: "norm", alias: "norm")') == []
    await api.send({"operations": [squatter]}, token=team)
    assert await api('{ operation(id: "norm") { id } }') == {"id": digest(rightful)}
    assert await unverified(api.service.store) == []
