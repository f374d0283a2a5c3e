"""Holds MongoDB's pipelines and the patched caches against ranking-v1, written out naively."""

import random

import pytest

from bench.factories import entry, id_of
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.ranking.ladders import LADDERS
from tests.support.api import unverified


def naive_ranks(runs, native):
    ranks, rank, members = {}, 0, []
    for score in sorted({run["score"] for run in runs}):
        equal = [run for run in runs if run["score"] == score]
        joins = members and not native and all(overlap(a, b) for a in equal for b in members)
        rank, members = (rank, members + equal) if joins else (rank + 1, equal)
        ranks |= {run["id"]: rank for run in equal}
    return ranks


def overlap(a, b):
    a, b = a["interval"], b["interval"]
    return a and b and a[0] <= b[1] and b[0] <= a[1]


def naive_records(runs):
    def beaten(run):
        return any(
            other["score"] <= run["score"]
            if other["day"] < run["day"]
            else other["day"] == run["day"]
            and (other["score"], other["id"]) < (run["score"], run["id"])
            for other in runs
        )

    return [run["id"] for run in sorted(runs, key=lambda run: run["day"]) if not beaten(run)]


def random_run(chance, number, unit, may_be_native):
    value, day = chance.choice([0, *range(20, 45)]), chance.randint(10, 20)
    interval = None
    if unit == "ns" and value and chance.random() < 0.8:
        interval = (value - chance.randint(0, 4), value + chance.randint(0, 4))
    native, passed = may_be_native and chance.random() < 0.1, chance.random() < 0.9
    made = entry(
        value,
        f"kernel {number}",
        unit=unit,
        interval=interval,
        at=f"2026-01-{day}T00:00:00Z",
        status="passed" if passed else "timeout",
        sourceNative={"source": "contest"} if native else None,
    )
    score = value if unit == "ns" else -value
    facts = {"id": id_of(made), "score": score, "day": day, "interval": interval, "native": native}
    return made, {**facts, "valid": passed and value > 0, "withdrawn": False}


async def whole_board(api, id, size):
    rows, after = [], "null"
    while True:
        fields = "edges { rank node { id } } pageInfo { hasNextPage endCursor }"
        page = (
            await api.group(id, f"b: leaderboard(first: {size}, after: {after}) {{ {fields} }}")
        )["b"]
        rows += [(edge["rank"], edge["node"]["id"]) for edge in page["edges"]]
        if not page["pageInfo"]["hasNextPage"]:
            return rows
        after = f'"{page["pageInfo"]["endCursor"]}"'


@pytest.mark.parametrize("seed", range(8))
async def test_random_writes_leave_the_ranks_of_the_definition(api, store, seed, fuzz_rounds):
    chance, runs = random.Random(seed), []
    unit = "tflops" if seed == 0 else "ns"
    for _ in range(fuzz_rounds // 8):
        withdrawn, throw = [run for run in runs if run["withdrawn"]], chance.random()
        if runs and throw < 0.4:
            victim = chance.choice(runs)
            await api.retract(victim["id"])
            victim["withdrawn"] = True
        elif withdrawn and throw < 0.6:
            pardoned = chance.choice(withdrawn)
            assert await api.reinstate(pardoned["id"]) == []
            pardoned["withdrawn"] = False
        else:
            count = chance.randint(1, 4)
            batch = [random_run(chance, len(runs) + n, unit, seed % 2) for n in range(count)]
            await api.publish(*(made for made, _ in batch))
            runs += [facts for _, facts in batch]
        ranked = [run for run in runs if run["valid"] and not run["withdrawn"]]
        native, any_run = any(run["native"] for run in ranked or runs), runs[0]["id"]
        ranks = naive_ranks(ranked, native)
        order = sorted(ranked, key=lambda run: (ranks[run["id"]], -run["day"], run["id"]))
        expected = [(ranks[run["id"]], run["id"]) for run in order]

        assert await whole_board(api, any_run, chance.randint(3, 12)) == expected
        group = await api.group(
            any_run, "id profile leader { id } records { nodes { run { id } } }"
        )
        assert group["profile"] == ("SOURCE_NATIVE" if native else "STRICT_EXACT")
        assert group["leader"] == ({"id": order[0]["id"]} if order else None)
        assert [each["run"]["id"] for each in group["records"]["nodes"]] == naive_records(ranked)

        context = await api.service.context(Caller())
        context.use_own_cache()
        aggregated = await context.cache[LADDERS].require(group["id"])
        assert {run["id"]: aggregated.rank(run["score"]) for run in ranked} == ranks
    assert await unverified(store) == []
