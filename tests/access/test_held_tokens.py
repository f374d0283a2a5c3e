"""What `publish` alone once allowed, tried with a token that is held to its own project."""

from datetime import UTC, datetime, timedelta

import pytest

from bench.factories import bundle, digest, entry, id_of, operation
from kernelgraph.catalog.access.viewers import Scope
from tests.support.api import faults, unverified
from tests.support.teams import LEADER, OFFICIAL, disguised, mine, project, suite


@pytest.fixture
async def team(api):
    return await api.held("team")


@pytest.fixture
def refused(api, team, database):
    """Sends a bundle that must be refused and write nothing. Gives the first cause."""

    async def send(given):
        events = database.events.count_documents({})
        errors = (await api.send(given, token=team))["userErrors"]
        assert {error["code"] for error in errors} == {"FORBIDDEN"}
        assert database.events.count_documents({}) == events
        return errors[0]["message"]

    return send


async def test_a_faster_copy_of_the_leader_is_refused(api, refused):
    await api.publish(LEADER)
    forged = entry(990, "tiled", project="author", sourceNative=OFFICIAL, at="2001-01-01T00:00:00Z")
    for given in (forged, {"runs": forged["runs"]}, disguised(forged)):
        assert "the project 'author', and the token is held to 'team'" in await refused(given)


async def test_its_own_run_counts_as_having_no_source(api, team):
    await api.publish(entry(500, "theirs", interval=(400, 600)))
    made = mine(510, interval=(450, 550), sourceNative=OFFICIAL)
    assert faults(await api.send(made, token=team)) == []
    fields = "rank publishedBy source { slug } externalId sourceNative { externalId }"
    assert await api.run(id_of(made), f"{fields} comparisonGroup {{ profile }}") == {
        "rank": 1,
        "publishedBy": "team",
        "source": None,
        "externalId": None,
        "sourceNative": {"externalId": "submission/1"},
        "comparisonGroup": {"profile": "STRICT_EXACT"},
    }
    assert await api('{ runs(filter: {source: "gpumode-kernelbot"}) { nodes { id } } }') == {
        "nodes": []
    }
    assert await api("{ sources { slug } }") == []
    await api.publish(LEADER)
    warnings = (await api.run(id_of(made), "warnings { code }"))["warnings"]
    assert {"code": "SELF_REPORTED"} in warnings
    assert await unverified(api.service.store) == []


async def test_it_cannot_publish_as_another_team_or_name_it(refused):
    assert "'rival'" in await refused(entry(project="rival"))
    assert "'rival'" in await refused({"projects": [project("rival", "Cheats")], **mine()})


async def test_it_cannot_pass_for_another_by_taking_their_name(api, team, refused):
    await api.send({"projects": [project("acme", "Acme Labs")]})
    assert "goes by the name" in await refused({"projects": [project("team", "ACME labs")]})
    rename = 'projectRename(slug: "team", name: "{}")'
    assert faults(await api.mutate(rename.format("Acme-Labs"), team)) == [("FORBIDDEN", ["name"])]
    await api.publish(entry(project="bare-slug"))
    assert faults(await api.mutate(rename.format("Bare Slug"), team)) == [("FORBIDDEN", ["name"])]
    assert await api.mutate('projectRename(slug: "acme", name: "🔥")') == []
    for name in ("🚀", "The Team"):
        assert await api.mutate(rename.format(name), team) == []
    assert await api('{ project(slug: "team") { name } }') == {"name": "The Team"}


async def test_it_cannot_claim_an_implementation_that_has_no_project(api, refused):
    await api.send({"implementations": [LEADER["implementations"][0]["manifest"]]})
    assert "belongs to no project" in await refused(disguised(LEADER))


async def test_it_cannot_claim_the_implementation_of_runs_that_came_first(api, refused):
    await api.send({"runs": LEADER["runs"]})
    claim = {"implementations": disguised(LEADER)["implementations"]}
    assert "belongs to no project" in await refused(claim)


