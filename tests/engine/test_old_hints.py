"""Long cache hints are cut short once they are old, and a follower that is so late stays right."""

import pytest

from bench.factories import entry, id_of
from kernelgraph.db.engine import old_hints
from tests.support.api import api_over, unverified

BEST = "standings(by: {bestPerProject: true})"


@pytest.fixture(autouse=True)
def _short_memory(monkeypatch):
    monkeypatch.setattr(old_hints, "_KEPT_FOR_EVENTS", 40)
    monkeypatch.setattr(old_hints, "_EVERY_EVENTS", 10)


def entries(values):
    return [entry(value, f"kernel {value}") for value in values]


async def test_only_the_newest_large_writes_still_name_what_they_changed(api, store, database):
    for start in (100, 200, 300):
        await api.publish(*entries(range(start, start + 30)))
    writes = database.events.find({"stale.runs": {"$exists": True}})
    assert [len(each["stale"]["runs"] or ()) for each in writes] == [0, 0, 30]
    assert await unverified(store) == []


async def test_a_process_that_reads_them_too_late_forgets_what_they_made_stale(api, store):
    first, better = entry(1000, "first"), entries(range(100, 130))
    await api.publish(first)
    async with api_over(store) as late:
        assert await late.ranks([id_of(first)]) == [1]
        assert len(await late.board(id_of(first), BEST)) == 1
        assert await late.run(id_of(better[0]), "id") is None
        await api.publish(*better)
        await api.publish(*(entry(1, f"other {size}", size=size) for size in range(2, 62)))
        assert await late.ranks([id_of(first), id_of(better[0])]) == [31, 1]
        assert await late.board(id_of(first), BEST) == await api.board(id_of(first), BEST)
