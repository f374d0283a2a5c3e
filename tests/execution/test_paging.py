"""Every connection pages both ways, as the Relay specification says."""

import itertools
import random

import pytest

from bench.factories import at_commit, entry, operation
from kernelgraph.resolvers.history import detection
from tests.support.accounts import signed_in, try_contest
from tests.support.api import tag
from tests.support.connections import CONNECTIONS, connections_of_the_schema

OPERATIONS = [operation(f"op-{n}", family=f"family-{n % 2}") for n in range(5)]
PAGING = "first: $first, after: $after, last: $last, before: $before"


def test_every_connection_is_listed_and_has_relays_arguments_and_fields():
    found = connections_of_the_schema()
    assert found.keys() == CONNECTIONS.keys()
    for name, (_, field) in found.items():
        taken = {each: str(field.args[each].type) for each in ("first", "after", "last", "before")}
        assert list(taken.values()) == ["Int", "String", "Int", "String"], name


def contestant(rng, number):
    """Values fall into clusters, within which runs tie by their value or by their intervals."""
    cluster, at = 10_000 - 1000 * (number // 3), f"2026-01-{1 + number // 2:02}T00:00:00Z"
    value = cluster + rng.choice([0, 0, 5, 9])
    return entry(
        value, f"team {number % 14}", of=OPERATIONS[0], at=at, interval=(cluster, cluster + 9)
    )


async def world(api, rng):
    """Gives the ids that the table of connections has in capitals."""
    first, *_ = await api.publish(*(contestant(rng, number) for number in range(20)))
    ours, theirs = [
        await api.publish(*(entry(50, name, of=OPERATIONS[0], size=n) for n in sizes))
        for name, sizes in (("ours", range(2, 10)), ("theirs", range(6, 14)))
    ]
    await api.publish(*(entry(9, f"lone {n}", of=each) for n, each in enumerate(OPERATIONS[1:])))
    steps = [1000 * (1 + n // 8 % 2) for n in range(40)]
    past, *_ = await api.publish(
        *(at_commit(n, value, name="past", gpu="NVIDIA A100") for n, value in enumerate(steps)),
        *(at_commit(0, 10, name="past", gpu=f"NVIDIA H100 {n}") for n in range(5)),
    )
    await detection.catch_up(api.service.store)
    group = (await api.group(first, "id"))["id"]
    for number in range(5):
        await signed_in(api, f"person {number}")
        await try_contest(api, slug=f"cup-{number}", groups=[group], opensAt="2020-01-01")
        await tag(api, f"op-{number}", "model:net")
        await api.attest(first, author="admin")
        await api.mutate(f'reportCreate(input: {{run: "{first}", reason: OTHER, detail: "Odd"}})')
        results = [{"name": f"case {n}", "value": 1 + number, "unit": "us"} for n in range(6)]
        sent = await api.imports("id", await api.token(), gpu="T4", project="sent", results=results)
    return {
        "IMPORT": sent["import"]["id"],
        "RUN": first,
        "GROUP": group,
        "SERIES": (await api.run(past, "series { id }"))["series"][0]["id"],
        "OURS": (await api.run(ours[0], "implementationDigest"))["implementationDigest"],
        "THEIRS": (await api.run(theirs[0], "implementationDigest"))["implementationDigest"],
    }


class List:
    def __init__(self, api, ids, name, arguments):
        self.api, self.above = api, CONNECTIONS[name][0]
        info = "pageInfo { hasPreviousPage hasNextPage startCursor endCursor }"
        text = f"list: {name.split('.')[1]}({arguments} {PAGING}) {{ {info} edges {{ cursor }} }}"
        text = f"{self.above} {{ {text} }}" if self.above else text
        for capitals, id in ids.items():
            text = text.replace(f'"{capitals}"', f'"{id}"')
        self.query = f"query($first: Int, $after: String, $last: Int, $before: String) {{ {text} }}"

    async def page(self, **paging):
        found = await self.api(self.query, await self.api.token(), **paging)
        found = found["list"] if self.above else found
        return [edge["cursor"] for edge in found["edges"]], found["pageInfo"]

    async def whole(self):
        cursors, info = await self.page(first=100)
        while info["hasNextPage"]:
            more, info = await self.page(first=100, after=info["endCursor"])
            cursors += more
        return cursors

    async def walk(self, size, between, *, backwards):
        seen, paging = [], {"last" if backwards else "first": size}
        while True:
            cursors, info = await self.page(**paging)
            seen = cursors + seen if backwards else seen + cursors
            if not info["hasPreviousPage" if backwards else "hasNextPage"]:
                return seen
            paging |= {"before": info["startCursor"]} if backwards else {"after": info["endCursor"]}
            await between()


async def every_list(api, rng):
    ids = await world(api, rng)
    return ids, [
        List(api, ids, name, each) for name, (_, kinds) in CONNECTIONS.items() for each in kinds
    ]


async def test_any_mix_of_arguments_gives_what_the_specification_does(api, fuzz_rounds):
    rng = random.Random(15)
    for listed in (await every_list(api, rng))[1]:
        whole = await listed.whole()
        assert len(set(whole)) == len(whole) >= 4, listed.query
        for _ in range(max(fuzz_rounds // 10, 8)):
            after, before = (rng.choice([None, rng.randrange(len(whole))]) for _ in "ab")
            first, last = rng.choice([(4, None), (None, 3), (0, None), (None, 0), (3, 2), (2, 5)])
            edges = wanted = whole[0 if after is None else after + 1 : before]
            wanted = wanted if first is None else wanted[:first]
            wanted = wanted if last is None else wanted[max(len(wanted) - last, 0) :]
            cursors = {
                k: whole[n] for k, n in (("after", after), ("before", before)) if n is not None
            }
            found, info = await listed.page(first=first, last=last, **cursors)
            asked = (listed.query, first, after, last, before)
            assert found == wanted, asked
            assert first is None or info["hasNextPage"] == (len(edges) > first), asked
            assert last is None or info["hasPreviousPage"] == (len(edges) > last), asked


@pytest.mark.bulk
@pytest.mark.parametrize("seed", [1, 2])
async def test_walking_forwards_and_backwards_under_writes_gives_the_same_items(api, seed):
    rng, numbers, passing = random.Random(seed), itertools.count(), []
    ids, lists = await every_list(api, rng)

    async def write():
        if passing and rng.random() < 0.5:
            assert await api.retract(passing.pop(rng.randrange(len(passing)))) == []
            return
        number, at = next(numbers), f"2026-01-{rng.randint(1, 12):02}T00:00:00Z"
        value, size = rng.randrange(10_500, 20_000, 1000), rng.choice([1, 1, 100 + number])
        value = rng.choice([value, value - 6000]) if size == 1 else value
        at = at if value > 10_000 else "2026-06-01T00:00:00Z"  # The old records stay records.
        passing.extend(
            await api.publish(entry(value, f"x{number}", of=OPERATIONS[0], size=size, at=at))
        )
        await api.attest(ids["RUN"], author=f"reader {number}")

    for listed in lists:
        states = [await listed.whole()]

        async def between(listed=listed, states=states):
            await write()
            states.append(await listed.whole())

        size = max(len(states[0]) // rng.randint(2, 4), 1)
        walks = [await listed.walk(size, between, backwards=way) for way in (False, True)]
        # An item whose sort key changes has a new cursor, and nothing is promised for it.
        lasting = set(states[0]).intersection(*states)
        assert len(states) > 2 and len(lasting) >= 3, listed.query
        for seen in walks:
            assert len(set(seen)) == len(seen), listed.query
            assert [each for each in seen if each in lasting] == [
                each for each in states[0] if each in lasting
            ], listed.query


async def test_without_a_size_a_page_has_25_and_lies_beside_its_cursor(api):
    await api.publish(*(entry(100 + n) for n in range(60)))
    listed = List(api, {}, "Query.runs", "")
    whole = await listed.whole()
    assert (await listed.page())[0] == whole[:25]
    assert (await listed.page(after=whole[9]))[0] == whole[10:35]
    assert (await listed.page(before=whole[50]))[0] == whole[25:50]


async def test_a_searchs_groups_take_its_arguments_unless_they_have_their_own(api):
    await api.publish(*(entry(size=n) for n in range(1, 6)))

    async def cursors(outer, inner=""):
        found = await api(
            f'{{ search(query: "rmsnorm" {outer}) {{ groups{inner} {{ edges {{ cursor }} }} }} }}'
        )
        return [edge["cursor"] for edge in found["groups"]["edges"]]

    whole = await cursors("")
    assert await cursors(f'first: 2, after: "{whole[0]}"') == whole[1:3]
    assert await cursors("first: 2", "(last: 1)") == whole[-1:]
    assert await cursors("first: 2", f'(after: "{whole[1]}")') == whole[2:4]
    assert await cursors(f'after: "{whole[0]}"', f'(before: "{whole[3]}")') == whole[1:3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("last: 101", "last: must be from 0 to 100"), ('before: "x"', "before: 'x' is not a cursor")],
)
async def test_a_bad_argument_is_named(api, arguments, cause):
    assert cause in await api.error(f"{{ runs({arguments}) {{ totalCount }} }}")


async def test_a_cursor_of_one_order_is_refused_in_another(api):
    await api.publish(entry())
    cursor = (await api("{ runs { pageInfo { endCursor } } }"))["pageInfo"]["endCursor"]
    query = f'{{ runs(orderBy: OLDEST_OBSERVED, after: "{cursor}") {{ totalCount }} }}'
    assert "is not a cursor that this list gave out" in await api.error(query)