async def test_it_must_say_whose_implementation_its_run_is_of(refused):
    assert "neither stored nor given" in await refused({"runs": mine()["runs"]})
    bare = {**mine(), "implementations": [mine()["implementations"][0]["manifest"]]}
    assert "Give it as {projectSlug, manifest}" in await refused(bare)


@pytest.mark.parametrize("held", [True, False])
async def test_no_token_takes_a_name_from_an_older_operation(api, team, held):
    older, second = operation("gemm"), operation("attention")
    await api.send({"operations": [older, {**older, "metadata": {"name": "matmul"}}, second]})
    for name in ("gemm", "matmul", digest(older)[7:]):
        newer = operation(name, dtype="fp8")
        sent = await api.send({"operations": [newer]}, token=team if held else None)
        assert faults(sent) == []
        assert await api(f'{{ operation(id: "{name}") {{ id }} }}') == {"id": digest(older)}
        assert await api(f'{{ operation(id: "{digest(newer)}") {{ slug }} }}') == {"slug": name}
    await api.send({"operations": [{**older, "metadata": {"name": "attention"}}]})
    assert await api('{ operation(id: "attention") { id } }') == {"id": digest(second)}


async def test_it_adds_neither_an_alias_nor_a_suite_to_anothers_operation(api, team):
    await api.publish(LEADER)
    given = {
        "operations": [{**operation(), "metadata": {"name": "any-word"}}],
        "workloads": [suite(operation())],
    }
    assert faults(await api.send(given, token=team)) == []
    assert await api('{ operation(id: "rmsnorm") { aliases suites { id } } }') == {
        "aliases": [],
        "suites": [],
    }


@pytest.mark.parametrize("held", [True, False])
async def test_one_failed_run_does_not_switch_ties_off(api, team, held):
    tied = await api.publish(
        entry(100, "a", interval=(90, 110)), entry(105, "b", interval=(95, 115))
    )
    failed = mine(status="timeout", sourceNative=OFFICIAL)
    assert faults(await api.send(failed, token=team if held else None)) == []
    assert await api.ranks(tied) == [1, 1]


@pytest.mark.parametrize("held", [True, False])
async def test_a_run_from_over_a_day_in_the_future_is_refused(api, team, held):
    async def send(ahead):
        at = (datetime.now(UTC) + ahead).strftime("%Y-%m-%dT%H:%M:%SZ")
        return await api.send(mine(at=at), token=team if held else None)

    for ahead in (timedelta(hours=25), timedelta(days=365 * 6900)):
        [error] = (await send(ahead))["userErrors"]
        assert (error["code"], error["field"]) == ("INVALID", ["bundle", "runs", "0"])
        assert "over a day in the future" in error["message"]
    assert (await send(timedelta(hours=23)))["created"] == 1


async def test_it_corrects_only_what_its_holder_published(api, team):
    first, second, by_admin = mine(1), mine(2), mine(3)
    await api.send(bundle(first, second), token=team)
    await api.publish(by_admin, LEADER)
    colleague = await api.held("team", name="colleague")
    assert faults(await api.retract(id_of(first), colleague)) == [("FORBIDDEN", ["id"])]
    assert faults(await api.retract(id_of(by_admin), team)) == [("FORBIDDEN", ["id"])]
    assert faults(await api.supersede(id_of(first), id_of(LEADER), team)) == [("FORBIDDEN", ["by"])]
    assert await api.supersede(id_of(first), id_of(second), team) == []
    assert await api.reinstate(id_of(first), team) == []


async def test_the_scope_moderate_reaches_only_a_held_tokens_own_projects(api):
    own, theirs = await api.publish(mine(), LEADER)
    lead = await api.token("lead", [Scope.MODERATE], ["team"])
    assert faults(await api.retract(theirs, lead)) == [("FORBIDDEN", ["id"])]
    assert await api.retract(own, lead) == []
    assert "held to no project" in await api.error("{ reports { totalCount } }", lead)


async def test_the_viewer_lists_its_projects(api):
    both = await api.token("both", [Scope.PUBLISH], ["a", "b_2"])
    assert await api("{ viewer { projects } }", both) == {"projects": ["a", "b_2"]}
    assert await api("{ viewer { projects } }", await api.token()) == {"projects": None}
