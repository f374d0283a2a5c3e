"""One project with a long history, and the commands that read all of it."""

import json
import os
import random
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.factories import REPOSITORY, sha_of, time_of
from bench.rig import Rig, Row

FLAGS = ("--gpu=B200", "--project=acme")
RESULTS = 1000  # of each commit
RUNS = int(os.environ.get("RUNS", 1_000_000))
_COMMITS_IN_A_FILE = 50
_MOST_MEGABYTES = 500


@dataclass
class LargeProject:
    rig: Rig
    database: str
    commits: int = 0

    def next_file(self, commits: int = 1) -> Path:
        """Results of every benchmark at the next commits, as github-action-benchmark keeps them."""
        numbers = range(self.commits, self.commits + commits)
        chance, self.commits = random.Random(self.commits), numbers.stop
        uploads = [
            {
                "commit": {"id": sha_of(number), "timestamp": time_of(number)},
                "benches": [
                    {"name": f"kernel {each}", "value": chance.gauss(100, 2), "unit": "us"}
                    for each in range(RESULTS)
                ],
            }
            for number in numbers
        ]
        data = {"lastUpdate": 0, "repoUrl": REPOSITORY, "entries": {"Benchmark": uploads}}
        (path := self.rig.folder / f"{self.database}.json").write_text(json.dumps(data))
        return path

    def add(self, commits: int = 1) -> None:
        self.rig.kernelgraph(self.database, "import", self.next_file(commits), *FLAGS)

    def count(self) -> int:
        return self.rig.mongo[self.database]["runs"].estimated_document_count()


@cache
def built(rig: Rig, runs: int) -> LargeProject:
    """Each size is imported once. Rows share it, so it keeps the commits that they add."""
    project, commits = LargeProject(rig, f"project{runs}"), max(runs // RESULTS, 1)
    while project.commits < commits:
        project.add(min(_COMMITS_IN_A_FILE, commits - project.commits))
    if project.count() != commits * RESULTS:
        raise RuntimeError(f"{commits:,} commits gave {project.count():,} runs")
    return project


@contextmanager
def _gaining_commits(project: LargeProject) -> Iterator[None]:
    """Each commit changes every group and series. A rest follows it, to bound the growth."""
    done = threading.Event()

    def write() -> None:
        project.add()
        while not done.wait(10):
            project.add()

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        try:
            yield
        finally:
            done.set()
        writing.result()


def beside_writes(rig: Rig) -> Iterator[Row]:
    project, file = built(rig, RUNS), rig.folder / "large-export"
    commands = {
        "`verify`": ["verify"],
        "`export`": ["export", f"{file}.zst"],
        "`export --format csv`": ["export", f"{file}.zst", "--format=csv"],
        "`export --format parquet`": ["export", f"{file}", "--format=parquet"],
    }
    for name, arguments in commands.items():
        runs, commits = project.count(), project.commits
        with rig.snapshot_window(seconds=1), _gaining_commits(project):
            try:
                usage = rig.kernelgraph(project.database, *arguments)
            except RuntimeError:
                usage = None
        yield Row(
            f"{name} of {runs:,} runs, beside writes, with a snapshot window of a second",
            f"{usage.megabytes:.0f} MB" if usage else "",
            f"{project.commits - commits} new commits",
            f"finishes in {usage.seconds:,.0f} s" if usage else "fails",
            f"finishes, < {_MOST_MEGABYTES} MB",
            usage is not None and usage.megabytes < _MOST_MEGABYTES,
        )
