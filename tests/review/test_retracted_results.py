"""What a moderator withdrew stays withdrawn, however it is sent again."""

import pytest

from bench.factories import at_commit, entry, id_of
from tests.support.api import faults, unverified
from tests.support.teams import LEADER, mine

FIELDS = "created withdrawn { run reason }"
EARLIER = "2020-01-01T00:00:00Z"
DISGUISES = {
    "another date": mine(at=EARLIER),
    "another spelling of the date": mine(at="2026-01-01T00:00:00.000Z"),
    "an interval": mine(interval=(800, 950)),
    "a source": mine(sourceNative={"source": "contest", "externalId": "1"}),
    "a check": mine(correctness={"comparator": "allclose"}),
    "another name": mine(name="renamed"),
    "a commit": at_commit(1, 900, name="mine", project="team"),
}


@pytest.fixture
async def team(api):
    await api.publish(LEADER)
    token = await api.held("team")
    await api.send(mine(), token=token)
    return token


@pytest.mark.parametrize("again", DISGUISES.values(), ids=DISGUISES)
async def test_a_retracted_result_stays_retracted_and_its_sender_is_told(api, team, again):
    await api.retract(id_of(mine()))
    reason = f"It repeats {id_of(mine())[7:19]}, which was retracted: It cheated"
    for dry_run in (True, False):
        sent = await api.send(again, FIELDS, dry_run, team)
        assert sent["withdrawn"] == [{"run": id_of(again), "reason": reason}]
    run = await api.run(id_of(again), "rank retraction { reason }")
    assert run == {"rank": None, "retraction": {"reason": reason}}
    assert await api.board(id_of(LEADER)) == [(1, id_of(LEADER))]
    assert faults(await api.reinstate(id_of(again), team)) == [("FORBIDDEN", ["id"])]
    assert await unverified(api.service.store) == []


async def test_a_superseded_result_stays_superseded(api, team):
    [measured] = await api.publish(mine(5000))
    await api.supersede(id_of(mine()), measured)
    await api.send(again := mine(at=EARLIER), token=team)
    run = await api.run(id_of(again), "rank supersession { by { id } }")
    assert run == {"rank": None, "supersession": {"by": {"id": measured}}}


async def test_a_trusted_token_does_not_bring_it_back_either(api, team):
    await api.retract(id_of(mine()))
    ids = await api.publish(mine(at=EARLIER), mine(license="MIT"), mine(name="another kernel"))
    assert await api.ranks(ids) == [None, None, 1]


async def test_another_value_or_another_team_is_not_blocked(api, team):
    await api.retract(id_of(mine()))
    await api.send(better := mine(901), token=team)
    await api.send(rival := entry(900, "theirs", project="rival"), token=await api.held("rival"))
    assert await api.ranks([id_of(rival), id_of(better)]) == [1, 2]


async def test_an_owner_who_retracted_by_mistake_may_send_it_again(api, team):
    await api.retract(id_of(mine()), team)
    sent = await api.send(again := mine(at=EARLIER), FIELDS, token=team)
    assert (sent["withdrawn"], await api.ranks([id_of(again)])) == ([], [1])


async def test_an_owner_cannot_reinstate_a_copy_that_they_kept_ready(api, team):
    await api.send(copy := mine(at=EARLIER), token=team)
    await api.retract(id_of(copy), team)
    await api.retract(id_of(mine()))
    assert faults(await api.reinstate(id_of(copy), team)) == [("FORBIDDEN", ["id"])]
    assert await api.reinstate(id_of(copy)) == []


async def test_a_series_may_measure_the_same_value_at_another_commit(api):
    first, second = (at_commit(number, 4096, project="team") for number in (1, 2))
    await api.send(first, token=await api.held("team"))
    await api.retract(id_of(first))
    await api.send(second, token=await api.held("team"))
    assert await api.ranks([id_of(second)]) == [1]


async def test_a_size_that_was_retracted_without_a_commit_may_be_measured_at_one(api):
    [first] = await api.publish(entry(4096, unit="bytes"))
    await api.retract(first)
    assert await api.ranks(await api.publish(at_commit(1, 4096, unit="bytes"))) == [1]


async def test_a_moderator_reinstates_a_repeat_or_frees_the_result(api, team):
    await api.retract(id_of(mine()))
    first, second, third = (mine(at=f"202{year}-01-01T00:00:00Z") for year in range(3))
    await api.send(first, token=team)
    await api.send(second, token=team)
    assert await api.reinstate(id_of(first)) == []
    await api.send(first, token=team)
    assert await api.reinstate(id_of(mine())) == []
    await api.send(third, token=team)
    assert await api.ranks(map(id_of, (mine(), first, second, third))) == [1, 1, None, 1]
    assert await unverified(api.service.store) == []
