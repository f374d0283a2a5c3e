"""One request's work gives way to others, is bounded, and stops when nobody waits for it."""

import asyncio
import gc
import itertools
import random
import threading
import weakref

import pytest
import strawberry

from bench import clients
from bench.costly import aliased, instant
from bench.factories import entry, operation
from kernelgraph.catalog.finding.search import index
from kernelgraph.db.engine import MOTOR_THREADS, time_share
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.tasks import Shared
from kernelgraph.db.engine.throttle import READS_PER_REQUEST
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.graph.execution import checking, siblings
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.context import Caller
from tests.support.api import Api, replace_field

# MongoDB takes 20 seconds to scan this table with this query, unless it is killed.
SLOW_TABLE, SLOW = Table("slow", dict), {"$where": "sleep(10) || false"}


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def slow_reads(database):
    pipeline = [{"$currentOp": {}}, {"$match": {"command.find": SLOW_TABLE.name}}]
    return list(database.client.admin.aggregate(pipeline))


@pytest.fixture
async def slow(api, database, monkeypatch):
    """An API in which `Run.name` sends MongoDB a slow read."""

    async def name(self, info: strawberry.Info) -> str:
        return str(await info.context.store.reader.find(SLOW_TABLE, SLOW))

    await api.publish(entry())
    database.slow.insert_many({} for _ in range(2000))
    replace_field(monkeypatch, Run, "name", strawberry.field(name))
    yield Api(api.service)
    await until(lambda: not slow_reads(database))
    database.slow.drop()


@pytest.mark.parametrize(
    "heavy",
    [
        "{ runs { nodes { "
        + aliased(50, lambda _: "workload { cases { axes { name } } }")
        + " } } }",
        "{ runs { nodes { " + aliased(200, lambda _: "title") + " } } }",
        "{ __schema { types { name fields { name } } } }",
    ],
    ids=["async fields", "plain fields", "introspection"],
)
async def test_a_request_on_cached_data_lets_a_later_one_finish_first(api, monkeypatch, heavy):
    await api.publish(*(entry(value) for value in (1, 2, 3)))
    api = Api(api.service, Limits(cost=10**6))
    api.schema.execution_context_class.fixed_answers._capacity = 0
    for query in (heavy, "{ eventCursor }"):
        assert "errors" not in await api.answer(query)
    # Each look at this clock takes a tenth of a slice.
    clock = itertools.count(1, time_share.SLICE_SECONDS / 10).__next__
    for module in (
        "kernelgraph.db.engine.time_share",
        "kernelgraph.graph.execution.executor",
    ):
        monkeypatch.setattr(f"{module}.perf_counter", clock)
    contexts = [await api.service.context(Caller()) for _ in range(2)]
    first = asyncio.create_task(api.schema.answer(heavy, {}, contexts[0]))
    await asyncio.create_task(api.schema.answer("{ eventCursor }", {}, contexts[1]))
    assert not first.done()
    assert "errors" not in await first


async def test_a_request_has_a_bounded_number_of_fields_under_way(api, monkeypatch):
    waiting, most = set(), []

    async def name(self) -> str:
        waiting.add(asyncio.current_task())
        most.append(len(waiting))
        await asyncio.sleep(0.01)
        waiting.remove(asyncio.current_task())
        return "done"

    replace_field(monkeypatch, Run, "name", strawberry.field(name))
    await api.publish(*(entry(value) for value in range(1, 9)))
    found = await Api(api.service)(f"{{ runs {{ nodes {{ {aliased(200, lambda _: 'name')} }} }} }}")
    assert {value for run in found["nodes"] for value in run.values()} == {"done"}
    assert len(most) == 1600
    assert 100 < max(most) <= siblings.MOST_TASKS + 1


async def test_a_request_has_few_reads_under_way_even_through_the_cache(api, monkeypatch):
    [id] = await api.publish(entry())
    await api.run(id, "rank")
    under_way, most, aggregate = set(), [], Reader.aggregate

    async def counted(*arguments, **options):
        under_way.add(asyncio.current_task())
        most.append(len(under_way))
        try:
            return await aggregate(*arguments, **options)
        finally:
            under_way.remove(asyncio.current_task())

    monkeypatch.setattr(Reader, "aggregate", counted)
    found = await api.run(id, aliased(40, lambda n: f"rankAsOf(at: {instant(n)})"))
    assert (set(found.values()), len(most), max(most)) == ({1}, 40, READS_PER_REQUEST)


