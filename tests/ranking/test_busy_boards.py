"""Filtered boards stay cached, and the best of each project follows writes."""

import random

import pytest

from bench.factories import entry, id_of
from kernelgraph.db.engine.reader import Reader
from kernelgraph.resolvers.common.context import Options
from kernelgraph.resolvers.service import open_service
from tests.support.api import Api, api_over

BEST = "standings(by: {bestPerProject: true}, first: 100)"


@pytest.fixture
def aggregations(monkeypatch):
    """The `$match` of each pipeline that reads more of a board than one score."""
    sent, aggregate = [], Reader.aggregate

    def spy(reader, table, pipeline, **options):
        if "board" in (match := pipeline[0]["$match"]) and "score" not in match:
            sent.append(match)
        return aggregate(reader, table, pipeline, **options)

    monkeypatch.setattr(Reader, "aggregate", spy)
    return sent


async def test_best_per_project_follows_writes_without_aggregating_the_group(api, aggregations):
    ann, bob, _ = await api.publish(entry(10, "ann"), entry(20, "bob"), entry(30, "ann"))
    assert await api.board(ann, BEST) == [(1, ann), (2, bob)]
    assert aggregations
    aggregations.clear()
    better, _, cy = await api.publish(entry(5, "bob"), entry(40, "ann"), entry(10, "cy"))
    await api.attest(ann)
    assert sorted(await api.board(ann, BEST)) == sorted([(1, better), (2, ann), (2, cy)])
    assert aggregations == []
    await api.retract(better)
    aggregations.clear()
    assert (await api.board(ann, BEST))[-1] == (2, bob)
    assert [match["entrant"] for match in aggregations] == [{"$in": ["bob"]}]


async def test_a_run_whose_project_becomes_known_no_longer_stands_for_itself(api):
    early = entry(20, "early", project="ann")
    best, late = await api.publish(entry(10, "ann"), {**early, "implementations": []})
    assert await api.board(best, BEST) == [(1, best), (2, late)]
    await api.send({"implementations": early["implementations"]})
    assert await api.board(best, BEST) == [(1, best)]


async def test_a_board_that_is_larger_than_its_share_of_the_cache_is_kept(store, aggregations):
    async with open_service(store, Options(cache_bytes=2000), live=False) as service:
        api = Api(service)
        id, *_ = await api.publish(*(entry(value) for value in range(1, 50)))
        for field in ("standings(by: {sourceAvailable: false}, first: 1)", BEST):
            assert await api.board(id, field) == [(1, id)]
            aggregations.clear()
            assert await api.board(id, field) == [(1, id)]
            assert aggregations == []


async def pages(api, run, by, size):
    rows, after = [], "null"
    while True:
        asked = f"b: standings(by: {{bestPerProject: true, {by}}}, first: {size}, after: {after})"
        fields = "totalCount edges { rank tied node { id } } pageInfo { hasNextPage endCursor }"
        page = (await api.group(run, f"{asked} {{ {fields} }}"))["b"]
        rows += page["edges"]
        if not page["pageInfo"]["hasNextPage"]:
            assert page["totalCount"] == len(rows)
            return rows
        after = f'"{page["pageInfo"]["endCursor"]}"'


@pytest.mark.parametrize("seed", range(4))
async def test_a_board_that_followed_random_writes_equals_a_fresh_one(
    api, store, seed, fuzz_rounds
):
    chance, made, late = random.Random(seed), [], []
    filters = ["", 'license: "permissive"', 'asOf: "2026-01-14"', "minimumEvidence: VERIFIED"]

    def new():
        value, day = chance.randint(20, 35), chance.randint(10, 19)
        stated = {
            "interval": (value - chance.randint(0, 2), value + chance.randint(0, 2)),
            "at": f"2026-01-{day}T00:00:00Z",
            "project": f"team{chance.randrange(6)}",
            "license": chance.choice(["MIT", None]),
            "sourceNative": {"source": "contest"} if chance.random() < 0.02 else None,
        }
        return entry(value, f"kernel {len(made)} {chance.random()}", **stated)

    for _ in range(fuzz_rounds // 4):
        act = chance.choice(["publish", "publish", "retract", "rerun", "early", "late"])
        if act == "retract" and made:
            await api.retract(id_of(chance.choice(made)))
        elif act == "rerun" and made:
            original = chance.choice(made)
            again = original["runs"][0]["run"]
            again = {**again, "spec": {**again["spec"], "observedAt": "2026-01-12T12:00:00Z"}}
            await api.rerun(id_of(original), {"runs": [{**original["runs"][0], "run": again}]})
        elif act == "late" and late:
            await api.send({"implementations": late.pop()["implementations"]})
        else:
            made.append(new())
            late += made[-1:] if act == "early" else []
            await api.publish({**made[-1], "implementations": []} if act == "early" else made[-1])
        if chance.random() < 0.6:
            async with api_over(store) as fresh:
                for by in filters:
                    followed = await pages(api, id_of(made[0]), by, chance.randint(2, 5))
                    assert followed == await pages(fresh, id_of(made[0]), by, 100)
