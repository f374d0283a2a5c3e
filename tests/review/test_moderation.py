"""Undoing a withdrawal, renaming a project and removing an alias."""

import pytest

from bench.factories import entry, id_of, operation
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.resolvers.review import corrections
from tests.support.api import faults, unverified

CAUSES = "subscription { leaderChanged { cause leader { id } } }"
STATE = "rank evidenceLevel comparisonGroup { rankedCount records { nodes { run { id } } } }"


@pytest.mark.parametrize("acts", [["retract"], ["supersede"], ["supersede", "retract"]])
async def test_reinstating_brings_back_ranks_and_records_and_keeps_each_act(api, acts):
    ids = await api.publish(
        *(entry(value, at=f"2026-0{n}-01T00:00:00Z") for n, value in enumerate((9, 5, 7, 3), 1))
    )
    before = [await api.run(id, STATE) for id in ids]
    for act in acts:
        await (api.retract(ids[1]) if act == "retract" else api.supersede(ids[1], ids[0]))
    assert await api.ranks(ids) == [3, None, 2, 1]
    assert await api.reinstate(ids[1]) == []
    assert [await api.run(id, STATE) for id in ids] == before
    run = await api.run(ids[1], "retraction { at } supersession { at } moderation { action by }")
    done = [{"retract": "RETRACTED", "supersede": "SUPERSEDED"}[act] for act in acts]
    assert run == {
        "retraction": None,
        "supersession": None,
        "moderation": [{"action": action, "by": "admin"} for action in (*done, "REINSTATED")],
    }
    assert faults(await api.reinstate(ids[1])) == [("CONFLICT", ["id"])]
    assert await unverified(api.service.store) == []


async def test_each_change_of_leader_names_its_cause(api):
    older, newer = entry(100, "older"), entry(100, "newer", at="2026-02-01T00:00:00Z")
    rerun = entry(104, "older")
    await api.publish(older)
    async with api.subscribe(CAUSES) as heard:
        await api.publish(newer)
        await api.retract(id_of(newer))
        await api.reinstate(id_of(newer))
        await api.rerun(id_of(older), rerun)
        await api.retract(id_of(rerun))
        await api.reinstate(id_of(rerun))
        events = [(await heard())["data"]["leaderChanged"] for _ in range(6)]
    assert [(each["cause"], each["leader"]["id"]) for each in events] == [
        ("NEW_RUN", id_of(newer)),
        ("WITHDRAWAL", id_of(older)),
        ("REINSTATEMENT", id_of(newer)),
        ("EVIDENCE", id_of(older)),
        ("EVIDENCE", id_of(newer)),
        ("EVIDENCE", id_of(older)),
    ]
    assert await api.run(id_of(older), "evidenceLevel") == {"evidenceLevel": "VERIFIED"}


async def test_a_profile_follows_the_eligible_runs_and_so_goes_back(api):
    older = entry(100, "a", interval=(90, 110))
    newer = entry(105, "b", interval=(95, 115), at="2026-02-01T00:00:00Z")
    *tied, native = await api.publish(older, newer, entry(900, sourceNative={"source": "contest"}))

    async def state():
        group = await api.group(native, "profile leader { id }")
        return group["profile"], group["leader"] and group["leader"]["id"], await api.ranks(tied)

    assert await state() == ("SOURCE_NATIVE", tied[0], [1, 2])
    await api.retract(native)
    assert await state() == ("STRICT_EXACT", tied[1], [1, 1])
    for id in tied:
        await api.retract(id)
    assert await state() == ("SOURCE_NATIVE", None, [None, None])


@pytest.mark.parametrize("scope", [Scope.PUBLISH, Scope.MODERATE])
async def test_an_owner_cannot_escape_a_moderator_by_retracting_first(api, scope):
    team, made = await api.token("team", [scope], ["team"]), entry(project="team")
    await api.send(made, token=team if scope is Scope.PUBLISH else None)
    assert await api.retract(id_of(made), team) == []
    assert faults(await api.retract(id_of(made), team)) == [("CONFLICT", ["id"])]
    assert await api.retract(id_of(made)) == []
    another = await api.token("another", [Scope.MODERATE])
    assert faults(await api.retract(id_of(made), another)) == [("CONFLICT", ["id"])]
    [refusal] = await api.reinstate(id_of(made), team)
    assert (refusal["code"], refusal["message"][:20]) == ("FORBIDDEN", "A moderator withdrew")


async def test_a_runs_history_has_a_limit_and_it_can_always_be_withdrawn(api, monkeypatch):
    monkeypatch.setattr(corrections, "MOST_ACTS", 2)
    [id] = await api.publish(entry())
    assert [await act(id) for act in (api.retract, api.reinstate, api.retract)] == [[], [], []]
    assert "too often" in (await api.reinstate(id))[0]["message"]


async def test_held_moderators_cannot_grow_a_history_by_taking_turns(api, monkeypatch):
    monkeypatch.setattr(corrections, "MOST_ACTS", 2)
    [id] = await api.publish(entry(project="team"))
    first, second = [await api.token(name, [Scope.MODERATE], ["team"]) for name in ("a", "b")]
    assert await api.retract(id, first) == await api.retract(id, second) == []
    assert "too often" in (await api.retract(id, first))[0]["message"]
    assert await api.retract(id) == []


async def test_renaming_a_project_shows_everywhere_and_refuses_bad_names(api):
    [id] = await api.publish(entry(project="acme"))
    for name in ("Acme", "<b>Acme</b> Labs"):
        assert await api.mutate(f'projectRename(slug: "acme", name: " {name} ")') == []
        run = await api.run(id, "implementation { project { slug name } }")
        assert run["implementation"]["project"] == {"slug": "acme", "name": name}
    for name in ("", "x" * 201, "two\\nlines"):
        call = f'projectRename(slug: "acme", name: "{name}")'
        assert faults(await api.mutate(call)) == [("INVALID", ["name"])]
    call = 'projectRename(slug: "nobody", name: "A")'
    assert faults(await api.mutate(call)) == [("NOT_FOUND", ["slug"])]
    assert await unverified(api.service.store) == []


async def test_a_removed_alias_finds_nothing_and_does_not_come_back(api):
    renamed = {"operations": [operation(), {**operation(), "metadata": {"name": "spam"}}]}
    await api.send(renamed)
    remove = 'operationAliasRemove(id: "{}", alias: "spam")'
    assert await api.mutate(remove.format("spam")) == []
    await api.send(renamed)
    assert await api('{ operation(id: "spam") { id } }') is None
    assert faults(await api.mutate(remove.format("rmsnorm"))) == [("NOT_FOUND", ["alias"])]
    assert faults(await api.mutate(remove.format("nothing"))) == [("NOT_FOUND", ["id"])]
