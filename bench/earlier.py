"""Today's reads and writes, against those of an earlier commit: `EARLIER=COMMIT`."""

import asyncio
import itertools
import os
import statistics
from collections.abc import Callable, Iterator
from functools import partial

from bench import reads, writes
from bench.processes import KERNELGRAPH, Server
from bench.releases import Release
from bench.rig import DOSSIER, Rig, Row, body, timed

_ROUNDS = 5
_LEAST_RATIO = 0.95  # This allows for the noise of a shared machine.
Rate = Callable[[], float]


def _compared(name: str, earlier: Rate, today: Rate, rounds: int = _ROUNDS) -> Row:
    """The two take turns at going first. The first round only warms them up."""
    rates: dict[Rate, list[float]] = {earlier: [], today: []}
    for number in range(1 + rounds):
        for measure in (today, earlier) if number % 2 else (earlier, today):
            rates[measure].append(measure())
    then, now = rates[earlier][1:], rates[today][1:]
    ratio = statistics.median(ours / theirs for ours, theirs in zip(now, then, strict=True))
    ours, theirs = (f"{statistics.median(each):,.0f}/s" for each in (now, then))
    return Row(name, ours, theirs, f"{ratio:.2f}×", f"≥ {_LEAST_RATIO}×", ratio >= _LEAST_RATIO)


def _earlier(rig: Rig) -> Release:
    return Release.unpacked(os.environ.get("EARLIER", "HEAD"), rig.folder)


def _import_rate(rig: Rig, program: list[str], database: str) -> float:
    rig.mongo.drop_database(database)
    seconds = timed([*program, "import", str(rig.catalog)], mongo_url=rig.url(database)).seconds
    return len(rig.run_ids) / seconds


def reading(rig: Rig) -> Iterator[Row]:
    release, dossiers = _earlier(rig), [body(DOSSIER, id=id) for id in rig.run_ids]
    _import_rate(rig, release.program, "earlier")
    loads = {
        "Dossiers of random runs, uncached": dossiers,
        "A page of 50 runs, uncached": [body(reads.PAGE)],
        "Search, uncached": [body(reads.SEARCH, text=text) for text in reads.SEARCHES],
    }
    with (
        release.server(rig.folder, mongo_url=rig.url("earlier"), response_cache="off") as earlier,
        Server(rig.folder, mongo_url=rig.loaded, response_cache="off") as today,
    ):
        for name, lines in loads.items():
            then, now = (partial(rig.rate, each.url, lines, 3) for each in (earlier, today))
            yield _compared(name, then, now)


def _write_rate(server: Server, unsent: Iterator[bytes], count: int, writers: int) -> float:
    return asyncio.run(writes.rate_of(server, list(itertools.islice(unsent, count)), writers))


def writing(rig: Rig) -> Iterator[Row]:
    release = _earlier(rig)
    for name, requests in writes.REQUESTS.items():
        with (
            release.server(rig.folder, mongo_url=rig.url(f"{name}_earlier")) as earlier,
            Server(rig.folder, mongo_url=rig.url(f"{name}_today")) as today,
        ):
            then, now = (partial(_write_rate, each, requests(each)) for each in (earlier, today))
            for count, writers in ((100, 1), (600, writes.WRITERS)):
                title = f"{name.capitalize()}, {writers} at once"
                yield _compared(title, partial(then, count, writers), partial(now, count, writers))
    then, now = (
        partial(_import_rate, rig, each, "imported") for each in (release.program, KERNELGRAPH)
    )
    yield _compared("Runs of the catalog imported", then, now, rounds=3)
