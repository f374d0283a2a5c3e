"""The follower tells an outage of MongoDB from a pause of its own process."""

import asyncio
import time

import pytest
from pymongo import errors

from bench.factories import entry
from kernelgraph.resolvers.cache import follower

pytestmark = pytest.mark.serial
PATIENCE = 1
COUNT = "{ runs { totalCount } }"


@pytest.fixture
async def before_reads(api, monkeypatch):
    """Gives a function that takes what happens before each of the next reads of the log."""
    await api.publish(entry())
    log, mishaps = api.service.follower._log, []
    read = log.after

    async def after(*arguments):
        if mishaps:
            await mishaps.pop(0)(log)
        return await read(*arguments)

    monkeypatch.setattr(follower, "_PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(log, "after", after)
    return mishaps.extend


async def pause(log):
    time.sleep(PATIENCE + 0.3)


async def pause_late_in_the_read(log):
    await asyncio.sleep(PATIENCE - 0.3)
    time.sleep(0.6)


async def pause_after_an_election(log):
    log._reader._elections._settled = "an earlier election"
    await pause(log)


async def pause_in_the_search_for_a_server(log):
    time.sleep(0.5)
    await no_server(log)


async def timeout_on_time(log):
    await asyncio.sleep(PATIENCE - 0.2)
    raise errors.NetworkTimeout("timed out")


async def no_server(log):
    await asyncio.sleep(PATIENCE + 0.25)
    raise errors.ServerSelectionTimeoutError("No primary")


@pytest.mark.parametrize(
    "mishap",
    [pause, pause_late_in_the_read, pause_after_an_election, pause_in_the_search_for_a_server],
)
async def test_a_pause_of_the_process_is_no_outage(api, before_reads, caplog, mishap):
    before_reads([mishap])
    assert await api(COUNT) == {"totalCount": 1}
    assert "as if this process had paused" in caplog.text


@pytest.mark.parametrize(
    "mishaps",
    [[timeout_on_time], [no_server], [pause, pause]],
    ids=["silent", "gone", "second pause"],
)
async def test_an_outage_gets_no_second_try_and_a_pause_no_third(api, before_reads, mishaps):
    before_reads(mishaps)
    assert await api.error(COUNT) == "MongoDB is unavailable. Try again shortly."
