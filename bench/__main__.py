"""`python -m bench CATALOG [ROW ...]` measures each row beside its floor, and prints a table."""

import argparse
import asyncio
import random
import resource
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from bench import (
    answers,
    bytes_on_disk,
    commits,
    earlier,
    fairness,
    files,
    formats,
    growth,
    history,
    imports,
    large_project,
    leaderboards,
    pages,
    reads,
    scores,
    writes,
)
from bench.faults import Drill
from bench.processes import ReplicaSet, Server, mongod_path
from bench.rig import Rig, Row
from kernelgraph.db.admin.embedded import EmbeddedMongo


def _drill(rig: Rig, name: str, members: int, victims: list[str]) -> Iterator[Row]:
    folder = Path(tempfile.mkdtemp(dir=rig.folder))
    with ReplicaSet(folder, members) as mongo, Server(folder, mongo_url=mongo.url) as server:
        found = asyncio.run(Drill(folder, mongo, server).run(victims))
    yield Row(
        name,
        f"{found.acknowledged:,} writes acknowledged, {found.stored:,} runs",
        "",
        f"{found.lost} lost, {found.missed} missed, {found.doubled} doubled, "
        f"verify {'passes' if found.verified else 'fails'}",
        "none",
        found.verified and not (found.lost or found.missed or found.doubled),
    )


def kills(rig: Rig) -> Iterator[Row]:
    victims = random.Random(1).choices(["server", "mongod", "importer"], k=100)
    return _drill(rig, "100 SIGKILLs of the server, MongoDB and the importer", 1, victims)


def failovers(rig: Rig) -> Iterator[Row]:
    return _drill(rig, "10 SIGKILLs of the primary of three", 3, ["mongod"] * 10)


ROWS: dict[str, Callable[[Rig], Iterator[Row]]] = {
    "empty": reads.empty,
    "dossiers": reads.dossiers,
    "cached": reads.cached,
    "search": reads.search,
    "answers": answers.against_plain_reads,
    "pages": reads.pages,
    "web-pages": pages.against_queries,
    "groups": growth.groups,
    "fan-out": growth.fan_out,
    "memory": growth.worker_memory,
    "fairness": fairness.costly_requests,
    "leaderboards": leaderboards.open_leaderboards,
    "publishes": writes.publishes,
    "attestations": writes.attestations,
    "beside-import": writes.beside_import,
    "large-bundle": writes.large_bundle,
    "scores": scores.scores,
    "checks": history.checks,
    "compare": history.two_commits,
    "light-check": imports.light_check,
    "beside-files": imports.beside_files,
    "killed-import": imports.killed,
    "undo": imports.undo,
    "new-commit": history.new_commit,
    "commit": commits.against_release,
    "import": files.catalog,
    "tenfold": files.tenfold,
    "tenfold-pages": pages.at_tenfold,
    "liger": files.liger,
    "formats": formats.tenfold,
    "earlier-reads": earlier.reading,
    "earlier-writes": earlier.writing,
    "bytes": bytes_on_disk.per_run,
    "million": growth.million,
    "ceilings": large_project.beside_writes,
    "commit-at-a-million": commits.against_few_runs,
    "kills": kills,
    "failovers": failovers,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("catalog", type=Path, help="an export of KernelIndex, as .jsonl.zst")
    parser.add_argument("rows", nargs="*", help=f"all by default: {' '.join(ROWS)}")
    arguments = parser.parse_args()
    if not arguments.catalog.is_file():
        parser.error(f"there is no export at {arguments.catalog}")
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"unknown rows: {' '.join(unknown)}")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16384), most_files))
    all_hold = True
    print("| | Measured | Against | Result | Goal | Holds |\n" + "| --- " * 6 + "|")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kg-bench-")))
        url = stack.enter_context(EmbeddedMongo(folder, mongod_path).running())
        rig = Rig(arguments.catalog.resolve(), folder, url, stack)
        for name in arguments.rows or ROWS:
            for row in ROWS[name](rig):
                cells = (row.name, row.measured, row.floor, row.result, row.goal)
                print("|", " | ".join(cells), "|", "yes" if row.holds else "NO", "|", flush=True)
                all_hold &= row.holds
    return 0 if all_hold else 1


if __name__ == "__main__":
    raise SystemExit(main())
