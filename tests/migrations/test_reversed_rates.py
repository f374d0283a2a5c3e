"""Storage format 1 ranked TOPS and other rates backwards, and opening it puts them right.

Release 81cdd75 wrote the database and the export in formats/rates/. Beside the documents are the
ids of the runs by name, and two cursors that the release gave out. The group in TOPS has these
runs, oldest first: first (100), slow (50), better (200), cheat (900, retracted), fast (300),
tied (300), failed (800), and reruns of fast (280), better (120) and slow (70).
"""

import itertools
import json
from operator import itemgetter

import pytest
from pymongo import MongoClient

from bench.clients import PUBLISH
from bench.factories import entry, id_of
from bench.processes import command
from kernelgraph.db.admin import rebuilding
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import counts, open_api, unverified

RATES = FORMATS / "rates"
REVERSED = ("pflops", "gbps", "img_s", "ops_per_second")
NEW_DEFAULTS = {
    name: {"provisional": False}
    for name in ("projects", "workloads", "implementations", "protocols", "environments")
} | {"operations": {"provisional": False, "removed_aliases": []}}
UNCHANGED = (":tflops", ":ns", ":joules")
BOARD = [
    (1, "fast"),  # Its rerun puts it ahead of the newer run of the same value.
    (1, "tied"),
    (2, "fast again"),
    (3, "better"),
    (4, "better again"),
    (5, "first"),
    (6, "slow again"),
    (7, "slow"),
]


@pytest.fixture
def released(new_url):
    return restore(RATES / "database.json", new_url)


@pytest.fixture
def stored(new_url, released):
    with MongoClient(new_url) as client:
        yield client.get_default_database()


async def assert_ranked_right(api, ids):
    assert await api.board(ids["fast"]) == [(rank, ids[name]) for rank, name in BOARD]
    group = await api.group(ids["fast"], "leader { id } records { nodes { run { id } } }")
    assert group["leader"]["id"] == ids["fast"]
    records = [each["run"]["id"] for each in group["records"]["nodes"]]
    assert records == [ids["first"], ids["better"], ids["fast"]]
    levels = [await api.run(ids[name], "evidenceLevel") for name in ("fast", "better", "slow")]
    assert [each["evidenceLevel"] for each in levels] == ["VERIFIED", "REPORTED", "VERIFIED"]
    for unit in (*REVERSED, "tflops"):
        assert await api.ranks([ids[f"2 {unit}"], ids[f"1 {unit}"]]) == [1, 2], unit
    for unit in ("ns", "joules"):
        assert await api.ranks([ids[f"1 {unit}"], ids[f"2 {unit}"]]) == [1, 2], unit
    assert await unverified(api.service.store) == []


async def test_opening_turns_ranks_leaders_records_and_evidence_round(new_url, released):
    async with open_api(new_url) as api:
        await assert_ranked_right(api, released["runs"])
        later = entry(400, "later", unit="tops", at="2026-02-01T00:00:00Z")
        await api(PUBLISH, await api.token("publisher"), bundle=later)
        assert await api.ranks([id_of(later), released["runs"]["fast"]]) == [1, 2]
        assert await unverified(api.service.store) == []


async def test_no_manifest_and_no_other_group_changes(new_url, released, stored):
    async with open_store(new_url):
        pass
    # The upgrade adds these, and test_upgrade_to_owners.py checks them.
    counts = dict.fromkeys(["native_count", "ranked_native_count", "ranked_source_count"], False)
    # The upgrade adds these, and test_browsing.py checks them.
    counts |= dict.fromkeys(
        ["ranked_by_source", "sources", "led_by", "contested", "record_at"], False
    )
    counts |= dict.fromkeys(["plain_count", "series_by_project"], False)  # `verify` checks these.
    # The upgrade adds the last, and test_upgrade_to_dates.py checks it.
    publisher = dict.fromkeys(["publisher", "published_by", "counts_from"], False)
    publisher["id_start"] = False  # `verify` checks this.
    groups = stored.groups.find({}, counts)
    kept = [each for each in groups if each["metric_key"].endswith(UNCHANGED)]
    assert len(kept) == 3
    assert all(group in released["collections"]["groups"] for group in kept)
    for before in released["collections"]["runs"]:
        after = stored.runs.find_one(before["_id"], publisher)
        assert after["document"] == before["document"]
        assert (after.pop("moderation"), after.pop("provisional")) == ([], False)
        assert after.pop("is_history") is False
        assert after == before or before["group"] not in [group["_id"] for group in kept]
    for name in released["collections"].keys() - {"runs", "groups", "events", "meta"}:
        # The upgrade adds these, which test_upgrade_to_names.py and `verify` check.
        added = {"name": False, "id_start": False} if name == "implementations" else None
        expected = [NEW_DEFAULTS.get(name, {}) | each for each in released["collections"][name]]
        expected.sort(key=itemgetter("_id"))
        assert list(stored[name].find({}, added).sort("_id")) == expected


class CutOff(Exception):
    pass


@pytest.mark.parametrize("transactions", [0, 1, 3])
async def test_an_upgrade_that_is_cut_off_is_finished_by_the_next_start(
    new_url, released, stored, monkeypatch, transactions
):
    monkeypatch.setitem(vars(RUNS), "streamed_at_once", 2)
    store_leaders, made = rebuilding._store_leaders, itertools.count()

    async def cut_off_once(*arguments):
        await store_leaders(*arguments)
        if next(made) == transactions:
            raise CutOff

    monkeypatch.setattr(rebuilding, "_store_leaders", cut_off_once)
    with pytest.raises(CutOff):
        async with open_store(new_url):
            pass
    assert stored.meta.find_one("format")["rebuild_due"]
    async with open_api(new_url) as api:
        await assert_ranked_right(api, released["runs"])
    assert stored.events.count_documents({"type": "leader_changed", "actor": "upgrade"}) == 5


async def test_a_subscriber_who_resumes_hears_of_each_new_leader(new_url, released):
    query = """subscription($after: String) {
      leaderChanged(after: $after) { leader { id } previous { id } } }"""
    ids = released["runs"]
    async with (
        open_api(new_url) as api,
        api.subscribe(query, after=released["eventCursor"]) as hear,
    ):
        heard = [(await hear())["data"]["leaderChanged"] for _ in range(5)]
    assert {each["previous"]["id"]: each["leader"]["id"] for each in heard} == {
        ids["slow"]: ids["fast"],
        **{ids[f"1 {unit}"]: ids[f"2 {unit}"] for unit in REVERSED},
    }


async def test_a_cursor_into_a_reversed_board_is_refused_and_does_not_end_it(new_url, released):
    query = """query($id: ID!, $after: String) {
      run(id: $id) { comparisonGroup { leaderboard(after: $after) { totalCount } } } }"""
    async with open_api(new_url) as api:
        said = await api.error(query, id=released["runs"]["fast"], after=released["boardCursor"])
    assert "Start again from its first page" in said


async def test_an_export_of_the_release_imports_with_the_right_ranks(new_url):
    done = command("import", RATES / "export.jsonl.zst", "--json", mongo_url=new_url)
    assert json.loads(done.stdout)["runs"] == counts(created=24)
    async with open_api(new_url) as api:
        await assert_ranked_right(api, json.loads((RATES / "database.json").read_text())["runs"])
