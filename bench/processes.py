"""Real servers and MongoDB clusters on 127.0.0.1, for the benchmarks and the tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx2
from pymongo import MongoClient, errors

from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.cli.common.database import with_store
from kernelgraph.db.admin.mongod import find_mongod
from kernelgraph.db.engine.store import Store
from kernelgraph.resolvers.access import tokens
from kernelgraph.server.settings import Settings

KERNELGRAPH = [sys.executable, "-m", "kernelgraph"]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port


def wait_for(condition: Callable[[], object], what: str, seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}")
        time.sleep(0.05)


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """Ours, with only these of kernelgraph's settings, and those that find a mongod."""
    kept = ("KERNELGRAPH_MONGOD", "KERNELGRAPH_CACHE_DIR", "KERNELGRAPH_CONDA_CHANNEL")
    inherited = {k: v for k, v in os.environ.items() if k in kept or "KERNELGRAPH_" not in k}
    return inherited | {f"KERNELGRAPH_{k.upper()}": str(v) for k, v in settings.items()}


def command(*arguments: object, **settings: object) -> subprocess.CompletedProcess[str]:
    return run_program(KERNELGRAPH, *arguments, **settings)


def run_program(
    program: list[str], /, *arguments: object, **settings: object
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*program, *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=1800,
    )


def descendants(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in tasks for child in each.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


class Process:
    def __init__(self, argv: list[str], log: Path, env: dict[str, str] | None = None) -> None:
        self._argv, self._env, self.log = argv, env, log
        self.spawn()

    def spawn(self) -> None:
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self._argv, env=self._env, stdout=log, stderr=log, cwd=self.log.parent
            )

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def stop(self) -> None:
        self.child.send_signal(signal.SIGTERM)
        try:
            self.child.wait(20)
        except subprocess.TimeoutExpired:
            self.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Server(Process):
    def __init__(
        self, folder: Path, *flags: str, program: list[str] = KERNELGRAPH, **settings: object
    ) -> None:
        self.program, self.port = program, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"rate_limit": "off", **settings}
        argv = [*program, "serve", "--port", str(self.port), *flags]
        super().__init__(argv, folder / f"server-{self.port}.log", environment(self.settings))
        try:
            self.wait()
        except BaseException:
            self.stop()
            raise

    def ready(self) -> bool:
        try:
            return httpx2.get(f"{self.url}/readyz", timeout=10, verify=False).is_success
        except httpx2.HTTPError:
            return False

    def wait(self) -> None:
        wait_for(lambda: self.child.poll() is not None or self.ready(), "the server")
        if self.child.poll() is not None:
            raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def token(self, name: str, *scopes: str, projects: Sequence[str] = ()) -> str:
        """Issues it in this process, which is far quicker than starting the command."""

        async def issue(store: Store) -> str:
            return await tokens.issue(store, name, list(map(Scope, scopes)), projects)

        settings = Settings.model_validate({"mongo_url": None, **self.settings})
        with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
            return thread.submit(with_store, issue, settings).result()


def mongod_path() -> Path:
    settings = Settings.load()
    return find_mongod(settings.mongod, settings.cache_dir, settings.conda_channel)


def admin_command(port: int, name: str, value: object = 1) -> dict[str, Any]:
    """The command's reply, or nothing where the server is not ready for it."""
    client: MongoClient[Any] = MongoClient(
        "127.0.0.1", port, directConnection=True, serverSelectionTimeoutMS=300
    )
    with client, suppress(errors.PyMongoError):
        return client.admin.command(name, value)
    return {}


def mongod(folder: Path, port: int, *flags: str) -> Process:
    (data := folder / f"mongod-{port}").mkdir()
    options = [f"--dbpath={data}", f"--port={port}", "--bind_ip=127.0.0.1", "--nounixsocket"]
    argv = [str(mongod_path()), *options, "--wiredTigerCacheSizeGB=1", "--quiet", *flags]
    return Process(argv, folder / f"mongod-{port}.log")


class ReplicaSet:
    def __init__(
        self, folder: Path, size: int = 1, name: str = "rs", flags: Sequence[str] = ()
    ) -> None:
        ports = [free_port() for _ in range(size)]
        flags = [f"--replSet={name}", "--oplogSize=512", *flags]
        self.members = {port: mongod(folder, port, *flags) for port in ports}
        hosts = [f"127.0.0.1:{port}" for port in ports]
        self.address = f"{name}/{','.join(hosts)}"
        self.url = f"mongodb://{','.join(hosts)}/kernelgraph?replicaSet={name}"
        config = {
            "_id": name,
            "members": [{"_id": n, "host": host} for n, host in enumerate(hosts)],
            "settings": {"electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500},
        }
        try:
            wait_for(lambda: admin_command(ports[0], "replSetInitiate", config), "the replica set")
            wait_for(self.primary, "a primary")
        except BaseException:
            self.__exit__()
            raise

    def primary(self) -> Process | None:
        leading = (p for p in self.members if admin_command(p, "hello").get("isWritablePrimary"))
        return self.members.get(next(leading, 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for member in self.members.values():
            member.kill()


def mongos(folder: Path, config: ReplicaSet, shards: list[ReplicaSet]) -> tuple[Process, str]:
    port = free_port()
    flags = [f"--configdb={config.address}", f"--port={port}", "--bind_ip=127.0.0.1"]
    argv = [str(mongod_path().with_name("mongos")), *flags, "--nounixsocket", "--quiet"]
    router = Process(argv, folder / "mongos.log")
    try:
        for shard in shards:
            wait_for(lambda: admin_command(port, "addShard", shard.address), "a shard")  # noqa: B023
    except BaseException:
        router.kill()
        raise
    return router, f"mongodb://127.0.0.1:{port}/kernelgraph"
