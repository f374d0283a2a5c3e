"""A full collection visits every tracked object, so a worker's caches must hold next to none."""

import asyncio
import gc
import weakref
from collections import Counter
from dataclasses import dataclass

import pytest

from bench.factories import entry, operation
from bench.rig import DOSSIER
from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.graph.execution.executor import FastExecutor
from kernelgraph.graph.execution.limits import Limits
from tests.support.api import Api

SEARCH = '{ search(query: "norm") { groups(first: 100) { totalCount nodes { metric } } } }'


def tracked():
    gc.collect()
    return Counter(type(each).__name__ for each in gc.get_objects())


async def read_new_runs(api, numbers):
    """Each run has an operation, a workload, an implementation and a group of its own."""
    made = [entry(10 + n, f"kernel-{n}", of=operation(f"norm-{n}")) for n in numbers]
    for id in await api.publish(*made):
        await api(DOSSIER, id=id)
    assert (await api(SEARCH))["groups"]["totalCount"] == numbers.stop


async def test_the_caches_of_documents_answers_and_search_add_no_tracked_objects(api):
    await read_new_runs(api, range(10))
    before = tracked()
    await read_new_runs(api, range(10, 210))
    await read_new_runs(api, range(210, 211))  # The writer keeps what its last write has read.
    grown = tracked() - before
    assert grown.total() < 200, grown.most_common(10)


async def test_a_cached_query_keeps_only_its_plans_tracked(api):
    await api.publish(entry())

    async def ask(number):
        fields = " ".join(f"a{number}_{n}: rank" for n in range(100))
        await api(f"{{ runs {{ nodes {{ {fields} }} }} }}")

    await ask(0)
    before = tracked()
    for number in range(1, 11):
        await ask(number)
    grown = tracked() - before
    assert grown.total() < 4 * 10 * 100, grown.most_common(10)


async def test_an_untracked_document_is_freed_with_all_that_it_worked_out(api):
    [id] = await api.publish(entry())
    await api(DOSSIER, id=id)
    run = await api.service.cache[RUNS].load(id)
    assert not any(map(gc.is_tracked, (run, run.primary, run.faults, run.heading, run.shown)))
    held = [weakref.ref(run), weakref.ref(run.primary)]
    del run
    await api.retract(id)
    await api(DOSSIER, id=id)
    await api.publish(entry(of=operation("gemm")))
    gc.collect()
    assert [each() for each in held] == [None, None]


@pytest.mark.parametrize(
    "query",
    [
        "{ runs { nodes { id title } } }",
        '{ search(query: "norm") { groups { nodes { id title leader { id title } } } } }',
        "{ runs(first: -1) { totalCount } }",
    ],
    ids=["too large", "too large after a wait", "refused"],
)
async def test_a_reply_that_fails_is_freed_without_a_collection(api, query):
    await read_new_runs(api, range(5))
    limited = Api(api.service, Limits(reply_bytes=200))
    gc.collect()
    gc.disable()
    try:
        assert "errors" in await limited.answer(query)
        await api("{ __typename }")
        await asyncio.sleep(0)  # The event loop lets go of what was cancelled.
        assert not [each for each in gc.get_objects() if issubclass(type(each), FastExecutor)]
    finally:
        gc.enable()


def test_a_cycle_and_what_leads_to_it_stay_tracked_and_are_collected():
    ladder, beside = Ladder([], native=False), [[]]
    ladder.cycle = [ladder]
    value = untrack([beside, ladder])
    assert list(map(gc.is_tracked, (value, ladder, beside))) == [True, True, False]
    held = weakref.ref(ladder)
    del value, ladder
    gc.collect()
    assert held() is None


def test_what_leads_to_a_function_or_to_another_library_stays_tracked():
    @dataclass
    class Foreign:
        parts: list

    values = [[lambda: None], [Foreign([])]]
    untrack(values)
    assert all(map(gc.is_tracked, (*values, values[0][0], values[1][0])))


def test_a_value_too_deep_to_walk_stays_tracked():
    value = []
    for _ in range(5000):
        value = [value]
    assert gc.is_tracked(untrack(value))
