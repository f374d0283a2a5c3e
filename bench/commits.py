"""What a commit of a large project's CI costs, and a check of it."""

import compileall
import os
import random
import resource
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import history, large_project
from bench.factories import benchmark_data, sha_of, time_of
from bench.large_project import FLAGS, RESULTS
from bench.processes import KERNELGRAPH, Server, descendants
from bench.releases import Release, light_client
from bench.rig import Rig, Row, ratio, timed

_PAST_COMMITS, _ROUNDS = 40, 5
_LONGEST_SEARCH_SECONDS = 300


class Cost(NamedTuple):
    """CPU seconds. The server's include those of the processes that it forks."""

    client: float
    server: float
    mongo: float


def _cpu_seconds(pid: int) -> float:
    """Of a process, and of those of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Ci:
    """Checks and records new commits through a server.

    The database has a history of `history.noisy`, which was imported with `FLAGS`.
    """

    def __init__(self, rig: Rig, database: str, server: Server, client: Sequence[str]) -> None:
        self._rig, self._database = rig, rig.mongo[database]
        self._server, self._client = server, client
        self._token = server.token(f"ci-{server.port}", "publish")
        self._mongod = int(rig.mongo.admin.command("serverStatus")["pid"])
        self._numbers = count(max(self._database["series"].distinct("run_count")))
        self._wait_for_the_search()

    def next_commit(self) -> tuple[Cost, Cost]:
        """The cost of checking a commit's results, and then that of recording them."""
        chance = random.Random(number := next(self._numbers))
        names = history.noisy(RESULTS, 0)
        entries = [{"name": name, "value": chance.gauss(100, 2), "unit": "us"} for name in names]
        file = str(history.written(self._rig, "commit.json", entries))
        check = self._cost("check", file, "--against-branch=main", "--tolerance=50%")
        commit = [f"--commit={sha_of(number)}", f"--committed-at={time_of(number)}"]
        recording = self._cost("import", file, *commit, "--branch=main")
        if self._database["runs"].count_documents({"commit.sha": sha_of(number)}) != RESULTS:
            raise RuntimeError(f"Commit {number} did not get its {RESULTS} runs")
        return check, recording

    def _cost(self, *arguments: str) -> Cost:
        before = self._used()
        timed([*self._client, *arguments, *FLAGS, f"--url={self._server.url}"], token=self._token)
        self._wait_for_the_search()
        return Cost(*(now - then for now, then in zip(self._used(), before, strict=True)))

    def _used(self) -> Cost:
        clients, pid = resource.getrusage(resource.RUSAGE_CHILDREN), self._server.child.pid
        server = sum(map(_cpu_seconds, (pid, *descendants(pid))))
        return Cost(clients.ru_utime + clients.ru_stime, server, _cpu_seconds(self._mongod))

    def _wait_for_the_search(self) -> None:
        """It looks seldom, since MongoDB's time for that is counted too."""
        stale = {"project": "acme", "stale.since": {"$exists": True}}
        deadline = time.monotonic() + _LONGEST_SEARCH_SECONDS
        while self._database["series"].find_one(stale):
            if time.monotonic() > deadline:
                raise TimeoutError("Gave up waiting for the search for changes")
            time.sleep(0.5)
        time.sleep(0.5)  # The server reads the search's last events, and a job's process ends.


@dataclass(frozen=True)
class Medians:
    check: float
    commit: float


def alternating(*projects: Ci) -> list[Medians]:
    """The CPU seconds of each, after a round in which its server warms up."""
    rounds = [[each.next_commit() for each in projects] for _ in range(1 + _ROUNDS)]
    return [
        Medians(*(median(map(sum, costs)) for costs in zip(*own, strict=True)))
        for own in zip(*rounds[1:], strict=True)
    ]


@contextmanager
def todays(rig: Rig, database: str) -> Iterator[Ci]:
    """With the light client, as CI has it."""
    if not (client := rig.folder / "ci/bin/kernelgraph").exists():
        light_client(Path(__file__).parent.parent / "client", rig.folder / "ci")
    with Server(rig.folder, mongo_url=rig.url(database)) as server:
        yield Ci(rig, database, server, [str(client)])


def _fill(rig: Rig, database: str, program: Sequence[str], commits: int) -> None:
    past = history.written(rig, "past.json", benchmark_data(history.noisy(RESULTS, commits)))
    timed([*program, "import", str(past), *FLAGS], mongo_url=rig.url(database))


def against_release(rig: Rig) -> Iterator[Row]:
    release = Release.unpacked("bbfe276", rig.folder)
    compileall.compile_dir(release.folder, quiet=1)  # pip does so for the light client.
    _fill(rig, "commit_then", release.program, _PAST_COMMITS)
    _fill(rig, "commit_now", KERNELGRAPH, _PAST_COMMITS)
    with (
        release.server(rig.folder, mongo_url=rig.url("commit_then")) as server,
        todays(rig, "commit_now") as ci,
    ):
        ours, theirs = alternating(ci, Ci(rig, "commit_then", server, release.program))
    for database in ("commit_then", "commit_now"):
        rig.mongo.drop_database(database)
    name = f"CPU for a commit of {RESULTS:,} results through `--url`, against bbfe276"
    yield ratio(name, ours.commit, theirs.commit, "s", 0.33)


def against_few_runs(rig: Rig) -> Iterator[Row]:
    database = large_project.built(rig, large_project.RUNS).database
    _fill(rig, "few_runs", KERNELGRAPH, 20)
    many, few = (
        rig.mongo[each]["runs"].estimated_document_count() for each in (database, "few_runs")
    )
    with todays(rig, database) as large, todays(rig, "few_runs") as small:
        ours, floor = alternating(large, small)
    rig.mongo.drop_database("few_runs")
    stored = f"with {many:,} runs stored, against {few:,}"
    name = f"CPU for a commit of {RESULTS:,} results {stored}"
    yield ratio(name, ours.commit, floor.commit, "s", 1.5)
    yield ratio(f"CPU for a check of it {stored}", ours.check, floor.check, "s", 1.5)
