"""Contests: their entries, their close and their events."""

import asyncio

import pytest

from bench.factories import at_commit, entry, id_of
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.resolvers.access import contests
from tests.support.accounts import (
    STANDINGS,
    close,
    contest,
    contest_on,
    in_hours,
    next_millisecond,
    order,
    try_contest,
)
from tests.support.api import faults

REFERENCES = [entry(1, "reference", size=size) for size in (1, 2)]
ROWS = "standings { nodes { rank project { slug } runs { id } } }"


async def enter(api, made):
    project = made["implementations"][0]["projectSlug"]
    assert faults(await api.send(made, token=await api.held(project))) == []
    return id_of(made)


async def test_its_entries_are_the_runs_published_in_its_time(api):
    await enter(api, entry(2, "early", project="early"))
    await contest_on(api, *REFERENCES)
    for value, size, project in ((10, 1, "red"), (40, 2, "red"), (11, 1, "blue"), (30, 2, "blue")):
        await enter(
            api, entry(value, project, size=size, project=project, at="2020-01-01T00:00:00Z")
        )
    await enter(api, entry(5, "elsewhere", size=3, project="green"))
    await enter(api, entry(99, "slower", project="red"))
    await close(api)
    await enter(api, entry(3, "late", project="red", at="2020-01-01T00:00:00Z"))
    rows = (await contest(api))["standings"]["nodes"]
    assert [(r["project"]["slug"], r["entered"], r["wins"]) for r in rows] == [
        ("blue", 2, 1),
        ("red", 2, 1),
    ]
    assert [row["geomeanTimesBehindLeader"] for row in rows] == pytest.approx(
        [1.1**0.5, 0.75**-0.5]
    )


async def test_one_that_has_yet_to_open_has_no_entries(api):
    await contest_on(api, *REFERENCES, opensAt=in_hours(0.5))
    await enter(api, entry(project="red"))
    assert await contest(api, "state standings { totalCount }") == {
        "state": "UPCOMING",
        "standings": {"totalCount": 0},
    }
    assert (await api("{ contests(state: OPEN) { nodes { slug } } }"))["nodes"] == []


async def test_a_wide_interval_wins_no_tie(api):
    await contest_on(api, REFERENCES[0])
    await enter(api, entry(10, "a", project="red", interval=(9, 11)))
    await enter(api, entry(50, "b", project="blue", interval=(1, 99)))
    assert [row["wins"] for row in (await contest(api))["standings"]["nodes"]] == [1, 0]


async def test_before_the_close_an_entrant_may_withdraw_an_entry_but_not_bring_it_back_after(api):
    await contest_on(api, REFERENCES[0])
    best = await enter(api, entry(5, "best", project="red"))
    await enter(api, entry(20, "other", project="red"))
    await enter(api, entry(10, "theirs", project="blue"))
    assert await api.retract(best, await api.held("red")) == []
    assert await order(api) == ["blue", "red"]
    await close(api)
    assert await api.reinstate(best, await api.held("red")) == []
    assert await order(api) == ["blue", "red"]


async def test_after_the_close_nothing_that_an_entrant_does_changes_the_standings(api):
    await contest_on(api, REFERENCES[0])
    red = await api.held("red")
    best = await enter(api, at_commit(1, 5, project="red"))
    blue, other = await enter(api, entry(10, "b", project="blue")), entry(30, "c", project="blue")
    await enter(api, other)
    await close(api)
    final = await contest(api, ROWS)
    assert [row["runs"] for row in final["standings"]["nodes"]] == [[{"id": best}], [{"id": blue}]]

    await enter(api, at_commit(2, 50, project="red"))
    assert await api.ranks([best]) == [None]
    assert await contest(api, ROWS) == final
    assert await api.retract(best, red) == []
    assert await api.supersede(blue, id_of(other), await api.held("blue")) == []
    assert await contest(api, f"{ROWS} withdrawnEntries {{ run {{ id }} }}") == final | {
        "withdrawnEntries": []
    }


async def test_a_moderator_changes_closed_standings_and_the_contest_says_so(api):
    await contest_on(api, REFERENCES[0])
    cheat = await enter(api, entry(1, "cheat", project="red"))
    for value, project in ((5, "green"), (10, "blue"), (20, "red")):
        await enter(api, entry(value, project, project=project))
    await close(api)
    await api.retract(cheat, await api.held("red"))  # This must not shield it.
    assert await api.retract(cheat) == []
    assert await api.mutate('projectSuspend(slug: "green", reason: "Copied")') == []
    assert await order(api) == ["blue", "red"]
    fields = """withdrawnEntries { run { id } act { action reason } }
      suspendedProjects { slug suspension { reason } }"""
    assert await contest(api, fields) == {
        "withdrawnEntries": [
            {"run": {"id": cheat}, "act": {"action": "RETRACTED", "reason": "It cheated"}}
        ],
        "suspendedProjects": [{"slug": "green", "suspension": {"reason": "Copied"}}],
    }
    await api.reinstate(cheat)
    await api.mutate('projectReinstate(slug: "green", reason: "Not so")')
    assert await order(api) == ["red", "green", "blue"]
    assert await contest(api, fields) == {"withdrawnEntries": [], "suspendedProjects": []}


