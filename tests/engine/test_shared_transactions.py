"""Writes that wait together share a transaction, and each behaves as though it were alone."""

import asyncio
import gc
import random
import weakref
from contextlib import asynccontextmanager
from itertools import pairwise

import pytest
from bson.errors import InvalidDocument
from pymongo import errors

from bench import clients
from bench.factories import bundle, entry, id_of, operation
from kernelgraph.catalog.access.tokens import Token, TokenCreated
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.errors import Conflict
from kernelgraph.catalog.common.times import now
from kernelgraph.db.access.tokens import TOKENS
from kernelgraph.db.engine import writer
from kernelgraph.db.engine.client import deadline
from kernelgraph.resolvers.access import tokens
from tests.ranking.test_ranking_property import naive_ranks, random_run
from tests.support.api import ERRORS, faults, open_api, profiled, unverified


@asynccontextmanager
async def held_up(store):
    """Meanwhile the writer is busy, so writes wait in line. Gives a function that starts one."""
    began, go_on = asyncio.Event(), asyncio.Event()

    async def hold(write):
        began.set()
        await go_on.wait()

    async def start(write):
        line = store._writer._line
        before, task = len(line), asyncio.ensure_future(write)
        while len(line) == before and not task.done():
            await asyncio.sleep(0.001)
        return task

    holder = asyncio.create_task(store.write(hold))
    await began.wait()
    try:
        yield start
    finally:
        go_on.set()
        await holder


async def together(store, *writes):
    """The results or exceptions of writes that waited in line together, in this order."""
    async with held_up(store) as start:
        started = [await start(write) for write in writes]
    return await asyncio.gather(*started, return_exceptions=True)


def adding(name, title=None):
    async def work(write):
        write.add(TOKENS, Token(id=name, name=title or name, scopes=(), created_at=now()))
        write.log(TokenCreated(name=name))
        return name

    return work


def commits(database):
    return database.events.count_documents({"stale": {"$exists": True}})


def reads_in_transactions(commands):
    return sum({"find", "txnNumber"} <= each["command"].keys() for each in commands)


def stored_tokens(database):
    """Their ids, which must be just those that the log tells of."""
    logged = [each["subject"] for each in database.events.find({"type": "token_created"})]
    assert sorted(logged) == sorted(database.tokens.distinct("_id"))
    return logged


async def test_many_publishes_take_hardly_more_reads_than_two(api, store, database):
    await api.publish(*(entry(500, size=size) for size in range(1, 9)))

    async def reads(count):
        made = [entry(600 + n, f"kernel {count} {n}", size=1 + n % 8) for n in range(count)]
        before = commits(database)
        with profiled(database) as commands:
            assert await together(store, *map(api.publish, made)) == [[id_of(e)] for e in made]
        assert commits(database) == before + 1
        return reads_in_transactions(commands)

    assert 0 < await reads(32) <= await reads(2) + 4
    assert await unverified(store) == []


async def test_many_attestations_take_hardly_more_reads_than_two(api, store, database):
    ids = await api.publish(*(entry(value) for value in range(1, 33)))
    await api.attest(ids[0])

    async def reads(count):
        attesting = (api.attest(id, idempotencyKey=f"{count} {id}") for id in ids[:count])
        with profiled(database) as commands:
            assert not any(map(faults, await together(store, *attesting)))
        return reads_in_transactions(commands)

    assert 0 < await reads(32) <= await reads(2) + 4


async def test_a_key_and_the_daily_cap_hold_within_a_transaction(api, store):
    [id] = await api.publish(entry())
    await api.attest(id)
    repeats = [api.attest(id, idempotencyKey="nightly") for _ in range(3)]
    answers = await together(store, *repeats, *(api.attest(id) for _ in range(20)))
    assert len({each["attestation"]["id"] for each in answers[:3]}) == 1
    assert list(map(faults, answers[3:])) == [[]] * 18 + [[("RATE_LIMITED", ["input", "run"])]] * 2
    assert await api.run(id, "attestations { totalCount }") == {"attestations": {"totalCount": 20}}


async def test_the_cap_on_anonymous_reports_holds_within_a_transaction(api, store):
    [id] = await api.publish(entry())
    given = f'{{run: "{id}", reason: INCORRECT_RESULT, detail: "Wrong."}}'
    filing = (api(f"mutation {{ reportCreate(input: {given}) {{ {ERRORS} }} }}") for _ in range(22))
    answers = await together(store, *filing)
    assert list(map(faults, answers)) == [[]] * 20 + [[("RATE_LIMITED", None)]] * 2


async def test_a_tokens_name_is_taken_and_freed_within_a_transaction(store):
    await tokens.issue(store, "lab", [Scope.ATTEST])
    issuing = (tokens.issue(store, "lab", [Scope.ATTEST]) for _ in range(2))
    _, second, third = await together(store, tokens.revoke(store, "lab"), *issuing)
    assert (type(second), type(third)) == (str, Conflict)


