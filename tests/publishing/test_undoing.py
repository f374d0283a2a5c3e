"""Undoing an import, and reinstating it."""

import json

import pytest

from bench.factories import sha_of
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.resolvers.publishing.imports import undoing
from kernelgraph.resolvers.ranking import totals
from tests.support.api import counts, faults, unverified
from tests.support.importing import cases

RUNS = "id runs(first: 100) { nodes { id } }"


async def sent(api, token, value=10, count=3, **flags):
    given = {"gpu": "T4", "results": cases(count, value), **flags}
    record = (await api.imports(RUNS, token, **given))["import"]
    return record["id"], [run["id"] for run in record["runs"]["nodes"]]


async def undo(api, id, token=None):
    return faults(await api.mutate(f'importRetract(id: "{id}", reason: "Wrong GPU")', token))


async def reinstate(api, id, token=None):
    return faults(await api.mutate(f'importReinstate(id: "{id}", reason: "It was right")', token))


async def test_it_retracts_what_the_import_created_with_one_entry(api, database, store):
    team = await api.held("team")
    _, earlier = await sent(api, team, count=1)
    id, own = await sent(api, team)
    _, slower = await sent(api, await api.held("rival"), 20)
    before = database.events.count_documents({})
    assert await undo(api, id, team) == []
    assert await api.ranks(own + earlier) == [None, None, 1]
    assert sorted(await api.ranks(slower)) == [1, 1, 2]
    kinds = [each["type"] for each in database.events.find().sort("_id").skip(before)]
    assert [kind for kind in kinds if "retract" in kind or kind == "write"] == [
        "write",
        "import_retracted",
    ]
    assert await api.run(own[0], "retraction { reason } import { state moderation { by } }") == {
        "retraction": {"reason": "Wrong GPU"},
        "import": {"state": "RETRACTED", "moderation": [{"by": "team"}]},
    }
    assert await undo(api, id, team) == [("CONFLICT", ["id"])]
    assert await unverified(store) == []

    assert await reinstate(api, id, team) == []
    assert await api.ranks(own + slower) == [1, 1, 2, 2, 2]
    assert await api.run(own[0], "import { state }") == {"import": {"state": "DONE"}}
    assert await reinstate(api, id, team) == [("CONFLICT", ["id"])]
    assert await unverified(store) == []


async def test_an_undoing_that_fails_at_its_end_retracts_nothing(api, monkeypatch):
    id, own = await sent(api, await api.token())

    async def fail(transaction):
        raise RuntimeError("The last step failed")

    with monkeypatch.context() as patched, pytest.raises(AssertionError, match="went wrong"):
        patched.setattr(totals, "follow", fail)
        await undo(api, id)
    assert await api.ranks(own) == [1, 1, 1]


async def test_reinstating_frees_no_run_that_was_withdrawn_on_its_own(api):
    team = await api.held("team")
    id, (before, since, superseded, plain) = await sent(api, team, count=4)
    assert await api.retract(before) == await api.supersede(superseded, plain) == []
    assert await undo(api, id, team) == []
    assert await api.retract(since) == []
    assert await reinstate(api, id, team) == []
    assert await api.ranks([before, since, superseded, plain]) == [None, None, None, 1]


async def test_a_moderators_undoing_holds_runs_that_their_owner_had_withdrawn(api):
    team = await api.held("team")
    id, (retracted, superseded, plain) = await sent(api, team)
    await api.mutate(f'runRetract(id: "{retracted}", reason: "Bad timer")', team)
    await api.mutate(f'runSupersede(id: "{superseded}", by: "{plain}", reason: "Redone")', team)
    assert await api.ranks([retracted, superseded, plain]) == [None, None, 1]
    assert await undo(api, id) == []
    for run in (retracted, superseded):
        assert faults(await api.reinstate(run, team)) == [("FORBIDDEN", ["id"])]
    assert await reinstate(api, id) == []
    assert await api.ranks([retracted, superseded, plain]) == [None, None, 1]


async def test_a_sender_cannot_escape_a_moderator_by_undoing_first(api):
    team = await api.held("team")
    id, own = await sent(api, team)
    assert await undo(api, id, team) == await undo(api, id) == []
    assert await reinstate(api, id, team) == [("FORBIDDEN", ["id"])]
    assert faults(await api.reinstate(own[0], team)) == [("FORBIDDEN", ["id"])]
    assert await reinstate(api, id) == []
    assert await api.ranks(own) == [1, 1, 1]


async def test_a_sender_cannot_keep_a_copy_ready_for_a_retraction(api):
    team = await api.held("team")
    spare, _ = await sent(api, team, count=1, implementation="spare")
    assert await undo(api, spare, team) == []
    _, [cheat] = await sent(api, team, count=1, implementation="cheat")
    assert await api.retract(cheat) == []
    assert await reinstate(api, spare, team) == [("FORBIDDEN", ["id"])]


@pytest.mark.parametrize("projects", [[], ["team"]], ids=["trusted", "held"])
async def test_the_same_values_rank_once_they_are_sent_rightly(api, projects):
    token = await api.token("sender", [Scope.PUBLISH], projects)
    id, _ = await sent(api, token)
    assert await undo(api, id, token) == []
    _, mended = await sent(api, token, commit=sha_of(1), branch="main")
    assert await api.ranks(mended) == [1, 1, 1]


async def test_an_import_too_large_for_one_write_is_left_whole(api, monkeypatch):
    id, own = await sent(api, await api.token())
    monkeypatch.setattr(undoing, "MOST_RUNS", 2)
    assert await undo(api, id) == [("CONFLICT", ["id"])]
    assert await api.ranks(own) == [1, 1, 1]


def test_the_commands_list_undo_and_reinstate_a_local_import(cli):
    flags = [cli.file("r.json", cases(2)), "--gpu=T4", "--project=My Team"]
    first = cli.imports(*flags)
    [listed] = json.loads(cli("imports", "--project=My Team", "--json").stdout)
    assert (listed["id"], listed["by"], listed["created"]) == (first["id"], None, 2)
    assert "which created 2 runs" in cli("undo", first["url"]).stdout
    assert "retracted" in cli("imports").stdout
    assert cli.runs("rank moderation { by }") == [{"rank": None, "moderation": [{"by": None}]}] * 2

    again = cli.imports(*flags)
    assert again["runs"] == counts(unchanged=2)
    assert f"`kernelgraph undo {first['id']} --reinstate`" in again["warnings"][0]
    mended = cli.imports(*flags, f"--commit={sha_of(1)}", "--branch=main")
    assert [each["rank"] for each in mended["ranks"]] == [1, 1]
    assert cli("undo", first["id"], "--reinstate").exit_code == 0
    assert cli.runs("rank") == [{"rank": 1}] * 4
    assert "No import has the id" in str(cli("undo", "12ab").exception)
    assert cli("verify").exit_code == 0
