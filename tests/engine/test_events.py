import pytest

from bench.factories import entry
from kernelgraph.catalog.common.events import Event
from kernelgraph.catalog.common.times import now
from kernelgraph.db.engine.table import COUNTERS
from tests.support.api import api_over

PUBLISHED = "subscription($after: String) { runPublished(after: $after) { run { id } } }"


@pytest.mark.parametrize(
    "strange",
    [{"type": "run_blessed", "subject": 7, "stale": "odd"}, {"type": "run_published"}],
    ids=["an unknown kind", "a known kind without its subject"],
)
async def test_an_event_that_cannot_be_read_is_skipped(api, database, strange):
    await api.token()
    start = await api("{ eventCursor }")
    position = database.meta.find_one_and_update(COUNTERS, {"$inc": {"events": 1}})
    database.events.insert_one({"_id": position["events"] + 1, "at": now(), **strange})
    assert await api("{ runs { totalCount } }") == {"totalCount": 0}
    [id] = await api.publish(entry())
    # A server that starts later reads it from the log, and this one has it in memory.
    async with api_over(api.service.store) as later:
        for server in (api, later):
            async with server.subscribe(PUBLISHED, after=start) as heard:
                assert await heard() == {"data": {"runPublished": {"run": {"id": id}}}}


def test_two_events_cannot_have_one_kind():
    with pytest.raises(TypeError, match="RunPublished already has the kind"):

        class Twin(Event, kind="run_published"):
            pass
