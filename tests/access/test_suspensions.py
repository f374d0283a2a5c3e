"""Suspending a project or a person, and undoing that."""

import pytest

from bench.factories import at_commit, bundle, entry, id_of
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.resolvers.publishing import backfills
from tests.support.accounts import founder, open_to_all, person_id, signed_in, token_of
from tests.support.api import faults, unverified
from tests.support.source_code import KERNEL, naming, texts

SUSPEND, REINSTATE = (
    f'project{act}(slug: "red", reason: "Why")' for act in ("Suspend", "Reinstate")
)
ATTEST = 'attestationCreate(input: {run: "%s", type: %s, body: "Tried it"})'
SHOWN = "attestations { totalCount nodes { author } } attestationSummary { reproduced }"


@pytest.fixture
async def api(store):
    async with open_to_all(store) as opened:
        yield opened


async def test_a_suspended_projects_runs_leave_every_ranking_until_it_is_reinstated(api):
    [theirs] = await api.publish(entry(9, "slow", project="blue"))
    ours, _, newest = await api.publish(
        entry(5, "fast", project="red", at="2026-02-01T00:00:00Z"),
        *(at_commit(n, 7, project="red") for n in (1, 2)),
    )
    await api.rerun(ours, entry(5, "fast", project="red", at="2026-03-01T00:00:00Z"))
    query = """{ records { nodes { run { id } } } runs { nodes { id rank evidenceLevel } }
      project(slug: "red") { leadCount suspended series { totalCount } } }"""
    before = await api.answer(query)

    assert await api.mutate(SUSPEND) == []
    assert await api.board(theirs) == [(1, theirs)]
    for run in (ours, newest):
        assert await api.run(run, "ineligibleReasons") == {
            "ineligibleReasons": ["PROJECT_SUSPENDED"]
        }
    during = (await api.answer(query))["data"]
    assert during["records"]["nodes"] == [{"run": {"id": theirs}}]
    assert (during["project"]["leadCount"], during["project"]["suspended"]) == (0, True)
    assert await unverified(api.service.store) == []

    assert await api.mutate(REINSTATE) == []
    assert await api.answer(query) == before
    assert await unverified(api.service.store) == []


async def test_reinstating_a_project_leaves_its_retracted_runs_out(api):
    [run] = await api.publish(entry(project="red"))
    await api.retract(run)
    assert await api.mutate(SUSPEND) == await api.mutate(REINSTATE) == []
    assert await api.run(run, "ineligibleReasons") == {"ineligibleReasons": ["RETRACTED"]}


async def test_a_suspended_project_can_publish_nothing(api):
    ada = await founder(api, "ada", "red")
    senders = (ada, await token_of(api, ada, "ci", "red"), await api.held("red"))
    await api.send(naming(KERNEL, project="red"), token=ada)
    await api.mutate(SUSPEND)
    for sender in senders:
        for sent in (entry(project="red"), {"operations": entry()["operations"]}):
            [error] = (await api.send(sent, token=sender))["userErrors"]
            assert error["message"] == "A moderator has suspended the project red: Why"
        results = [{"name": "a", "value": 1, "unit": "us"}]
        assert faults(await api.imports("id", sender, gpu="T4", results=results)) == [
            ("FORBIDDEN", None)
        ]
    await api.mutate('projectCreate(slug: "blue", name: "Blue")', ada)
    assert faults(await api.send(entry(project="red"), token=ada)) == [("FORBIDDEN", None)]
    assert faults(await api.send(entry(project="blue"), token=ada)) == []
    assert [code for code, _ in faults(await api.send(texts(KERNEL), token=ada))] == ["FORBIDDEN"]
    renaming = 'projectRename(slug: "red", name: "Spam")'
    assert faults(await api.mutate(renaming, ada)) == [("FORBIDDEN", ["slug"])]


async def test_the_tokens_of_an_issuers_held_admin_stop_with_their_suspension(api):
    held = Viewer.of_subject("u-1", "ada", (Scope.PUBLISH, Scope.ADMIN), ("red",))
    ada = await signed_in(api, "ada", held)
    token = await token_of(api, ada, "ci", "red")
    await api.mutate(f'personSuspend(id: "{await person_id(api, ada)}", reason: "Spam")')
    assert faults(await api.send(entry(project="red"), token=token)) == [("FORBIDDEN", None)]


