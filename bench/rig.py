"""What the rows share: a MongoDB with the catalog in it, servers, a floor and the clock."""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import orjson
from pymongo import MongoClient

from bench import clients
from bench.processes import KERNELGRAPH, Process, Server, environment, free_port, wait_for

HERE = Path(__file__).parent
DOSSIER = (HERE / "dossier.graphql").read_text()
EMPTY = '{"query": "{ __typename }"}'
SECONDS = 5
ROUNDS = 3
Load = tuple[str, list[str]]  # a server's URL, and the requests to choose from


@dataclass(frozen=True)
class Row:
    name: str
    measured: str
    floor: str
    result: str
    goal: str
    holds: bool


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def body(query: str, **variables: Any) -> str:
    return orjson.dumps({"query": query, "variables": variables}).decode()


def timed(argv: list[str], **settings: object) -> Usage:
    """A whole process, from its start."""
    started = time.perf_counter()
    child = subprocess.Popen(argv, env=environment(settings), stdout=subprocess.DEVNULL)
    peak = 0.0
    while child.poll() is None:
        peak = max(peak, peak_megabytes(child.pid))
        time.sleep(0.02)
    if child.returncode:
        raise RuntimeError(f"{' '.join(argv)} failed")
    return Usage(time.perf_counter() - started, peak)


def peak_megabytes(pid: int) -> float:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if "VmHWM" in line), 0)


async def elapsed_ms(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


class Rig:
    def __init__(self, catalog: Path, folder: Path, mongo_url: str, stack: ExitStack) -> None:
        self.catalog, self.folder, self._mongo_url, self._stack = catalog, folder, mongo_url, stack
        self.mongo: MongoClient[Any] = stack.enter_context(MongoClient(mongo_url, tz_aware=True))
        self.servers: list[Server] = []

    def url(self, database: str) -> str:
        return self._mongo_url.replace("/?", f"/{database}?")

    def kernelgraph(self, database: str, *arguments: object) -> Usage:
        return timed([*KERNELGRAPH, *map(str, arguments)], mongo_url=self.url(database))

    @cached_property
    def loaded(self) -> str:
        self.kernelgraph("catalog", "import", self.catalog)
        return self.url("catalog")

    def server(self, url: str, **settings: Any) -> Server:
        self.servers.append(
            self._stack.enter_context(Server(self.folder, mongo_url=url, **settings))
        )
        return self.servers[-1]

    @cached_property
    def uncached(self) -> Server:
        return self.server(self.loaded, response_cache="off")

    @cached_property
    def run_ids(self) -> list[str]:
        async def fetch() -> list[str]:
            async with clients.Http(self.uncached.url) as ask:
                return [run["id"] for run in await clients.every_run(ask, "id")]

        return asyncio.run(fetch())

    @cached_property
    def floor_url(self) -> str:
        return self._floor("starlette")

    @cached_property
    def strawberry_url(self) -> str:
        return self._floor("strawberry")

    def _floor(self, name: str) -> str:
        port = free_port()
        argv = [sys.executable, "-m", "bench.floors", name, str(port)]
        env = {**os.environ, "PYTHONPATH": str(HERE.parent)}
        self._stack.enter_context(Process(argv, self.folder / f"{name}.log", env))

        def answers() -> bool:
            try:
                return httpx2.get(f"http://127.0.0.1:{port}/graphql").is_success
            except httpx2.HTTPError:
                return False

        wait_for(answers, "the floor")
        return f"http://127.0.0.1:{port}"

    def rate(self, url: str, lines: Iterable[str], seconds: int = SECONDS) -> float:
        """Requests a second under wrk, with 16 connections."""
        if not shutil.which("wrk"):
            raise SystemExit("The benchmark needs wrk: apt-get install wrk")
        (path := self.folder / "requests.txt").write_text("\n".join(lines))
        load = ["-t1", "-c16", f"-d{seconds}s", "--timeout=20s", "-s", str(HERE / "requests.lua")]
        printed = subprocess.check_output(["wrk", *load, url, "--", str(path)], text=True)
        rate, failed = printed.split("RESULT")[1].split()
        if int(failed):
            raise RuntimeError(f"{failed} replies from {url} had errors")
        return float(rate)

    def share_of_strawberry(self, name: str, lines: list[str], goal: float) -> Row:
        """Our rate without the response cache, against stock Strawberry's for the empty query."""
        return self.share(name, (self.uncached.url, lines), (self.strawberry_url, [EMPTY]), goal)

    def share(self, name: str, load: Load, floor_load: Load, goal: float) -> Row:
        """Medians of rounds that alternate with the floor's, after a warm-up."""
        self.rate(*load, 2 * SECONDS)
        rounds = [(self.rate(*load), self.rate(*floor_load)) for _ in range(ROUNDS)]
        ours, floor = map(statistics.median, zip(*rounds, strict=True))
        share = ours / floor
        return Row(
            name,
            f"{ours:,.0f}/s",
            f"{floor:,.0f}/s",
            f"{share:.1%}",
            f"≥ {goal:.1%}",
            share >= goal,
        )

    @contextmanager
    def snapshot_window(self, seconds: int) -> Iterator[None]:
        name = "minSnapshotHistoryWindowInSeconds"
        usual = self.mongo.admin.command({"setParameter": 1, name: seconds})["was"]
        try:
            yield
        finally:
            self.mongo.admin.command({"setParameter": 1, name: usual})

    @contextmanager
    def profiled(self, database: str) -> Iterator[list[Any]]:
        """Gives the commands that MongoDB served meanwhile, once the block ends."""
        entries: list[Any] = []
        self.mongo[database].command("profile", 2)
        yield entries
        self.mongo[database].command("profile", 0)
        entries += self.mongo[database]["system.profile"].find({"appName": {"$exists": True}})
        self.mongo[database]["system.profile"].drop()


def ratio(name: str, ours: float, floor: float, unit: str, goal: float) -> Row:
    figures = (f"{ours:,.1f} {unit}", f"{floor:,.1f} {unit}")
    return Row(name, *figures, f"{ours / floor:.2f}×", f"≤ {goal:g}×", ours / floor <= goal)


def memory(name: str, megabytes: float, goal: int) -> Row:
    return Row(name, f"{megabytes:.0f} MB", "", "", f"< {goal} MB", megabytes < goal)
