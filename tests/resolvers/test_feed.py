"""The feed tells an outage of MongoDB from a pause of its own process."""

import asyncio
import time

import pytest

from bench.factories import entry
from resolvers.cache import feed

pytestmark = pytest.mark.serial
PATIENCE = 1
COUNT = "{ runs { totalCount } }"


@pytest.fixture
async def delay_reads(api, monkeypatch):
    """Gives a function that makes the next reads of the log late, each in one of these ways."""
    await api.publish(entry())
    log, delays = api.service.feed._log, []
    read = log.after

    async def after(*arguments):
        if delays:
            await delays.pop(0)(PATIENCE + 0.01)
        return await read(*arguments)

    monkeypatch.setattr(feed, "_PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(log, "after", after)
    return delays.extend


async def stand_still(seconds):
    time.sleep(seconds)


async def stand_still_and_run_on(seconds):
    time.sleep(seconds)
    await asyncio.sleep(0.01)


@pytest.mark.parametrize("pause", [stand_still, stand_still_and_run_on])
async def test_a_pause_of_the_process_is_no_outage(api, delay_reads, caplog, pause):
    delay_reads([pause])
    assert await api(COUNT) == {"totalCount": 1}
    assert "Cannot read the events log" not in caplog.text


@pytest.mark.parametrize(
    "delays", [[asyncio.sleep], [stand_still, asyncio.sleep]], ids=["at once", "after a pause"]
)
async def test_a_wait_in_vain_is_an_outage(api, delay_reads, delays):
    delay_reads(delays)
    assert await api.error(COUNT) == "MongoDB is unavailable. Try again shortly."
