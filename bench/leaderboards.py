"""A contest's leaderboard, open in many browsers while runs arrive."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import AsyncExitStack, closing

from bench import clients, factories, growth
from bench.processes import Server
from bench.rig import Rig, Row
from bench.waiting import NormalRequests, Waits

VIEWERS, WRITES = 600, 20
_GROUP_SIZE = 2000
_FOLLOW = "subscription($group: ID!) { groupChanged(group: $group) { cursor } }"


class _Viewer:
    """Does what `server/static/live.js` does: it fetches the page again after an event."""

    def __init__(self, server: Server, group: str) -> None:
        self._server, self._group = server, group
        self._cursor, self._stale = "", asyncio.Event()
        self.pages = 0

    async def listen(self, socket: clients.Socket) -> None:
        while event := await socket.next(None):
            self._cursor = event["cursor"]
            self._stale.set()

    async def refresh(self) -> None:
        """An HTTP library would take more of the two cores than the server does."""
        await self._stale.wait()
        reader, writer = await asyncio.open_connection("127.0.0.1", self._server.port)
        with closing(writer):
            while await self._stale.wait():
                self._stale.clear()
                request = f"GET /groups/{self._group}?event={self._cursor} HTTP/1.1\r\n"
                writer.write(f"{request}host: bench\r\naccept-encoding: gzip\r\n\r\n".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"content-length: (\d+)", head)
                if not (length and head.startswith(b"HTTP/1.1 200")):
                    raise RuntimeError(f"A leaderboard was answered with {head!r}")
                await reader.readexactly(int(length[1]))
                self.pages += 1
                await asyncio.sleep(1)


def open_leaderboards(rig: Rig) -> Iterator[Row]:
    ids = growth.write_contest(path := rig.folder / "open.jsonl", [_GROUP_SIZE])[_GROUP_SIZE]
    rig.kernelgraph("open", "import", rig.catalog, path)
    server = rig.server(rig.url("open"))
    token = server.token("contest", "publish")
    with closing(NormalRequests(server, token, ids[:100])) as normal:
        waits = asyncio.run(_contest(server, token, ids[0], normal))
        yield normal.row(
            f"Longest wait with {VIEWERS} open leaderboards and a write a second", waits
        )
    server.stop()
    rig.mongo.drop_database("open")


async def _contest(server: Server, token: str, run: str, normal: NormalRequests) -> Waits:
    async with AsyncExitStack() as stack:
        ask = await stack.enter_async_context(clients.Http(server.url, token))
        group = (await ask(f'{{ run(id: "{run}") {{ comparisonGroup {{ id }} }} }}')).popitem()[1]
        viewers = [_Viewer(server, group["id"]) for _ in range(VIEWERS)]
        tasks: list[asyncio.Task[None]] = []
        for viewer in viewers:
            socket = await stack.enter_async_context(clients.socket(server.url, ping_interval=None))
            await socket.start(_FOLLOW, group=group["id"])
            tasks += map(asyncio.create_task, (viewer.listen(socket), viewer.refresh()))
        await asyncio.sleep(2)
        with normal.timed() as waits:
            for number in range(WRITES):
                # Every other run takes the lead.
                value = 900_000 - number if number % 2 else 2_000_000 + number
                entry = factories.entry(value, "late", of=growth.CONTEST, size=_GROUP_SIZE)
                await asyncio.gather(ask.publish(entry), asyncio.sleep(1))
        for task in tasks:
            if not task.cancel():
                task.result()
    if (fewest := min(viewer.pages for viewer in viewers)) < WRITES // 2:
        raise RuntimeError(f"A viewer saw only {fewest} pages for {WRITES} writes")
    return waits