async def test_a_measurement_counts_once_within_a_transaction(api, store):
    query = "mutation($b: JSON!) { runsPublish(bundle: $b, countOnce: true) { created unchanged } }"
    named = {"source": "contest", "externalId": "7"}
    copies = [entry(sourceNative=named, at=f"2026-01-0{day}T00:00:00Z") for day in (1, 2, 1)]
    token = await api.token()
    answers = await together(store, *(api(query, token, b=copy) for copy in copies))
    assert [each["created"] for each in answers] == [1, 0, 0]


async def test_a_run_is_found_by_its_prefix_in_the_transaction_that_stores_it(api, store):
    await api.token()
    made = entry()
    prefix = id_of(made)[7:21]
    _, first, second = await together(
        store, api.publish(made), api.retract(prefix), api.retract(prefix)
    )
    assert (faults(first), faults(second)) == ([], [("CONFLICT", ["id"])])
    assert await unverified(store) == []


async def test_a_run_is_completed_by_what_comes_later_in_its_transaction(api, store):
    await api.token()
    made = entry(project="late")
    await together(store, api.send({"runs": made["runs"]}), api.send({**made, "runs": []}))
    query = '{ runs(filter: {operation: "rmsnorm", project: "late"}) { totalCount } }'
    assert await api(query) == {"totalCount": 1}
    assert await unverified(store) == []


async def test_each_author_counts_for_their_latest_verdict_within_a_transaction(api, store):
    [id] = await api.publish(entry())
    await api.attest(id, "REPRODUCED", "ann")
    hidden = (await api.attest(id, "REGRESSION_OBSERVED", "ann"))["attestation"]["id"]
    await api.attest(id, "REPRODUCED", "bob")
    hide = f'mutation {{ attestationHide(id: "{hidden}", reason: "Spam") {{ {ERRORS} }} }}'
    await together(
        store,
        api(hide, await api.token()),
        api.attest(id, "REGRESSION_OBSERVED", "bob"),
        api.attest(id, "COULD_NOT_REPRODUCE", "bob"),
        api.attest(id, "ENVIRONMENT_NOTE", "bob"),
    )
    fields = "attestationSummary { reproduced couldNotReproduce regressionObserved }"
    assert await api.run(id, f"{fields} attestations {{ totalCount }}") == {
        "attestationSummary": {"reproduced": 1, "couldNotReproduce": 1, "regressionObserved": 0},
        "attestations": {"totalCount": 5},
    }


async def test_an_attestation_leaves_its_group_alone(api, database):
    [id] = await api.publish(entry())
    group = database.groups.find_one()
    await api.attest(id)
    hints = database.events.find_one({"type": "write"}, sort=[("_id", -1)])
    assert database.groups.find_one() == group
    assert (hints["ladders"], hints["stale"]["runs"]) == ([], [id])
    assert "groups" not in hints["stale"]


async def test_every_event_has_the_actor_of_its_own_write(api, store, database):
    values = {"ann": 30, "bob": 40, "cat": 20}
    secrets = {name: await api.token(name) for name in values}
    before = database.events.count_documents({})
    await together(
        store, *(api(clients.PUBLISH, secrets[n], bundle=entry(v)) for n, v in values.items())
    )
    logged = list(database.events.find().sort("_id"))
    assert [each["_id"] for each in logged] == list(range(1, len(logged) + 1))
    assert [(each["actor"][-3:], each["type"]) for each in logged[before:]] == [
        *(("ann", kind) for kind in ("write", "run_published", "leader_changed")),
        *(("bob", kind) for kind in ("write", "run_published", "group_changed")),
        *(("cat", kind) for kind in ("write", "run_published", "leader_changed", "group_changed")),
    ]


async def raising(write):
    await adding("half done")(write)
    raise ZeroDivisionError


async def cancelling_itself(write):
    await adding("half done")(write)
    raise asyncio.CancelledError


async def asking_badly(write):
    await write.find(TOKENS, {"name": "any"}, hint=[("no such index", 1)])


async def asking_the_unsendable(write):
    await write.find(TOKENS, {"name": object()})


@pytest.mark.parametrize(
    ("work", "error"),
    [
        (raising, ZeroDivisionError),
        (cancelling_itself, asyncio.CancelledError),
        (adding("stored"), errors.BulkWriteError),
        (adding("a"), ValueError),
        (adding("huge", title="x" * (17 << 20)), (errors.PyMongoError, InvalidDocument)),
        (asking_badly, errors.OperationFailure),
        (asking_the_unsendable, InvalidDocument),
    ],
    ids=["raises", "cancelled", "refused", "twice", "too large", "bad read", "unsendable read"],
)
async def test_a_write_fails_alone(store, database, work, error):
    await store.write(adding("stored"))
    works = [adding("a"), adding("b"), work, adding("c"), adding("d")]
    answers = await together(store, *map(store.write, works))
    assert isinstance(answers.pop(2), error)
    assert answers == ["a", "b", "c", "d"]
    assert stored_tokens(database) == ["stored", *answers]
    assert await unverified(store) == []


