import asyncio

import pytest

from kernelgraph.db.engine.time_limit import TimeLimit


async def test_work_that_waits_too_long_is_stopped_and_its_task_goes_on():
    with pytest.raises(TimeoutError), TimeLimit(60) as outer, TimeLimit(0.01) as inner:
        await asyncio.Future()
    assert (outer.expired, inner.expired, asyncio.current_task().cancelling()) == (False, True, 0)


@pytest.mark.parametrize("waits", [False, True])
async def test_a_limit_ends_with_its_block(waits):
    with TimeLimit(0.01) as limit:
        if waits:
            await asyncio.sleep(0)
    await asyncio.sleep(0.05)
    assert not limit.expired


async def test_a_task_that_is_also_cancelled_by_another_stays_cancelled():
    async def work():
        with TimeLimit(0):
            try:
                await asyncio.Future()
            finally:
                task.cancel()

    await asyncio.wait([task := asyncio.create_task(work())])
    assert task.cancelled()
