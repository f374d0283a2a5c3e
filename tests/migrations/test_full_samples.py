"""All that a release could store opens whole, even once the models have gained fields.

make_full_sample.py had each release write its database in formats/full_*/.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import pytest
from bson import json_util
from pymongo import IndexModel, MongoClient

from kernelgraph.catalog.common.events import UnknownEvent
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.admin.verification import Verification
from kernelgraph.db.engine import formats
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.view import View
from kernelgraph.db.migrations.upgrade import MIGRATIONS, Migration, prepare
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.service import open_store
from tests.migrations.released import FORMATS, restore
from tests.support.api import unverified

TABLES = [noun.table for noun in NOUNS]
# The models have these fields, but no release ever stored them.
NEVER_STORED = {"attestations.observed.sample_count", "attestations.observed.confidence95"}
HIDDEN = {
    "attestations.author",
    "attestations.holder",
    "events.actor",
    "reports.filer",
    "runs.retraction.actor",
}
# An upgrade changes these fields, and no others.
CHANGED = {
    # A rate was ranked backwards.
    1: HIDDEN | {"runs.score", "runs.reign.until", "groups.leader", "groups.version"},
    6: HIDDEN
    | {"runs.publisher", "sign_ins.viewer.id"}
    # A held token's run counts from its publication.
    | {"runs.order", "runs.reign.until", "groups.record_at", "links.after"}
    # A run of an older commit leaves its board, and its series is searched again.
    | {"runs.board", "runs.entrant", "runs.low", "runs.high"}
    | {"groups.leader", "groups.ranked_count", "groups.version"}
    | {"series.stale.position", "series.stale.since", "series.stale.latest", "series.version"}
    # The fence takes each lease away.
    | {"deliveries.holder", "deliveries.until"},
}

pytestmark = pytest.mark.parametrize("format", CHANGED)


def path_of(format):
    return FORMATS / f"full_{format}/database.json"


def leaves(value, path):
    """Each value within a document, with the keys and the positions that lead to it."""
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def field_at(path):
    return ".".join(key for key in path if isinstance(key, str))


def contents(database):
    """Each value outside `meta`, under its document's id and its path."""
    return {
        (bson["_id"], path): value
        for name in set(database.list_collection_names()) - {"meta"}
        for bson in database[name].find()
        for path, value in leaves(bson, (name,))
    }


@contextmanager
def stored_sample(url, format):
    sample = restore(path_of(format), url)
    with MongoClient(url, tz_aware=True) as client:
        database = client.get_default_database()
        for name, indexes in sample["indexes"].items():
            models = [IndexModel(list(each.pop("key").items()), **each) for each in indexes[1:]]
            if models:
                database[name].create_indexes(models)
        # MongoDB would delete a sign-in that has expired.
        database.sign_ins.update_many({}, {"$set": {"expires_at": now() + timedelta(days=1)}})
        yield database


@pytest.fixture
def stored(new_url, format):
    with stored_sample(new_url, format) as database:
        yield database


def test_a_sample_has_every_collection_field_and_event_of_its_release(format):
    sample = json_util.loads(path_of(format).read_text())
    paths = {
        path for name, found in sample["collections"].items() for path, _ in leaves(found, (name,))
    }
    fields = {field_at(path[:end]) for path in paths for end in range(len(path) + 1)}
    assert set(sample["fields"]) - fields == NEVER_STORED
    assert all(sample["collections"].values())
    assert {event["type"] for event in sample["collections"]["events"]} == set(sample["kinds"])


async def test_an_upgrade_loses_nothing_and_leaves_no_old_index(new_url, stored, format):
    before = contents(stored)
    async with open_store(new_url) as store:
        assert await unverified(store) == []
        entries = await store.log.after(0, 1000)
    after = contents(stored)
    changed = {
        field_at(path) for id, path in before if after.get((id, path), ...) != before[id, path]
    }
    assert changed == CHANGED[format]
    assert UnknownEvent not in {type(each.event) for each in entries}
    for table in TABLES:
        wanted = {each.document["name"] for each in table.indexes}
        assert stored[table.name].index_information().keys() == {"_id_", *wanted}
        # A write stores a document anew, so today's model must know each of its fields.
        for bson in stored[table.name].find():
            known = table.dump(table.load(bson)).keys() | {formats.STORAGE_FORMAT}
            assert {key for key, value in bson.items() if value is not None} <= known


@dataclass(frozen=True, kw_only=True)
class LaterRun(Run):
    queue: str  # A step gives it this.
    name: str  # The rebuild finds this in its manifest.

    @classmethod
    def derive(cls, manifest):
        return super().derive(manifest) | {"name": manifest.metadata.name}


async def add_queues(database, show):
    await database["runs"].update_many({}, {"$set": {"queue": "usual"}})


async def test_a_sample_still_opens_once_runs_have_new_required_fields(
    new_url, stored, monkeypatch
):
    computed = RUNS.computed
    later = Table("runs", LaterRun, computed=lambda run: computed(run) | {"key": run.name.upper()})
    for name in ("document", "computed", "adapter"):
        monkeypatch.setitem(vars(RUNS), name, getattr(later, name))
    monkeypatch.setattr(formats, "CURRENT_FORMAT", formats.CURRENT_FORMAT + 1)
    steps = [*MIGRATIONS, Migration(formats.CURRENT_FORMAT, add_queues, needs_rebuild=True)]
    connection = Connection(new_url)
    try:
        await prepare(connection, [], steps)
        view = View(Reader(connection.majority))
        assert [each async for each in Verification(view).faults()] == []
    finally:
        connection.close()
    found = {(run["queue"], run["name"], run["key"]) for run in stored.runs.find()}
    assert found == {("usual", "run", "RUN")}
