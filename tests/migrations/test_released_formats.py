"""A database as each release stored it must give the same answers in every later one.

A file in formats/ is never edited. It holds the documents, a query, and that query's answer then.
The file of the same name in formats/cursors/ holds cursors that the release gave out for that
database, and what it answered after each.
"""

import pytest
from bson import json_util

from bench.clients import PUBLISH
from bench.factories import entry
from kernelgraph.catalog.common.events import UnknownEvent
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import api_over, unverified

# A held token's run now counts from its publication. So in 6.json one has become the newest run,
# and the run that it beat has become a record.
HELD = "sha256:ca149bfb8c60fda97e8a927d5409bbe11f778c6a52984091fe90a605c9af6021"
BEATEN = "sha256:1f2ad67613df3d6ca388dc8a166a3fcd4fb314b747d211ff25b8de4d22353ad0"

# Its series now ranks only by its newest commit, and has no rival to take a record from.
NEWEST = "sha256:cac2277e5ddf34c1ffb2f3dd8a4c290fe48ad7810f319f133234a5823b425245"


def corrected(data):
    if {"run": {"id": HELD}} in (records := data.get("records", {}).get("nodes", [])):
        records[1:] = [{"run": {"id": BEATEN}}]
        for run in (each for each in data["runs"]["nodes"] if each["commit"]):
            run["rank"] = 1 if run["id"] == NEWEST else None
        data["runs"]["nodes"].sort(key=lambda run: run["id"] != HELD)
    return data


@pytest.fixture(params=sorted(FORMATS.glob("*.json")), ids=lambda p: p.stem)
def released(request, new_url):
    """Fills the database at `new_url`."""
    cursors = request.param.parent / "cursors" / request.param.name
    return restore(request.param, new_url) | json_util.loads(cursors.read_text())


async def test_a_released_format_opens_whole(new_url, released):
    async with open_store(new_url) as store, api_over(store) as api:
        answer = await api.answer(released["query"], released["token"])
        # An upgrade adds to the log, so the cursor of the log's end moves.
        cursor = {"eventCursor": await api("{ eventCursor }")}
        assert answer == {"data": corrected(released["answer"]["data"]) | cursor}
        later = await api(PUBLISH, released["token"], bundle=entry(1, "a later release's"))
        assert later["created"] == 1
        assert await unverified(store) == []


async def test_a_releases_cursors_go_on_from_where_they_were(new_url, released):
    async with open_store(new_url) as store, api_over(store) as api:
        for page in released["pages"]:
            answer = await api.answer(page["query"], released["token"], after=page["after"])
            records = answer["data"].get("records")
            if records and records["nodes"] == [{"run": {"id": BEATEN}}]:
                continue  # It goes on with the only record that is left after the cursor.
            assert answer == page["answer"]
        for stream in released["subscriptions"]:
            async with api.subscribe(stream["query"], after=stream["after"]) as heard:
                assert [await heard() for _ in stream["answers"]] == stream["answers"]


async def test_each_event_of_a_release_is_typed_and_is_stored_as_it_was(new_url, released):
    async with open_store(new_url) as store:
        entries = await store.log.after(0, len(released["collections"]["events"]))
    assert UnknownEvent not in {type(logged.event) for logged in entries}
    for logged, document in zip(entries, released["collections"]["events"], strict=True):
        if logged.hints is None:
            written = EVENTS.dump(logged)
            assert written.pop("at").replace(tzinfo=None) == document.pop("at")
            assert written == {key: value for key, value in document.items() if value}
