"""What must not slow down as a contest grows."""

import asyncio
import itertools
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx2
import orjson
from websockets.asyncio.client import ClientConnection

from bench import clients, factories, plans
from bench.rig import DOSSIER, Rig, Row, elapsed_ms, memory, peak_megabytes, ratio
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.ranking.totals import Shares, from_scratch
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.db.runs.runs import RUNS

SIZES = (100, 122, 10_000, 100_000)
SUBSCRIBERS = 1000
CONTEST = factories.operation("contest")
_BOARD = """query($id: ID!, $after: String, $around: ID) { run(id: $id) { comparisonGroup {
  leaderboard(after: $after, around: $around) {
    pageInfo { startCursor } edges { rank timesBehindLeader node { id title } }
  } } } }"""
_BEST_PER_PROJECT = """query($id: ID!) { run(id: $id) { comparisonGroup {
  standings(by: { bestPerProject: true }) {
    pageInfo { startCursor } edges { rank timesBehindLeader node { id title } }
  } } } }"""
_EVENT = "subscription { runPublished { cursor run { id rank primaryMeasurement { display } } } }"


def write_contest(path: Path, sizes: Sequence[int]) -> dict[int, list[str]]:
    """Groups of distinct values. Gives each group's run ids, best first."""
    ids: dict[int, list[str]] = {}
    with path.open("wb") as file:
        for size in sizes:
            teams = [factories.entry(1, f"team {n}", of=CONTEST, size=size) for n in range(50)]
            for team in teams:
                page = team["runs"][0]
                setting = [{**team, "runs": []}, page["protocol"], page["environment"]]
                file.writelines(orjson.dumps(each) + b"\n" for each in setting)
            found = {}
            for order, place in enumerate(random.Random(size).sample(range(size), size)):
                run = teams[order % 50]["runs"][0]["run"]
                run["spec"]["timing"]["latencyNs"]["median"] = 1_000_000 + place
                at = time.gmtime(1_760_000_000 + order)
                run["spec"]["observedAt"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", at)
                found[place] = factories.digest(run)
                file.write(orjson.dumps(run) + b"\n")
            ids[size] = [found[place] for place in range(size)]
    return ids


def groups(rig: Rig) -> Iterator[Row]:
    ids = write_contest(path := rig.folder / "contest.jsonl", SIZES)
    server = rig.uncached
    rig.kernelgraph("catalog", "import", path)
    yield from asyncio.run(_groups(server.url, server.token("contest", "publish"), ids))


async def _groups(url: str, token: str, ids: dict[int, list[str]]) -> list[Row]:
    pick, records = random.Random(2).choice, itertools.count(900_000, -1)
    small, large = SIZES[1], SIZES[-1]
    times: dict[tuple[str, int], list[float]] = {}
    async with clients.Http(url) as ask, clients.Http(url, token) as publisher:
        # A prefix is always looked up in MongoDB, so a small group gains nothing by being cached.
        async def dossier(size: int) -> None:
            await ask(DOSSIER, id=pick(ids[size])[7:27])

        async def record(size: int) -> None:
            at = "2026-06-01T00:00:00Z"
            await publisher.publish(
                factories.entry(next(records), "x", of=CONTEST, size=size, at=at)
            )

        last = await ask(_BOARD, id=ids[large][0], around=ids[large][-1])
        cursor = last["comparisonGroup"]["leaderboard"]["pageInfo"]["startCursor"]
        for _ in range(100):
            for size in SIZES[1:]:
                times.setdefault(("read", size), []).append(await elapsed_ms(dossier(size)))
            for name, after in (("first", None), ("last", cursor)):
                page = ask(_BOARD, id=ids[large][0], after=after)
                times.setdefault((name, large), []).append(await elapsed_ms(page))
        for _, size in itertools.product(range(40), (100, small, large)):
            times.setdefault(("write", size), []).append(await elapsed_ms(record(size)))
            times.setdefault(("reread", size), []).append(await elapsed_ms(dossier(size)))
        for _, board in itertools.product(range(40), (_BOARD, _BEST_PER_PROJECT)):
            await record(large)
            times.setdefault((board, large), []).append(
                await elapsed_ms(ask(board, id=ids[large][0]))
            )
    ms = {key: statistics.median(found) for key, found in times.items()}
    return [
        ratio(
            "A dossier in a group of 10,000, against 122",
            ms["read", 10_000],
            ms["read", small],
            "ms",
            1.5,
        ),
        ratio(
            "A dossier in a group of 100,000, against 122",
            ms["read", large],
            ms["read", small],
            "ms",
            1.5,
        ),
        ratio(
            "The same, as the first read after a write",
            ms["reread", large],
            ms["read", small],
            "ms",
            3,
        ),
        ratio(
            "The last page of 100,000, against the first",
            ms["last", large],
            ms["first", large],
            "ms",
            2,
        ),
        ratio(
            "Publishing a new #1 among 100,000, against 100",
            ms["write", large],
            ms["write", 100],
            "ms",
            2,
        ),
        ratio(
            "`bestPerProject` among 100,000 after a write, against the leaderboard",
            ms[_BEST_PER_PROJECT, large],
            ms[_BOARD, large],
            "ms",
            3,
        ),
    ]


def fan_out(rig: Rig) -> Iterator[Row]:
    server = rig.uncached
    ours, raw = asyncio.run(_fan_out(server.url, server.token("fan", "publish"), rig.floor_url))
    yield ratio("One event to 1,000 subscribers, its write included", ours, raw, "ms", 3)


async def _fan_out(url: str, token: str, floor_url: str) -> tuple[float, float]:
    async def hear(connections: list[ClientConnection]) -> list[str | bytes]:
        return [await connection.recv() for connection in connections]

    async with AsyncExitStack() as stack:
        publisher = await stack.enter_async_context(clients.Http(url, token))
        floor = await stack.enter_async_context(httpx2.AsyncClient(base_url=floor_url))
        subscribed, plain = [], []
        for _ in range(SUBSCRIBERS):
            socket = await stack.enter_async_context(clients.socket(url, ping_interval=None))
            await socket.start(_EVENT)
            subscribed.append(socket.connection)
            plain.append(
                await stack.enter_async_context(clients.dial(floor_url, ping_interval=None))
            )
        await asyncio.sleep(2)
        ours, raw = [], []
        for number in range(15):
            entry = factories.entry(5000 + number, "fan-out")
            sending = asyncio.gather(publisher.publish(entry), hear(subscribed))
            ours.append(await elapsed_ms(sending))
            [id], messages = sending.result()
            if not all(id in str(each) and "errors" not in str(each) for each in messages):
                raise RuntimeError(f"A subscriber got {messages[0]!r}")
            posting = floor.post("/broadcast", content=messages[0])
            raw.append(await elapsed_ms(asyncio.gather(posting, hear(plain))))
    return statistics.median(ours), statistics.median(raw)


def worker_memory(rig: Rig) -> Iterator[Row]:
    peak = max(peak_megabytes(server.child.pid) for server in (rig.uncached, *rig.servers))
    yield memory("A worker's peak memory over the rows above", peak, 400)


def million(rig: Rig) -> Iterator[Row]:
    """Copies of the catalog's runs, inserted directly under made-up ids, in groups of their own."""
    rig.kernelgraph("million", "import", rig.catalog)
    database = rig.mongo["million"]
    runs = [RUNS.load(each) for each in database[RUNS.name].find()]
    found = [GROUPS.load(each) for each in database[GROUPS.name].find()]
    copies = -(-1_000_000 // len(runs))
    shares = Shares()
    shares.add([*runs, *found])
    for copy in range(1, copies):

        def renamed(id: str, copy: int = copy) -> str:
            return digest_of_text(f"{copy} {id}")

        new_runs = [
            replace(
                run,
                id=renamed(run.id),
                group=renamed(run.group),
                implementation=renamed(run.implementation),
                project=f"{run.project}-{copy}",
                operation=renamed(run.operation or ""),
                observed_at=run.observed_at - timedelta(days=copy),
                upstream_id=None,
                record_span=run.record_span and replace(run.record_span, previous=None),
            )
            for run in runs
        ]
        new_groups = [
            replace(
                group,
                id=renamed(group.id),
                operation=renamed(group.operation or ""),
                comparison_key=None,
                leader=group.leader and renamed(group.leader),
                led_by=group.led_by and f"{group.led_by}-{copy}",
            )
            for group in found
        ]
        database[RUNS.name].insert_many(map(RUNS.dump, new_runs))
        database[GROUPS.name].insert_many(map(GROUPS.dump, new_groups))
        shares.add([*new_runs, *new_groups])
    names = {each["_id"]: each["name"] for each in database[PROJECTS.name].find()}
    families = {each["_id"]: each["family"] for each in database[OPERATIONS.name].find()}
    database[TOTALS.name].delete_many({})
    database[TOTALS.name].insert_many(map(TOTALS.dump, from_scratch(shares, names, families)))
    size = f"{copies * len(runs):,} runs"
    server = rig.server(rig.url("million"), response_cache="off", request_timeout=120)

    async def explained() -> list[plans.Plan]:
        async with clients.Http(server.url) as ask:
            return await plans.explain(ask, database)

    read = asyncio.run(explained())
    scans, most = sum(p.scans_collection for p in read), max(p.runs_examined for p in read)
    yield Row(
        f"Commands that scan {size}, their groups or their totals",
        f"{scans} of {len(read)}",
        "",
        f"{most:,} runs read at most",
        "0",
        not scans and most < 10_000,
    )
    server.stop()
    rig.mongo.drop_database("million")
