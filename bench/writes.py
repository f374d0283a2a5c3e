"""Writes in a contest: many at once, beside an import, and as one huge bundle."""

import asyncio
import itertools
import random
import statistics
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import orjson

from bench import clients, factories, growth
from bench.processes import KERNELGRAPH, Process, Server, environment
from bench.releases import Release
from bench.rig import ROUNDS, Rig, Row, body, elapsed_ms, ratio

RELEASE = "81cdd75"
WRITERS = 32
IMPORTED = 20_000
_FROM_ONE, _FROM_MANY = 150, 1000  # the writes in a round
_GROUPS, _TEAMS = 8, 50
_ATTESTED = 200  # With this many runs, no author comes near the daily cap.
_BUNDLE_BYTES = 3_900_000
_ATTEST = """mutation($input: AttestationInput!) {
  attestationCreate(input: $input) { attestation { id } userErrors { message } }
}"""
_HEALTH = b"GET /healthz HTTP/1.1\r\nhost: bench\r\n\r\n"


class _Connection:
    """HTTP with requests made beforehand, since the client shares its cores with the server."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, request: bytes) -> None:
        self._writer.write(request)
        head = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        reply = await self._reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        succeeded = b'"userErrors":[]' in reply and b'"errors":' not in reply
        if head.split()[1] != b"200" or not (succeeded or request is _HEALTH):
            raise clients.Failed(reply[:1000])


@asynccontextmanager
async def _connect(server: Server) -> AsyncIterator[_Connection]:
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    try:
        yield _Connection(reader, writer)
    finally:
        writer.close()


def _request(token: str, query: str, **variables: Any) -> bytes:
    content = body(query, **variables).encode()
    head = (
        "POST /graphql HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\n"
        f"authorization: Bearer {token}\r\ncontent-length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


def _submissions(name: str) -> Iterator[factories.Json]:
    """Each is a new implementation by one of the teams, with one run in one of the groups."""
    chance = random.Random(name)
    for number in itertools.count():
        yield factories.entry(
            chance.randrange(100_000, 900_000),
            f"{name} {number}",
            of=growth.CONTEST,
            size=1 + chance.randrange(_GROUPS),
            project=f"team-{chance.randrange(_TEAMS)}",
            at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_760_000_000 + number)),
        )


def _publishes(server: Server) -> Iterator[bytes]:
    tokens = itertools.cycle([server.token(f"team {n}", "publish") for n in range(WRITERS)])
    for entry in _submissions("kernel"):
        yield _request(next(tokens), clients.PUBLISH, bundle=entry)


def _attestations(server: Server) -> Iterator[bytes]:
    entries = list(itertools.islice(_submissions("attested"), _ATTESTED))
    bundle = factories.bundle(*entries)
    publish = _request(server.token("host", "publish"), clients.PUBLISH, bundle=bundle)
    asyncio.run(rate_of(server, [publish], 1))
    tokens = itertools.cycle([server.token(f"reader {n}", "attest") for n in range(WRITERS)])
    chance = random.Random(1)
    for number, token in enumerate(tokens):
        said = {"type": "REPRODUCED", "body": "Within 5%.", "idempotencyKey": str(number)}
        yield _request(
            token, _ATTEST, input={"run": factories.id_of(chance.choice(entries)), **said}
        )


REQUESTS = {"publishes": _publishes, "attestations": _attestations}


async def rate_of(server: Server, requests: list[bytes], writers: int) -> float:
    """Each writer sends its next request once its last is acknowledged."""
    unsent = iter(requests)

    async def write() -> None:
        async with _connect(server) as connection:
            for request in unsent:
                await connection.send(request)

    return (
        1000 * len(requests) / await elapsed_ms(asyncio.gather(*(write() for _ in range(writers))))
    )


def _against_release(
    rig: Rig, name: str, requests: Callable[[Server], Iterator[bytes]]
) -> Iterator[Row]:
    release = Release.unpacked(RELEASE, rig.folder)
    with (
        release.server(rig.folder, mongo_url=rig.url(f"{name}_released")) as released,
        Server(rig.folder, mongo_url=rig.url(name)) as current,
    ):
        unsent = {server: requests(server) for server in (released, current)}

        def rate(server: Server, count: int, writers: int) -> float:
            return asyncio.run(
                rate_of(server, list(itertools.islice(unsent[server], count)), writers)
            )

        loads = ((released, _FROM_ONE, 1), (current, _FROM_ONE, 1), (current, _FROM_MANY, WRITERS))
        _warm_up, *rounds = ([rate(*load) for load in loads] for _ in range(1 + ROUNDS))
    floor, one, many = map(statistics.median, zip(*rounds, strict=True))
    for who, ours, goal in ((f"{WRITERS} writers", many, 5), ("one writer", one, 1)):
        yield Row(
            f"{name.capitalize()} from {who}, against the release's one",
            f"{ours:,.0f}/s",
            f"{floor:,.0f}/s",
            f"{ours / floor:.2f}×",
            f"≥ {goal}×",
            ours / floor >= goal,
        )


def publishes(rig: Rig) -> Iterator[Row]:
    return _against_release(rig, "publishes", _publishes)


def attestations(rig: Rig) -> Iterator[Row]:
    return _against_release(rig, "attestations", _attestations)


def _write_runs(path: Path) -> None:
    """Runs for the groups that the small writes go to, after the manifests that they name."""
    entries = list(itertools.islice(_submissions("imported"), 400))
    with path.open("wb") as file:
        file.writelines(orjson.dumps(entry) + b"\n" for entry in entries)
        for number in range(len(entries), IMPORTED):
            run = entries[number % len(entries)]["runs"][0]["run"]
            run["spec"]["timing"]["latencyNs"]["median"] = 1_000_000 + number
            file.write(orjson.dumps(run) + b"\n")


def beside_import(rig: Rig) -> Iterator[Row]:
    _write_runs(path := rig.folder / "imported.jsonl")
    for database, how in (("direct", "an import"), ("remote", "`import --url`")):
        with Server(rig.folder, mongo_url=rig.url(database)) as server:
            argv = [*KERNELGRAPH, "import", str(path)]
            argv += ["--url", server.url] if database == "remote" else []
            env = environment({**server.settings, "token": server.token("importer", "publish")})
            requests = iter(list(itertools.islice(_publishes(server), 2000)))
            usual = statistics.median(asyncio.run(_times(server, requests, _after(60)))[10:])
            runs = rig.mongo[database]["runs"]
            before = runs.estimated_document_count()
            with Process(argv, rig.folder / "import.log", env) as importer:
                # The first write meets an import that has had the database to itself so far.
                while runs.estimated_document_count() < before + 1500 and _is_running(importer):
                    time.sleep(0.05)
                times = asyncio.run(_times(server, requests, lambda: _is_running(importer)))
            if runs.count_documents({}) != before + IMPORTED + len(times):
                raise RuntimeError(f"The import failed:\n{importer.log.read_text()}")
        name = f"The longest of {len(times)} small writes during {how} of {IMPORTED:,} runs"
        yield ratio(name, max(times), usual, "ms", 10)
        yield ratio("Their median", statistics.median(times), usual, "ms", 10)


def _is_running(process: Process) -> bool:
    return process.child.poll() is None


def _after(count: int) -> Callable[[], bool]:
    calls = itertools.count()
    return lambda: next(calls) < count


async def _times(
    server: Server, requests: Iterator[bytes], goes_on: Callable[[], bool], pause: float = 0.1
) -> list[float]:
    """The milliseconds that each request took, sent one at a time with a pause between."""
    times = []
    async with _connect(server) as connection:
        while goes_on():
            times.append(await elapsed_ms(connection.send(next(requests))))
            await asyncio.sleep(pause)
    return times


def _small_manifests(name: str) -> factories.Json:
    entries = _submissions(name)
    count = _BUNDLE_BYTES // len(orjson.dumps(next(entries)["runs"][0]["run"])) - 50
    bundle = next(entries)
    run = orjson.dumps(bundle["runs"][0]["run"])
    for value in range(1, count):
        bundle["runs"].append(orjson.loads(run))
        bundle["runs"][-1]["spec"]["timing"]["latencyNs"]["median"] = value
    return bundle


def large_bundle(rig: Rig) -> Iterator[Row]:
    query = """mutation($bundle: JSON!, $dryRun: Boolean!) {
      runsPublish(bundle: $bundle, dryRun: $dryRun) { created userErrors { message } }
    }"""

    async def longest_wait(server: Server, request: bytes) -> float:
        sent = asyncio.create_task(rate_of(server, [request], 1))
        times = await _times(server, itertools.repeat(_HEALTH), lambda: not sent.done(), 0.005)
        await sent
        return max(times)

    with Server(rig.folder, mongo_url=rig.url("bundles")) as server:
        token = server.token("bundler", "publish")
        for dry_run, what in ((True, "a dry run of a 4 MB bundle"), (False, "storing it")):
            request = _request(token, query, bundle=_small_manifests("bundled"), dryRun=dry_run)
            longest = asyncio.run(longest_wait(server, request))
            name = f"The longest wait of `/healthz` beside {what}"
            yield Row(name, f"{longest:.0f} ms", "", "", "< 300 ms", longest < 300)
