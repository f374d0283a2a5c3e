"""Opening storage format 1 names each run's publisher, and derives each group's profile.

Release 81cdd75 wrote the database and the export in formats/owners/. The token `team` published
fast, failed and future, the OpenID subject user-4711 published newer and retracted cheat, and local
was imported without a token. The intervals of fast and newer overlap, but failed has `sourceNative`
and so kept them from tying.
"""

import json

import pytest
from pymongo import MongoClient

from bench.processes import command
from kernelgraph.db.admin import rebuilding
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import counts, faults, open_api, unverified

OWNERS = FORMATS / "owners"
LEADERS = """subscription($after: String) {
  leaderChanged(after: $after) { cause leader { id } previous { id } } }"""


@pytest.fixture
def released(new_url):
    return restore(OWNERS / "database.json", new_url)


async def assert_whole(api, ids):
    assert await api.board(ids["fast"]) == [(1, ids["newer"]), (1, ids["fast"])]
    assert await api.group(ids["fast"], "profile leader { id }") == {
        "profile": "STRICT_EXACT",
        "leader": {"id": ids["newer"]},
    }
    assert await api.group(ids["own"], "profile") == {"profile": "SOURCE_NATIVE"}
    assert await api.run(ids["own"], "warnings { code }") == {
        "warnings": [{"code": "SELF_REPORTED"}]
    }
    acts = [await api.run(ids[name], "moderation { action by }") for name in ("cheat", "old")]
    assert [each["moderation"] for each in acts] == [
        [{"action": "RETRACTED", "by": None}],
        [{"action": "SUPERSEDED", "by": "admin"}],
    ]
    assert await api.ranks([ids["future"]]) == [2]
    assert await unverified(api.service.store) == []


async def test_the_database_opens_whole_and_names_publishers_but_no_subject(new_url, released):
    ids = released["runs"]
    async with open_api(new_url) as api:
        await assert_whole(api, ids)
        expected = {"fast": "team", "own": "admin", "newer": None, "local": None}
        for name, publisher in expected.items():
            assert await api.run(ids[name], "publishedBy") == {"publishedBy": publisher}


async def test_a_resuming_subscriber_hears_of_the_one_leader_that_moves(new_url, released):
    ids = released["runs"]
    async with (
        open_api(new_url) as api,
        api.subscribe(LEADERS, after=released["eventCursor"]) as heard,
    ):
        assert (await heard())["data"]["leaderChanged"] == {
            "cause": None,
            "leader": {"id": ids["newer"]},
            "previous": {"id": ids["fast"]},
        }
        assert await api.reinstate(ids["cheat"], await api.token("moderator")) == []
        assert (await heard())["data"]["leaderChanged"]["cause"] == "REINSTATEMENT"


async def test_a_holder_who_is_now_held_owns_the_runs_that_they_published(new_url, released):
    ids = released["runs"]
    assert command("token", "revoke", "team", mongo_url=new_url).returncode == 0
    async with open_api(new_url) as api:
        team = await api.held("fast", name="team")
        assert await api.retract(ids["fast"], team) == []
        assert faults(await api.retract(ids["future"], team)) == [("FORBIDDEN", ["id"])]


async def test_an_upgrade_that_is_cut_off_is_finished_by_the_next(new_url, released, monkeypatch):
    async def cut_off(*_):
        raise ConnectionAbortedError

    with monkeypatch.context() as patch, pytest.raises(ConnectionAbortedError):
        patch.setattr(rebuilding, "_store_leaders", cut_off)
        async with open_store(new_url):
            pass
    with MongoClient(new_url) as client:
        assert client.get_default_database().meta.find_one("format")["rebuild_due"]
    async with open_api(new_url) as api:
        await assert_whole(api, released["runs"])


async def test_the_export_opens_whole_and_later_undoes_no_reinstatement(new_url):
    ids = json.loads((OWNERS / "database.json").read_text())["runs"]
    importing = ("import", OWNERS / "export.jsonl.zst", "--json")
    assert json.loads(command(*importing, mongo_url=new_url).stdout)["runs"] == counts(created=9)
    async with open_api(new_url) as api:
        await assert_whole(api, ids)
        assert await api.reinstate(ids["cheat"]) == await api.reinstate(ids["old"]) == []
        assert command(*importing, mongo_url=new_url).returncode == 0
        assert await api.ranks([ids["cheat"], ids["old"]]) == [1, 4]
