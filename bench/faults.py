"""Kills processes at random under writes, and then checks that nothing was lost or doubled."""

import asyncio
import itertools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx2
import orjson
from websockets.exceptions import WebSocketException

from bench import clients, factories
from bench.processes import Process, ReplicaSet, Server, command, environment, wait_for
from bench.writes import WRITERS

_SUBSCRIBE = "subscription($after: String) { runPublished(after: $after) { cursor run { id } } }"
_RUNS_IN_A_FILE = 2500


@dataclass(frozen=True)
class Findings:
    acknowledged: int
    stored: int
    lost: int
    missed: int
    doubled: int
    verified: bool


class Drill:
    def __init__(self, folder: Path, mongo: ReplicaSet, server: Server, seed: int = 1) -> None:
        self._folder, self._mongo, self._server = folder, mongo, server
        self._random = random.Random(seed)
        self._acknowledged: set[str] = set()
        self._heard: list[str] = []
        self._files: list[Path] = []

    async def run(self, victims: Sequence[str]) -> Findings:
        token = self._server.token("drill", "publish")
        async with clients.Http(self._server.url, token) as ask:
            listener = asyncio.create_task(self._listen(await ask("{ eventCursor }")))
            writers = [asyncio.create_task(self._write(ask, number)) for number in range(WRITERS)]
            try:
                for victim in victims:
                    await self._progress(writers)
                    await asyncio.sleep(self._random.uniform(0, 0.3))
                    await asyncio.to_thread(self._kill, victim)
                await self._progress(writers)
                for writer in writers:
                    writer.cancel()
                return await self._examine(ask)
            finally:
                for task in (listener, *writers):
                    task.cancel()

    async def _progress(self, writers: list[asyncio.Task[None]]) -> None:
        """Waits until writes are being acknowledged again."""
        goal = len(self._acknowledged) + 2 * WRITERS
        async with asyncio.timeout(120):
            while len(self._acknowledged) < goal:
                for writer in filter(asyncio.Task.done, writers):
                    writer.result()
                await asyncio.sleep(0.02)

    async def _write(self, ask: clients.Http, writer: int) -> None:
        for number in itertools.count():
            value, size = self._random.randrange(1000, 9000), number % 3 + 1
            try:
                entry = factories.entry(value, f"kernel {writer} {number}", size=size)
                self._acknowledged.update(await ask.publish(entry))
            except (clients.Failed, httpx2.HTTPError) as error:
                if "INTERNAL" in str(error):
                    raise RuntimeError(self._server.log.read_text()[-4000:]) from error
                await asyncio.sleep(0.1)

    async def _listen(self, cursor: str) -> None:
        while True:
            try:
                async with clients.socket(self._server.url) as socket:
                    await socket.start(_SUBSCRIBE, after=cursor)
                    while event := await socket.next(None):
                        cursor = event["cursor"]
                        self._heard.append(event["run"]["id"])
            except (OSError, WebSocketException):
                await asyncio.sleep(0.1)

    def _kill(self, victim: str) -> None:
        if victim == "importer":
            self._kill_importer()
            return
        wait_for(self._mongo.primary, "a primary")
        process = self._server if victim == "server" else self._mongo.primary()
        assert process
        process.kill()
        if len(self._mongo.members) > 1:
            wait_for(self._mongo.primary, "another member to take over")
        process.spawn()

    def _kill_importer(self) -> None:
        path, number = self._folder / f"runs-{len(self._files)}.jsonl", len(self._files)
        entry = factories.entry(1000, f"imported {number}", size=2)
        lines, ids = [orjson.dumps(entry)], set()
        for value in range(1001, 1000 + _RUNS_IN_A_FILE):
            entry["runs"][0]["run"]["spec"]["timing"]["latencyNs"]["median"] = value
            lines.append(orjson.dumps(entry["runs"][0]["run"]))
            ids.add(factories.id_of(entry))
        path.write_bytes(b"\n".join(lines))
        self._files.append(path)
        before, env = len(self._heard), environment(self._server.settings)
        argv = [*self._server.program, "import", str(path)]
        importer = Process(argv, self._folder / "import.log", env)
        # Once its first batch is heard of, it is in the middle of its next.
        wait_for(
            lambda: not ids.isdisjoint(self._heard[before:]) or importer.child.poll() is not None,
            "the importer's first batch",
        )
        importer.kill()

    async def _examine(self, ask: clients.Http) -> Findings:
        settings = self._server.settings
        if self._files:
            again = await asyncio.to_thread(command, "import", *self._files, **settings)
            if again.returncode:
                raise RuntimeError(again.stderr)
        # Writes take turns, so after this one none of the cancelled ones is under way.
        [last] = await ask.publish(factories.entry(1000, "the last"))
        async with asyncio.timeout(300):
            while last not in self._heard:
                await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        stored = {run["id"] for run in await clients.every_run(ask, "id")}
        return Findings(
            acknowledged=len(self._acknowledged),
            stored=len(stored),
            lost=len(self._acknowledged - stored),
            missed=len(stored.symmetric_difference(self._heard)),
            doubled=sum(count > 1 for count in Counter(self._heard).values()),
            verified=(await asyncio.to_thread(command, "verify", **settings)).returncode == 0,
        )
