"""The cost of checking many cases, and of adding a commit to a long series."""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median

from bench.factories import Json, benchmark_data, sha_of, time_of
from bench.processes import KERNELGRAPH
from bench.rig import ROUNDS, Rig, Row, ratio, timed
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.publishing.uploads import InputFile, Upload
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing.imports.sending import import_files
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings

_FLAGS = ["--gpu=B200", "--project=acme"]
_CASES, _COMPARED, _SERIES, _NEW_COMMITS = 500, 2000, 20, 15


def noisy(benchmarks: int, commits: int) -> dict[str, list[float]]:
    chance = random.Random(1)
    return {
        f"kernel {number}": [chance.gauss(100, 2) for _ in range(commits)]
        for number in range(benchmarks)
    }


def written(rig: Rig, name: str, content: Json | list[Json]) -> Path:
    (path := rig.folder / name).write_text(json.dumps(content))
    return path


def checks(rig: Rig) -> Iterator[Row]:
    history = noisy(_CASES, 30)
    rig.kernelgraph("checks", "import", written(rig, "past.json", benchmark_data(history)), *_FLAGS)
    entries = [{"name": name, "value": 90, "unit": "us"} for name in history]
    file, server = written(rig, "new.json", entries), rig.server(rig.url("checks"))
    settings = {"mongo_url": rig.url("checks"), "token": server.token("ci", "publish")}
    commit = iter(range(100, 1000))

    def seconds(command: str, *flags: str) -> float:
        # A new commit leaves the server nothing cached of its series, as on a busy project.
        new = [f"--commit={sha_of(next(commit))}", "--branch=main", "--committed-at=2026-01-01"]
        timed([*KERNELGRAPH, "import", str(file), *_FLAGS, *new], **settings)
        return timed([*KERNELGRAPH, command, str(file), *_FLAGS, *flags], **settings).seconds

    modes = ("--against-branch=main", "--against=acme")
    for where, flags in (("locally", []), ("through `--url`", [f"--url={server.url}"])):
        asked = [("import", "--dry-run"), *(("check", mode) for mode in modes)]
        rounds = [[seconds(*each, *flags) for each in asked] for _ in range(ROUNDS)]
        floor, *times = map(median, zip(*rounds, strict=True))
        for mode, ours in zip(modes, times, strict=True):
            name = f"`check {mode.partition('=')[0]}` of {_CASES} cases {where}, against a dry run"
            yield ratio(name, ours, floor, "s", 2)


def two_commits(rig: Rig) -> Iterator[Row]:
    history = noisy(_COMPARED, 30)
    past = written(rig, "wide.json", benchmark_data(history))
    rig.kernelgraph("wide", "import", past, *_FLAGS)
    entries = [{"name": name, "value": 101, "unit": "us"} for name in history]
    file, server = written(rig, "next.json", entries), rig.server(rig.url("wide"))
    settings = {"mongo_url": rig.url("wide"), "token": server.token("ci", "publish")}
    commit = iter(range(100, 1000))

    def seconds(*arguments: str) -> float:
        # A new commit leaves the server nothing cached of its series, as on a busy project.
        number = next(commit)
        new = [f"--commit={sha_of(number)}", "--branch=main", f"--committed-at={time_of(number)}"]
        timed([*KERNELGRAPH, "import", str(file), *_FLAGS, *new], **settings)
        return timed([*KERNELGRAPH, *arguments, "--json"], **settings).seconds

    compare = ["compare", "--project=acme", sha_of(29), "main"]
    check = ["check", str(file), *_FLAGS, "--against-branch=main", "--tolerance=50%"]
    for where, flags in (("locally", []), ("through `--url`", [f"--url={server.url}"])):
        rounds = [[seconds(*each, *flags) for each in (compare, check)] for _ in range(ROUNDS)]
        ours, floor = map(median, zip(*rounds, strict=True))
        name = f"`compare` of two commits of {_COMPARED:,} cases {where}, against a check"
        yield ratio(name, ours, floor, "s", 2)


def new_commit(rig: Rig) -> Iterator[Row]:
    short, long = (_milliseconds_for_a_commit(rig, commits) for commits in (50, 5000))
    yield ratio(f"A commit to {_SERIES} series of 5,000 commits, against 50", long, short, "ms", 2)
    entries = [{"name": name, "value": 101, "unit": "us"} for name in noisy(_SERIES, 0)]
    file = written(rig, "one.json", entries)

    def seconds(commits: int, round: int) -> float:
        new = [f"--commit={sha_of(-round - 1)}", "--branch=main", "--committed-at=2026-01-01"]
        return rig.kernelgraph(f"long{commits}", "import", file, *_FLAGS, *new).seconds

    rounds = [(seconds(50, round), seconds(5000, round)) for round in range(ROUNDS)]
    short, long = map(median, zip(*rounds, strict=True))
    yield ratio("The same as a whole command", long, short, "s", 2)


def _milliseconds_for_a_commit(rig: Rig, commits: int) -> float:
    """In this process, since a command's start would hide the difference."""
    whole, database = benchmark_data(noisy(_SERIES, commits + _NEW_COMMITS)), f"long{commits}"
    [uploads] = whole["entries"].values()

    def file_of(part: list[Json]) -> Path:
        return written(rig, "part.json", whole | {"entries": {"suite": part}})

    rig.kernelgraph(database, "import", file_of(uploads[:commits]), *_FLAGS)
    settings = Settings.model_validate({"mongo_url": rig.url(database)})

    async def add(path: Path) -> float:
        upload = Upload([InputFile(path.name, path)], flags={"gpu": ["B200"], "project": ["acme"]})
        async with configured_service(settings) as service:
            context = replace(await service.context(Caller()), viewer=Viewer.operator())
            job = Job(lambda: nullcontext(context), context.viewer, settings.file_limits())
            started = time.perf_counter()
            assert (await import_files(upload, job))["runs"]["created"] == _SERIES
            await detection.catch_up(service.store)
            return (time.perf_counter() - started) * 1000

    return median(asyncio.run(add(file_of([each]))) for each in uploads[commits:])