async def test_what_a_mirror_brings_of_a_suspended_project_has_no_rank(api):
    await api.publish(entry(project="red"))
    await api.mutate(SUSPEND)
    late = entry(3, "late", project="red")
    await api.send({key: late[key] for key in ("runs", "workloads")})
    await api.send(late)
    assert await api.ranks([*await api.publish(entry(4, project="red")), id_of(late)]) == [None] * 2
    assert await unverified(api.service.store) == []


async def test_another_process_finishes_a_large_suspension(api, monkeypatch):
    monkeypatch.setattr(backfills, "RUNS_AT_ONCE", 3)
    runs = await api.publish(*(entry(n, project="red") for n in range(1, 11)))
    with monkeypatch.context() as dying:
        dying.setattr(backfills, "_work_through", lambda *_: backfills.asyncio.sleep(0))
        assert await api.mutate(SUSPEND) == []
    assert await unverified(api.service.store) == []
    await backfills.finish_abandoned(api.service.store)
    assert await api.ranks(runs) == [None] * 10


async def test_verify_finds_a_suspended_projects_run_that_has_a_rank(api, database):
    await api.send(bundle(entry(project="red")))
    suspension = {"_id": "red", "of_person": False, "active": True, "reason": "Why"}
    database.suspensions.insert_one(suspension | {"at": database.runs.find_one()["published_at"]})
    assert any("suspended" in fault for fault in await unverified(api.service.store))


async def test_suspending_twice_or_what_does_not_exist_is_refused(api):
    assert faults(await api.mutate(SUSPEND)) == [("NOT_FOUND", ["slug"])]
    await api.publish(entry(project="red"))
    assert faults(await api.mutate(REINSTATE)) == [("CONFLICT", None)]
    await api.mutate(SUSPEND)
    assert faults(await api.mutate(SUSPEND)) == [("CONFLICT", None)]
    assert faults(await api.mutate('personSuspend(id: "red", reason: "Why")')) == [
        ("NOT_FOUND", ["id"])
    ]


async def test_a_suspended_persons_attestations_are_hidden_until_they_are_reinstated(
    api, monkeypatch
):
    monkeypatch.setattr(backfills, "_ATTESTATIONS_AT_ONCE", 2)
    [run] = await api.publish(entry())
    eve, bob = await signed_in(api, "eve"), await signed_in(api, "bob")
    for author, verdict in (*[(eve, "COULD_NOT_REPRODUCE")] * 4, (eve, "REPRODUCED")):
        assert await api.mutate(ATTEST % (run, verdict), author) == []
    await api.mutate(ATTEST % (run, "REPRODUCED"), bob)
    said = (await api.run(run, "attestations { nodes { id authorId } }"))["attestations"]["nodes"]
    await api.mutate(f'attestationHide(id: "{said[-1]["id"]}", reason: "A slip")', eve)
    id = said[-1]["authorId"]

    assert await api.mutate(f'personSuspend(id: "{id}", reason: "Spam")') == []
    assert await api.run(run, SHOWN) == {
        "attestations": {"totalCount": 1, "nodes": [{"author": "bob"}]},
        "attestationSummary": {"reproduced": 1},
    }
    assert await api(f'{{ node(id: "{said[1]["id"]}") {{ id }} }}') is None
    listed = await api("{ people(suspended: true) { nodes { name } } }", await api.token())
    assert listed["nodes"] == [{"name": "eve"}]
    assert await api.mutate(f'attestationHide(id: "{said[2]["id"]}", reason: "For good")') == []

    assert await api.mutate(f'personReinstate(id: "{id}", reason: "Sorry")') == []
    shown = await api.run(run, SHOWN)
    assert (shown["attestations"]["totalCount"], shown["attestationSummary"]["reproduced"]) == (
        4,
        2,
    )
    assert len(shown["attestations"]["nodes"]) == 4
    assert await unverified(api.service.store) == []


async def test_a_suspended_person_and_their_tokens_can_do_nothing_until_then(api):
    eve = await founder(api, "eve", "red")
    token, id = await token_of(api, eve, "ci", "red"), await person_id(api, eve)
    await api.mutate(f'personSuspend(id: "{id}", reason: "Spam")')
    for sender in (eve, token, await signed_in(api, "eve")):
        [error] = (await api.send(entry(project="red"), token=sender))["userErrors"]
        assert error["message"] == "A moderator has suspended your account"
    assert await api("{ viewer { suspension { reason } } }", eve) == {
        "suspension": {"reason": "Spam"}
    }
    await api.mutate(f'personReinstate(id: "{id}", reason: "Sorry")')
    assert faults(await api.send(entry(project="red"), token=token)) == []
