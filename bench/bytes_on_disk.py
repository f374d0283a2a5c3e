"""The room that a run of a series takes, against release bbfe276."""

import json
import random
from collections.abc import Iterator
from typing import Any

from pymongo.database import Database

from bench.factories import sha_of, time_of
from bench.processes import KERNELGRAPH
from bench.releases import Release
from bench.rig import Rig, Row, ratio, timed

# The first commits also bring each series' workload, group and so on, so they do not count.
_RESULTS, _FIRST_COMMITS, _COMMITS = 500, 16, 40


def bytes_in_use(database: Database[Any]) -> int:
    """What every collection and index has in its file, less the blocks that wait to be reused."""
    database.client.admin.command("fsync")
    stats = database.command("dbStats", freeStorage=1)
    return int(stats["totalSize"] - stats["totalFreeStorageSize"])


def _bytes_per_run(rig: Rig, program: list[str], name: str) -> float:
    chance, file, used = random.Random(1), rig.folder / "commit.json", []
    for number in range(_COMMITS):
        values = (chance.gauss(100, 2) for _ in range(_RESULTS))
        results = [{"name": f"kernel {n}", "value": v, "unit": "us"} for n, v in enumerate(values)]
        file.write_text(json.dumps(results))
        at = [f"--commit={sha_of(number)}", "--branch=main", f"--committed-at={time_of(number)}"]
        flags = ["--gpu=B200", "--project=acme", *at]
        timed([*program, "import", str(file), *flags], mongo_url=rig.url(name))
        used.append(bytes_in_use(rig.mongo[name]))
    return (used[-1] - used[_FIRST_COMMITS - 1]) / ((_COMMITS - _FIRST_COMMITS) * _RESULTS)


def per_run(rig: Rig) -> Iterator[Row]:
    """As when commits are minutes apart, MongoDB writes each to disk and drops what it replaced."""
    with rig.snapshot_window(seconds=1):
        ours = _bytes_per_run(rig, KERNELGRAPH, "room")
        released = _bytes_per_run(rig, Release.unpacked("bbfe276", rig.folder).program, "room_then")
    yield ratio("Bytes on disk for each run of a series, against bbfe276", ours, released, "B", 0.5)
