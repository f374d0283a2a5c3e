"""How long a normal request waits while something else keeps the server busy."""

import http.client
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from bench.processes import Server
from bench.rig import DOSSIER, Row, body

GOAL = 50
_PAUSE_SECONDS = 0.002


@dataclass
class Waits:
    milliseconds: list[float] = field(default_factory=list)
    failed: int = 0


def _ask(port: int, token: str, bodies: list[str], pipe: Connection) -> None:
    """Between one message and the next, it sends requests one at a time and times them."""
    client = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"content-type": "application/json", "authorization": f"Bearer {token}"}
    endless = itertools.cycle(bodies)
    while pipe.recv():
        waits = Waits()
        client.close()  # The server may have closed an idle connection.
        while not waits.milliseconds or not pipe.poll(_PAUSE_SECONDS):
            started = time.perf_counter()
            client.request("POST", "/graphql", next(endless).encode(), headers)
            reply = client.getresponse()
            waits.failed += b'"errors"' in reply.read() or reply.status != 200
            waits.milliseconds.append((time.perf_counter() - started) * 1000)
        pipe.recv()
        pipe.send(waits)


class NormalRequests:
    """Dossiers, asked by a process of their own so that our other clients cannot delay it.

    With a token and a prefix of the id, each passes the response cache and reads MongoDB.
    """

    def __init__(self, server: Server, token: str, run_ids: list[str]) -> None:
        context = multiprocessing.get_context("spawn")
        bodies = [body(DOSSIER, id=id[7:27]) for id in run_ids]
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_ask, args=(server.port, token, bodies, theirs), daemon=True
        )
        self._process.start()
        for _ in ("warming up", "measuring"):
            with self.timed() as waits:
                time.sleep(3)
        self.usual_ms = statistics.median(waits.milliseconds)

    def close(self) -> None:
        self._pipe.send(False)
        self._process.join()

    @contextmanager
    def timed(self, waits: Waits | None = None) -> Iterator[Waits]:
        """Adds the requests that are made during the block to `waits`, once it ends."""
        waits = waits or Waits()
        self._pipe.send(True)
        try:
            yield waits
        finally:
            self._pipe.send(True)
            new: Waits = self._pipe.recv()
            waits.milliseconds += new.milliseconds
            waits.failed += new.failed

    def row(self, name: str, waits: Waits) -> Row:
        longest = max(waits.milliseconds)
        times = longest / self.usual_ms
        failures = f", and {waits.failed} failed" if waits.failed else ""
        figures = (f"{longest:,.0f} ms", f"{self.usual_ms:.1f} ms", f"{times:.0f}×{failures}")
        return Row(name, *figures, f"≤ {GOAL}×", times <= GOAL and not waits.failed)
