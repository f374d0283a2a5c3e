"""A date that nobody vouches for wins no record, no tie and no place among the newest runs."""

import asyncio
from datetime import timedelta

from bench.factories import at_commit, bundle, entry, id_of
from kernelgraph.catalog.common.times import format_instant, now
from tests.support.api import unverified
from tests.support.teams import mine

LONG_AGO = "2020-01-01T00:00:00Z"


def tomorrow():
    return format_instant(now() + timedelta(hours=23))


async def send(api, *entries):
    assert (await api.send(bundle(*entries), token=await api.held("team")))["userErrors"] == []
    await asyncio.sleep(0.002)  # Times are kept to the millisecond.
    return [id_of(each) for each in entries]


async def records(api, run, arguments="first: 100"):
    found = await api.group(run, f"records({arguments}) {{ nodes {{ run {{ id }} }} }}")
    return [each["run"]["id"] for each in found["records"]["nodes"]]


async def listed(api, arguments="first: 100"):
    found = await api(f"{{ runs({arguments}) {{ totalCount nodes {{ id }} }} }}")
    assert found["totalCount"] == len(found["nodes"])
    return [each["id"] for each in found["nodes"]]


async def test_a_held_tokens_old_date_erases_no_record(api):
    first, second = await api.publish(entry(2000, "a"), entry(1000, "b", at="2026-02-01T00:00:00Z"))
    [held] = await send(api, mine(500, at=LONG_AGO))
    assert await records(api, held) == [first, second, held]
    assert await records(api, held, "by: {sourceAvailable: false}") == [first, second, held]
    run = await api.run(held, "observedAt publishedAt countsFrom")
    assert run["observedAt"].startswith("2020-01-01")
    assert run["countsFrom"] == run["publishedAt"]
    assert await unverified(api.service.store) == []


async def test_a_run_dated_ahead_heads_no_list_once_another_is_published(api):
    [held] = await send(api, mine(size=1, at=tomorrow()))
    [trusted] = await api.publish(entry(size=2, at=tomorrow()))
    await asyncio.sleep(0.002)
    [honest] = await api.publish(entry(size=3, at=format_instant(now())))
    assert await listed(api) == [honest, trusted, held]
    assert await listed(api, "orderBy: OLDEST_OBSERVED") == [held, trusted, honest]
    newest = await api("{ records { nodes { run { id } } } }")
    assert [each["run"]["id"] for each in newest["nodes"]] == [honest, trusted, held]
    groups = await api("{ comparisonGroups(orderBy: NEWEST_RECORD) { nodes { leader { id } } } }")
    assert [each["leader"]["id"] for each in groups["nodes"]] == [honest, trusted, held]


async def test_a_date_ahead_wins_no_tie(api):
    [ahead] = await send(api, mine(1000, at=tomorrow()))
    [honest] = await api.publish(entry(1000, at=format_instant(now())))
    assert await api.board(ahead) == [(1, honest), (1, ahead)]


async def test_filters_on_time_go_by_the_stated_date_and_pages_by_the_other(api):
    [trusted] = await api.publish(entry(2000))
    [held] = await send(api, mine(at=LONG_AGO))
    assert await listed(api, 'filter: {observedBefore: "2021-01-01T00:00:00Z"}') == [held]
    assert await listed(api, 'filter: {observedAfter: "2021-01-01T00:00:00Z"}') == [trusted]
    first = await api("{ runs(first: 1) { nodes { id } pageInfo { endCursor } } }")
    rest = await api(f'{{ runs(after: "{first["pageInfo"]["endCursor"]}") {{ nodes {{ id }} }} }}')
    assert first["nodes"] + rest["nodes"] == [{"id": held}, {"id": trusted}]


async def test_only_the_best_of_a_held_bundle_is_a_record(api):
    ids = await send(api, *(mine(1000 - n, f"try {n}") for n in range(30)))
    assert await records(api, ids[0]) == [ids[-1]]


async def test_a_trusted_copy_gives_a_run_its_stated_date_among_the_records(api):
    first, second = await api.publish(entry(2000, "a"), entry(1000, "b", at="2026-03-01T00:00:00Z"))
    made = mine(500, at="2026-02-01T00:00:00Z", sourceNative={"source": "contest"})
    [held] = await send(api, made)
    assert await records(api, held) == [first, second, held]
    await api.publish(made)
    assert await records(api, held) == [first, held]
    assert await unverified(api.service.store) == []


async def test_a_held_tokens_series_keeps_the_order_of_its_commits(api):
    ids = {}
    for number in (2, 3, 1):
        [ids[number]] = await send(api, at_commit(number, 1000 + number, project="team"))
    [series] = (await api.run(ids[1], "series { runs { nodes { id } } }"))["series"]
    assert [each["id"] for each in series["runs"]["nodes"]] == [ids[3], ids[2], ids[1]]
