"""The feed tells an outage of MongoDB from a pause of its own process."""

import asyncio
import time

import pytest
from pymongo import errors

from bench.factories import entry
from resolvers.cache import feed

pytestmark = pytest.mark.serial
PATIENCE = 1
COUNT = "{ runs { totalCount } }"


@pytest.fixture
async def before_reads(api, monkeypatch):
    """Gives a function that takes what happens before each of the next reads of the log."""
    await api.publish(entry())
    log, mishaps = api.service.feed._log, []
    read = log.after

    async def after(*arguments):
        if mishaps:
            await mishaps.pop(0)(log)
        return await read(*arguments)

    monkeypatch.setattr(feed, "_PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(log, "after", after)
    return mishaps.extend


async def pause(log):
    time.sleep(PATIENCE * 1.2)


async def pause_late_in_the_read(log):
    await asyncio.sleep(PATIENCE * 0.6)
    time.sleep(PATIENCE * 0.6)


async def pause_after_an_election(log):
    log._reader._elections._settled = "an earlier election"
    await pause(log)


async def timeout_on_time(log):
    raise errors.NetworkTimeout("timed out")


async def no_server(log):
    await asyncio.sleep(PATIENCE * 1.2)
    raise errors.ServerSelectionTimeoutError("No primary")


@pytest.mark.parametrize("mishap", [pause, pause_late_in_the_read, pause_after_an_election])
async def test_a_pause_of_the_process_is_no_outage(api, before_reads, caplog, mishap):
    before_reads([mishap])
    assert await api(COUNT) == {"totalCount": 1}
    assert "held up" in caplog.text


@pytest.mark.parametrize(
    "mishaps",
    [[timeout_on_time], [no_server], [pause, pause]],
    ids=["silent", "gone", "second pause"],
)
async def test_an_outage_gets_no_second_try_and_a_pause_no_third(api, before_reads, mishaps):
    before_reads(mishaps)
    assert await api.error(COUNT) == "MongoDB is unavailable. Try again shortly."