async def test_a_write_whose_caller_left_before_it_began_is_dropped(store, database):
    async def in_a_hurry():
        with deadline(0.05):
            return await store.write(adding("late"))

    async with held_up(store) as start:
        late = await start(in_a_hurry())
        (await start(store.write(adding("cancelled")))).cancel()
        patient = await start(store.write(adding("patient")))
        with pytest.raises(errors.ExecutionTimeout):
            await late
    assert [await patient] == stored_tokens(database)


async def test_a_caller_who_leaves_in_mid_transaction_takes_no_neighbour_along(store, database):
    async def in_a_hurry():
        with deadline(1):
            return await store.write(adding("late"))

    async def outlasting(write):
        await asyncio.wait([late])
        return await adding("patient")(write)

    async with held_up(store) as start:
        late = await start(in_a_hurry())
        patient = await start(store.write(outlasting))
    assert await patient == "patient"
    assert late.exception().timeout
    assert "patient" in stored_tokens(database)


async def test_a_transaction_is_bounded_in_writes_and_in_bytes(store, database, monkeypatch):
    names = [f"token {n}" for n in range(writer.MOST_WRITES + 1)]
    assert await together(store, *(store.write(adding(name)) for name in names)) == names
    assert commits(database) == 2
    monkeypatch.setattr(writer, "MOST_BYTES", 2000)
    assert await together(store, *(store.write(adding(name)) for name in "abcde")) == [*"abcde"]
    assert (commits(database), stored_tokens(database)) == (5, [*names, *"abcde"])


async def test_a_small_write_goes_between_large_bundles(api, store, database):
    await api.token()
    bundles = [bundle(*(entry(value, name) for value in range(1, 31))) for name in "abc"]
    async with held_up(store) as start:
        first = await start(api.send(bundles[0]))
        rest = asyncio.gather(*map(api.send, bundles[1:]))
        while len(store._writer._large_turn._waiters or ()) + len(store._writer._line) < 3:
            await asyncio.sleep(0.001)
        small = await start(store.write(adding("small")))
    await asyncio.gather(first, rest, small)
    position = database.events.find_one({"subject": "small"})["_id"]
    earlier = {"type": "run_published", "_id": {"$lt": position}}
    assert database.events.count_documents(earlier) == 30


async def test_two_servers_with_many_writers_lose_nothing(api, store, mongo, database):
    made = [entry(1000 - n, f"kernel {n}", of=operation(f"op-{n % 3}")) for n in range(60)]
    async with open_api(mongo("shared")) as other:
        await api.token()
        other._tokens = api._tokens
        await asyncio.gather(*((api, other)[n % 2].publish(e) for n, e in enumerate(made)))
    assert database.runs.count_documents({}) == 60
    assert await unverified(store) == []


@pytest.mark.parametrize("seed", range(6))
async def test_random_writes_that_share_transactions_give_each_leader_in_turn(
    api, store, database, seed, fuzz_rounds
):
    chance, runs, leaders = random.Random(seed), [], [None]
    await api.token()
    for _ in range(fuzz_rounds // 20):
        writes = []
        for _ in range(chance.randint(2, 8)):
            if leaders[-1] and chance.random() < 0.4:
                victim = chance.choice([leaders[-1], chance.choice(runs)["id"]])
                next(run for run in runs if run["id"] == victim)["withdrawn"] = True
                writes.append(api.retract(victim))
            else:
                made, facts = random_run(chance, len(runs), "ns", seed % 2)
                runs.append(facts)
                writes.append(api.publish(made))
            ranked = [run for run in runs if run["valid"] and not run["withdrawn"]]
            ranks = naive_ranks(ranked, any(run["native"] for run in ranked))
            order = sorted(ranked, key=lambda run: (ranks[run["id"]], -run["day"], run["id"]))
            if (leader := order[0]["id"] if order else None) != leaders[-1]:
                leaders.append(leader)
        assert all(isinstance(each, list) for each in await together(store, *writes))
        assert await api.board(runs[0]["id"]) == [(ranks[r["id"]], r["id"]) for r in order][:100]
        assert await unverified(store) == []
    logged = database.events.find({"type": "leader_changed"}).sort("_id")
    assert [(each.get("previous"), each.get("run")) for each in logged] == list(pairwise(leaders))
    patches = [patch for each in database.events.find() for patch in each.get("ladders", ())]
    assert [each["since"] for each in patches] == [0, *(each["version"] for each in patches[:-1])]


async def test_a_transaction_is_freed_without_a_collection_of_garbage(store):
    """Collections are rare, and an import would keep hundreds of megabytes until the next."""

    async def work(write):
        await adding("a")(write)
        return weakref.ref(write)

    gc.disable()
    try:
        held = await store.write(work)
        await store.write(adding("b"))
        assert held() is None
    finally:
        gc.enable()
