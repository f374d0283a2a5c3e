"""Opening storage format 6 gives each run the time that it counts from.

Release bbfe276 wrote the database in formats/dates/. A held token published `backdated`, `cheat`
and `held ahead`, which ties with `honest`. A moderator retracted `cheat`.
"""

import pytest
from pymongo import MongoClient

from bench.factories import entry, id_of
from kernelgraph.db.admin.derivation import Derivation
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import open_api, unverified

NAMED = {"sourceNative": {"source": "contest", "externalId": "7"}}


@pytest.fixture
def released(new_url):
    return restore(FORMATS / "dates/database.json", new_url)


async def assert_whole(api, ids):
    records = (await api.group(ids["first"], "records { nodes { run { id } } }"))["records"]
    assert [each["run"]["id"] for each in records["nodes"]] == [ids["first"], ids["backdated"]]
    newest = [each["id"] for each in (await api("{ runs(first: 5) { nodes { id } } }"))["nodes"]]
    names = ("cheat", "honest", "trusted ahead", "held ahead", "backdated")
    assert newest == [ids[name] for name in names]
    assert await api.group(ids["honest"], "leader { id }") == {"leader": {"id": ids["honest"]}}
    assert await unverified(api.service.store) == []


async def test_records_ties_and_lists_come_right_and_a_subscriber_hears_of_it(new_url, released):
    async with open_api(new_url) as api:
        await assert_whole(api, released["runs"])
        query = "subscription($after: String) { leaderChanged(after: $after) { leader { id } } }"
        async with api.subscribe(query, after=released["cursor"]) as heard:
            leader = (await heard())["data"]["leaderChanged"]["leader"]
        assert leader == {"id": released["runs"]["honest"]}


async def test_what_was_retracted_or_taken_back_before_is_known_afterwards(new_url, released):
    async with open_api(new_url) as api:
        again = entry(10, "b", project="team", at="2021-01-01T00:00:00Z")
        await api.send(again, token=await api.held("team"))
        await api.publish(entry(1000, "a", size=4, status="revoked", **NAMED))
        assert await api.ranks([id_of(again), released["runs"]["passed"]]) == [None, None]


async def test_a_step_that_is_cut_off_is_finished_and_leaves_no_old_index(
    new_url, released, monkeypatch
):
    def cut_off(_):
        raise ConnectionAbortedError

    with MongoClient(new_url) as client:
        runs = client.get_default_database().runs
        runs.create_index([("group", 1), ("observed_at", -1), ("_id", -1)])
        with monkeypatch.context() as patched, pytest.raises(ConnectionAbortedError):
            patched.setattr(Derivation, "_totals", cut_off)
            async with open_store(new_url):
                pass
        async with open_api(new_url) as api:
            await assert_whole(api, released["runs"])
        assert len(runs.index_information()) == len(RUNS.indexes) + 1
