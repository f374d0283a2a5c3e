import asyncio

import pytest

from kernelgraph.resolvers.cache.loader import Loader, OneByOneLoader
from kernelgraph.resolvers.cache.memo import Memo


class Source:
    def __init__(self, **values):
        self.values, self.calls, self.gate = values, [], asyncio.Event()
        self.gate.set()

    async def fetch(self, keys):
        self.calls.append(keys)
        read = {key: self.values[key] for key in keys if key in self.values}
        await self.gate.wait()
        return read

    async def held(self, loader, key):
        """A load that has read its value and has not yet returned."""
        self.gate.clear()
        loading = asyncio.create_task(loader.load(key))
        while not self.calls:
            await asyncio.sleep(0)
        return loading


async def test_misses_are_batched_and_absence_is_remembered():
    source = Source(a=1, b=2)
    loader = Loader(source.fetch, 10**6)
    assert await asyncio.gather(*map(loader.load, "abac")) == [1, 2, 1, None]
    assert await loader.load_many("cab") == {"a": 1, "b": 2}
    assert source.calls == [["a", "b", "c"]]


async def test_a_value_read_before_a_write_is_not_kept_after_it():
    source = Source(a=1)
    loader = Loader(source.fetch, 10**6)
    loading = await source.held(loader, "a")
    source.values["a"] = 2
    loader.forget(["a"])
    source.gate.set()
    await loading
    assert await loader.load("a") == 2


async def test_an_edit_reaches_a_value_that_is_on_its_way():
    source = Source(a=1)
    loader = Loader(source.fetch, 10**6)
    loading = await source.held(loader, "a")
    loader.edit("a", lambda value: value + 10)
    source.gate.set()
    assert await loading == await loader.load("a") == 11


async def test_one_waiter_that_leaves_does_not_fail_the_others():
    source = Source(a=1)
    loader = Loader(source.fetch, 10**6)
    leaving = await source.held(loader, "a")
    staying = asyncio.create_task(loader.load("a"))
    leaving.cancel()
    source.gate.set()
    assert await staying == 1


async def test_a_failure_is_not_remembered():
    source = Source()
    loader = Loader(source.fetch, 10**6)
    source.values = None
    with pytest.raises(TypeError):
        await loader.load("a")
    source.values = {"a": 1}
    assert await loader.load("a") == 1


async def test_the_cache_is_bounded():
    source = Source(a=1, b=2, c=3)
    loader = Loader(source.fetch, capacity=5000)
    for key in "abca":
        await loader.load(key)
    assert source.calls == [["a"], ["b"], ["c"], ["a"]]


async def test_a_value_larger_than_the_whole_cache_is_kept_and_leaves_room_for_others():
    source = Source(huge=10**9, small=1)
    loader = Loader(source.fetch, capacity=5000, weigh=lambda value: value)
    for key in ("huge", "small") * 2:
        await loader.load(key)
    assert source.calls == [["huge"], ["small"]]


async def test_a_clients_long_text_is_not_kept_as_a_key():
    loader = Loader(Source().fetch, 10**6)
    await loader.load_many(["short", "long" * 1000])
    assert list(loader) == ["short"]


@pytest.mark.parametrize("kind", [Loader, OneByOneLoader])
async def test_a_fetch_stops_when_its_last_waiter_leaves_and_the_next_starts_anew(kind):
    source = Source(a=1)
    loader = kind(source.fetch, 10**6)
    leaving = await source.held(loader, "a")
    leaving.cancel()
    await asyncio.wait([leaving])
    source.values["a"] = 2
    source.gate.set()
    assert await loader.load("a") == 2


async def test_a_memo_outlasts_its_waiters_and_is_worked_out_once_for_many_writes():
    source = Source(a=1)
    memo = Memo(lambda: source.fetch(["a"]))
    source.gate.clear()
    waiters = []
    for value in range(2, 6):
        waiters.append(asyncio.create_task(memo.get()))
        await asyncio.sleep(0.01)
        source.values["a"] = value
        memo.forget()
    waiters[0].cancel()
    source.gate.set()
    assert await asyncio.gather(*waiters[1:], memo.get()) == [{"a": 5}] * 4
    assert len(source.calls) == 2


@pytest.mark.parametrize("kind", [Loader, OneByOneLoader])
async def test_who_joins_a_fetch_after_a_write_that_cannot_be_patched_gets_the_new_value(kind):
    source = Source(a=1)
    loader = kind(source.fetch, 10**6)
    earlier = await source.held(loader, "a")
    source.values["a"] = 2
    loader.edit("a", lambda value: None)
    later = asyncio.create_task(loader.load("a"))
    await asyncio.sleep(0)
    source.gate.set()
    assert await later == 2
    await earlier