async def test_a_cheat_cannot_cover_a_moderators_retraction_with_an_act_of_its_own(api):
    await contest_on(api, REFERENCES[0])
    cheat, other = [await enter(api, entry(n, f"k{n}", project="red")) for n in (2, 9)]
    await api.retract(cheat)
    assert await api.supersede(cheat, other, await api.held("red")) == []
    [shown] = (await contest(api, "withdrawnEntries { act { reason } }"))["withdrawnEntries"]
    assert shown == {"act": {"reason": "It cheated"}}


async def test_an_entrant_who_is_held_to_no_project_is_no_moderator(api):
    def result(value):
        return {"gpu": "T4", "results": [{"name": "softmax", "value": value, "unit": "us"}]}

    red, fields = await api.token("red", [Scope.PUBLISH]), "id runs { nodes { id } }"
    sent = (await api.imports(fields, red, project="red", **result(1)))["import"]
    group = await api.group(sent["runs"]["nodes"][0]["id"], "id")
    await try_contest(api, groups=[group["id"]], opensAt=in_hours(-1))
    await api.imports("id", await api.held("blue"), **result(2))
    assert await api.mutate(f'importRetract(id: "{sent["id"]}", reason: "Why")', red) == []
    await close(api)
    assert await api.mutate(f'importReinstate(id: "{sent["id"]}", reason: "Why")', red) == []
    assert await order(api) == ["blue"]


async def test_an_import_says_which_contest_it_enters(api):
    given = {"gpu": "T4", "results": [{"name": "softmax", "value": 3, "unit": "us"}]}
    fields = "runs { nodes { comparisonGroup { id } } }"
    [run] = (await api.imports(fields, await api.token(), **given))["import"]["runs"]["nodes"]
    await next_millisecond()
    await try_contest(api, groups=[run["comparisonGroup"]["id"]])
    red = await api.held("red")
    for gpu, enters in (("T4", True), ("A10", False)):
        sent = await api.imports("id", red, dry_run=True, **given | {"gpu": gpu})
        assert any("enters the contest cup" in each for each in sent["warnings"]) == enters


@pytest.mark.parametrize(
    ("given", "code", "field"),
    [
        ({"slug": "The Cup"}, "INVALID", "slug"),
        ({"slug": "cup"}, "CONFLICT", "slug"),
        ({"slug": "new"}, "CONFLICT", "slug"),
        ({"title": "Two\nlines"}, "INVALID", "title"),
        ({"description": "x" * 4001}, "INVALID", "description"),
        ({"groups": []}, "INVALID", "groups"),
        ({"groups": ["nowhere"]}, "NOT_FOUND", "groups"),
        ({"closesAt": "2020-01-01"}, "INVALID", "closesAt"),
        ({"opensAt": "9000-01-01"}, "INVALID", "closesAt"),
    ],
)
async def test_a_refusal_names_the_field(api, given, code, field):
    groups = await contest_on(api, REFERENCES[0])
    made = await try_contest(api, **{"slug": "other", "groups": groups, **given})
    assert faults(made) == [(code, ["input", field])]


async def test_the_close_can_be_moved_until_it_has_come(api):
    await contest_on(api, REFERENCES[0], description="Be quick")
    later = in_hours(5)
    move = f'contestUpdate(slug: "cup", closesAt: "{later}")'
    assert await api.mutate(move) == []
    assert await contest(api, "closesAt description") == {
        "closesAt": later,
        "description": "Be quick",
    }
    await close(api)
    assert faults(await api.mutate(move)) == [("CONFLICT", ["closesAt"])]
    assert await api.mutate('contestUpdate(slug: "cup", title: "Over")') == []
    assert await api('{ node(id: "contest:cup") { ... on Contest { title } } }') == {
        "title": "Over"
    }


async def test_subscribers_hear_of_entries_suspensions_and_the_close(api):
    await contest_on(api, REFERENCES[0])
    query = f'subscription {{ contestChanged(slug: "cup") {{ contest {{ state {STANDINGS} }} }} }}'

    async def seen():
        found = (await heard())["data"]["contestChanged"]["contest"]
        return found["state"], len(found["standings"]["nodes"])

    async with api.subscribe(query) as heard:
        await enter(api, entry(size=9, project="red"))  # It is in another group.
        await enter(api, entry(project="red"))
        assert await seen() == ("OPEN", 1)
        await api.mutate('projectSuspend(slug: "red", reason: "Why")')
        assert await seen() == ("OPEN", 0)
        await close(api)
        await asyncio.gather(*(contests.announce_due(api.service.store) for _ in range(2)))
        await api.service.follower.catch_up()
        assert await seen() == ("CLOSED", 0)
    assert await contests.announce_due(api.service.store) is None