async def test_a_request_that_is_cancelled_has_its_reads_killed_in_mongodb(slow, database):
    asking = asyncio.create_task(
        slow.answer(f"{{ runs {{ nodes {{ {aliased(50, lambda _: 'name')} }} }} }}")
    )
    await until(lambda: len(slow_reads(database)) >= READS_PER_REQUEST)
    assert await slow('{ runs(filter: {project: "kernel"}) { totalCount } }') == {"totalCount": 1}
    # The count reached the bound above. One look may miss a read that is starting its script.
    assert len(slow_reads(database)) <= READS_PER_REQUEST
    asking.cancel()
    async with asyncio.timeout(5):  # Left alone, they would run until the request's timeout.
        await until(lambda: not slow_reads(database))


async def test_the_events_log_never_queues_behind_other_reads(slow, database):
    query = "{ runs { nodes { a: name b: name c: name } } }"
    asking = [asyncio.create_task(slow.answer(query)) for _ in range(MOTOR_THREADS)]
    await until(lambda: len(slow_reads(database)) >= MOTOR_THREADS // 2)
    assert await slow("{ eventCursor }")
    assert not any(each.done() for each in asking)
    for each in asking:
        each.cancel()


async def test_shared_work_stops_when_the_last_of_many_waiters_leaves():
    abandoned = []
    shared = Shared(asyncio.sleep(60), lambda: abandoned.append(True))
    last, *others = [asyncio.create_task(shared.result()) for _ in range(5000)]
    await asyncio.sleep(0)
    random.Random(1).shuffle(others)
    for waiter in others:
        waiter.cancel()
    await asyncio.wait(others)
    assert (abandoned, shared.task.done()) == ([], False)
    last.cancel()
    await asyncio.wait([last, shared.task])
    assert (abandoned, shared.task.cancelled()) == ([True], True)


def threads_calling(monkeypatch, module, name):
    threads, function = [], getattr(module, name)

    def spy(*arguments):
        threads.append(threading.current_thread())
        return function(*arguments)

    monkeypatch.setattr(module, name, spy)
    return threads


@pytest.mark.parametrize("step", ["parse", "validate"])
async def test_a_new_query_is_checked_off_the_event_loop(api, monkeypatch, step):
    threads = threads_calling(monkeypatch, checking, step)
    await api("{ eventCursor }")
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


async def test_a_new_operation_is_indexed_alone_and_off_the_event_loop(api, monkeypatch):
    search = '{ search(query: "softmax") { groups { totalCount } } }'
    await api.publish(entry(of=operation("gemm")), entry(of=operation("rope")))
    assert await api(search) == {"groups": {"totalCount": 0}}
    threads = threads_calling(monkeypatch, index, "entry_of")
    await api.publish(entry(of=operation("softmax")))
    assert await api(search) == {"groups": {"totalCount": 1}}
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


@pytest.mark.parametrize("query", ["{ eventCursor }", '{ run(id: "abc") { id } }', clients.PUBLISH])
async def test_a_request_is_freed_without_a_collection_of_garbage(api, query):
    """The server collects rarely, and a request may hold megabytes of variables."""
    context = await api.service.context(Caller())
    held = weakref.ref(context)
    gc.disable()
    try:
        await api.schema.answer(query, {"bundle": {}}, context)
        del context
        await asyncio.sleep(0.01)
        assert held() is None
    finally:
        gc.enable()


async def test_a_request_that_timed_out_is_freed_without_a_collection_of_garbage(api, monkeypatch):
    sources = []

    async def name(self) -> str:
        sources.append(weakref.ref(self))
        return await asyncio.sleep(60)

    replace_field(monkeypatch, Run, "name", strawberry.field(name))
    await api.publish(entry(1), entry(2))
    hurried = Api(api.service, Limits(seconds=1))
    gc.disable()
    try:
        assert "TIMEOUT" in await hurried.error("{ runs { nodes { a: name b: name } } }")
        await asyncio.sleep(0.01)
        assert [each() for each in sources] == [None] * 4
    finally:
        gc.enable()


async def test_a_document_and_a_fetch_are_freed_without_a_collection_of_garbage(api):
    [id] = await api.publish(entry())
    query = f'{{ run(id: "{id}") {{ rank }} }}'
    gc.disable()
    try:
        await api(query)
        queries, runs = api.schema._queries, api.service.cache[RUNS]
        held = [(await queries.parsed(query)).analysis, await runs.load(id)]
        held = list(map(weakref.ref, held))
        queries._kept.clear()
        runs.forget()
        await asyncio.sleep(0.01)
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()
