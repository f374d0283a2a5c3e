"""A private MongoDB on a Unix socket, shared by the commands that run at the same time.

Each user of it holds a shared lock on one file, which the kernel drops however a process ends.
Whoever can then lock that file alone is the last one out, and stops the server.
"""

import fcntl
import logging
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import orjson
from filelock import FileLock
from pymongo import MongoClient, errors

from kernelgraph.catalog.common.digests import digest_of_text, short
from kernelgraph.catalog.common.errors import ExpectedError

logger = logging.getLogger("kernelgraph")
_LONGEST_SOCKET_PATH = 100
_PATIENCE_SECONDS = 120
_NOT_INITIALIZED, _INVALID_CONFIG = 94, 93


class EmbeddedMongo:
    def __init__(self, data_dir: Path, find_program: Callable[[], Path]) -> None:
        self._home = data_dir.expanduser().resolve() / "mongodb"
        self._find_program = find_program
        self._socket = self._home / "m.sock"
        if len(bytes(self._socket)) > _LONGEST_SOCKET_PATH or "," in str(self._socket):
            # TMPDIR would not do, since two commands that share the server may differ in it.
            name = f"kernelgraph-{os.getuid()}-{short(digest_of_text(str(self._home)))}"
            self._socket = Path("/tmp", name, "m.sock")
        self.url = f"mongodb://{quote(str(self._socket), safe='')}/?directConnection=true"
        self._turn = FileLock(self._home / "turn.lock")
        self._child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(self) -> Iterator[str]:
        """Gives the server's URL. A server that dies meanwhile is started again."""
        self._make_folders()
        leaving = threading.Event()
        keeper = threading.Thread(target=self._keep_alive, args=[leaving], daemon=True)
        with open(self._home / "users.lock", "w") as users:
            try:
                with self._turn:
                    fcntl.flock(users, fcntl.LOCK_SH)
                    self._start()
                keeper.start()
                yield self.url
            finally:
                leaving.set()
                with self._turn:
                    if _can_lock_alone(users):
                        self._stop()
                    fcntl.flock(users, fcntl.LOCK_UN)

    def _make_folders(self) -> None:
        try:
            for folder in (self._home, self._socket.parent, self._home / "data"):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if folder.lstat().st_uid != os.getuid():
                    raise PermissionError(f"{folder} belongs to another user")
                folder.chmod(0o700)
        except OSError as error:
            raise ExpectedError(f"Cannot use KERNELGRAPH_DATA_DIR: {error}") from None

    def _keep_alive(self, leaving: threading.Event) -> None:
        while not leaving.wait(1):
            try:
                with self._turn:
                    if not leaving.is_set() and not self._is_alive():
                        logger.warning("The embedded MongoDB has stopped. Starting it again.")
                        self._start()
            except (ExpectedError, OSError, errors.PyMongoError) as error:
                logger.error("%s", error)

    def _is_alive(self) -> bool:
        if self._child and self._child.poll() is None:
            return True
        try:
            with open(self._home / "data" / "mongod.lock") as held_by_mongod:
                return not _can_lock_alone(held_by_mongod)
        except FileNotFoundError:
            return False

    def _start(self) -> None:
        spawned = False
        for _ in self._patiently("start"):
            if not self._is_alive():
                if spawned and self._child:
                    status, self._child = self._child.returncode, None
                    raise ExpectedError(
                        f"The embedded MongoDB did not start (exit status {status}). "
                        f"{self._why_it_failed()}"
                    )
                self._spawn()
                spawned = True
            if self._socket.exists() and self._is_primary():
                return

    def _spawn(self) -> None:
        self._socket.unlink(missing_ok=True)
        options = {
            "--dbpath": self._home / "data",
            "--logpath": self._home / "mongod.log",
            "--bind_ip": self._socket,
            "--replSet": "rs0",
            "--oplogSize": 256,
            "--setParameter": "diagnosticDataCollectionEnabled=false",
        }
        program = self._find_program()
        (self._home / "mongod.log").unlink(missing_ok=True)
        # Until mongod has opened its log, it says why it fails on its standard output.
        with open(self._home / "mongod.out", "wb") as output:
            self._child = subprocess.Popen(
                [program, "--nounixsocket", "--quiet", *(f"{k}={v}" for k, v in options.items())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C must not reach it, since other commands may still be using it.
                start_new_session=True,
            )

    def _is_primary(self) -> bool:
        config = {"_id": "rs0", "members": [{"_id": 0, "host": str(self._socket)}]}
        with self._client() as client, suppress(errors.PyMongoError):
            if client.admin.command("hello")["isWritablePrimary"]:
                return True
            try:
                client.admin.command("replSetGetStatus")
            except errors.OperationFailure as error:
                if error.code == _NOT_INITIALIZED:
                    client.admin.command("replSetInitiate", config)
                elif error.code == _INVALID_CONFIG:  # The data folder has moved.
                    client.admin.command("replSetReconfig", {**config, "version": 1}, force=True)
        return False

    def _stop(self) -> None:
        for _ in self._patiently("stop"):
            if not self._is_alive():
                return
            with self._client() as client, suppress(errors.PyMongoError):
                client.admin.command("shutdown", force=True, timeoutSecs=0)

    def _client(self) -> MongoClient[Any]:
        return MongoClient(self.url, serverSelectionTimeoutMS=200)

    def _patiently(self, goal: str) -> Iterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(0.05)
        raise ExpectedError(f"The embedded MongoDB did not {goal} in time. {self._why_it_failed()}")

    def _why_it_failed(self) -> str:
        for path in (self._home / "mongod.log", self._home / "mongod.out"):
            with suppress(FileNotFoundError):
                if said := _complaint(path.read_text(errors="replace")):
                    return f"It said: {said}. See {path}."
        log = self._home / "mongod.log"
        return f"See {log}." if log.exists() else "It printed nothing, and wrote no log."


def _complaint(output: str) -> str | None:
    """The first error among mongod's JSON lines, or else the first line of plain text."""
    for line in filter(str.strip, output.splitlines()):
        try:
            entry = orjson.loads(line)
            if entry["s"] in ("E", "F"):
                return f"{entry['msg']} {entry.get('attr', '')}".strip(" .")
        except (ValueError, LookupError, TypeError):
            return line[:500].strip(" .")
    return None


def _can_lock_alone(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
