"""A server that reads files: what others wait beside it, what a kill costs, and a light check."""

import compileall
import json
import os
import signal
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import httpx2

from bench import history
from bench.factories import Json, benchmark_data, sha_of
from bench.processes import Server, command, descendants, wait_for
from bench.releases import Release, light_client
from bench.rig import Rig, Row, memory, peak_megabytes, ratio, timed
from bench.waiting import NormalRequests, Waits

_FILE_BYTES = 100_000_000
_CASES, _CHECKERS, _CHECKS_EACH = 2000, 3, 2
_KILLS, _RUNS_OF_A_KILLED_IMPORT = 5, 40_000
_CHECKED_CASES, _ROUNDS = 500, 5


def _timed_case(number: int) -> Json:
    """As pytest-benchmark saves one with its samples: about 10 kB."""
    seconds = (number % 97 + 3) * 1e-6
    stats = dict.fromkeys(("min", "max", "mean", "median", "stddev"), seconds)
    samples = [seconds * (1 + n / 70_001) for n in range(330)]
    name = f"test_kernel_{number // 100}[{number % 100}]"
    return {
        "name": name,
        "fullname": f"bench.py::{name}",
        "params": {"size": number % 100},
        "options": {"timer": "perf_counter"},
        "stats": stats | {"rounds": len(samples), "data": samples},
    }


def _report(cases: int) -> bytes:
    benchmarks = list(map(_timed_case, range(cases)))
    report = {"machine_info": {}, "benchmarks": benchmarks, "datetime": "2026-09-01T10:00:00"}
    return json.dumps(report, indent=1).encode()


def _post(server: Server, path: str, token: str | None, wait: int = 3600, **sent: Any) -> Json:
    headers = {"prefer": f"wait={wait}"} | ({"authorization": f"Bearer {token}"} if token else {})
    reply: Json = httpx2.post(server.url + path, headers=headers, timeout=3600, **sent).json()
    if "errors" in reply or reply.get("refusals"):
        raise RuntimeError(f"{path} answered {str(reply)[:500]}")
    return reply


def beside_files(rig: Rig) -> Iterator[Row]:
    rig.kernelgraph("files", "import", rig.catalog)
    cases = _FILE_BYTES * 100 // len(_report(100)) + 100
    large, real, flags = _report(cases), _report(_CASES), "gpu=B200&project=acme"
    results = [{"name": f"kernel {n}", "value": 9, "unit": "us"} for n in range(_CASES)]
    given = {"gpu": "B200", "files": [{"name": "a.json", "text": json.dumps(results)}]}
    queries = (
        'query($in: ResultsInput!) { check(input: $in, against: {name: "leader"}) { markdown } }',
        "mutation($in: ResultsInput!) { importCreate(input: $in, dryRun: true) { warnings } }",
    )
    server = rig.server(rig.url("files"))
    token = server.token("ci", "publish")

    def check_again_and_again(_: int) -> None:
        for _ in range(_CHECKS_EACH):
            checked = _post(server, f"/checks?{flags}&against=acme", None, content=real)
            assert checked["passed"] and len(checked["cases"]) == _CASES
            for query in queries:
                _post(server, "/graphql", None, json={"query": query, "variables": {"in": given}})

    with closing(NormalRequests(server, token, rig.run_ids[:100])) as normal:
        with normal.timed() as waits:
            created = _post(server, f"/imports?{flags}", token, content=large)["runs"]["created"]
        name = f"Longest wait beside an import of {len(large) / 1e6:.0f} MB and {created:,} runs"
        yield normal.row(name, waits)
        with normal.timed(waits := Waits()), ThreadPoolExecutor(_CHECKERS) as threads:
            list(threads.map(check_again_and_again, range(_CHECKERS)))
        name = f"Longest wait beside anonymous checks and dry runs of {_CASES:,} cases"
        yield normal.row(name, waits)
    yield memory("That worker's peak memory", peak_megabytes(server.child.pid), 400)
    server.stop()
    rig.mongo.drop_database("files")


def _created_beyond(before: int, address: str) -> int:
    with httpx2.Client() as client:
        wait_for(lambda: client.get(address).json()["runs"]["created"] > before, "a new batch")
        return int(client.get(address).json()["runs"]["created"])


def killed(rig: Rig) -> Iterator[Row]:
    """Every process of the server is killed, each time a little later in a batch."""
    runs, lost = rig.mongo["killed"]["runs"], 0
    entries = [
        {"name": f"kernel {n // 50}", "parameters": {"n": n % 50}, "value": n + 1, "unit": "us"}
        for n in range(_RUNS_OF_A_KILLED_IMPORT)
    ]
    with Server(rig.folder, mongo_url=rig.url("killed")) as server:
        token, ids = server.token("ci", "publish"), set()
        for kill in range(_KILLS):
            before = runs.count_documents({})
            reply = _post(server, "/imports?gpu=B200", token, wait=0, json=entries)
            ids.add(reply["id"])
            address = f"{reply['url']}.json"
            told = _created_beyond(before, address)
            time.sleep(0.1 * kill)
            for pid in (server.child.pid, *descendants(server.child.pid)):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            server.child.wait()
            lost += max(told - runs.count_documents({"import_id": reply["id"]}), 0)
            server.spawn()
            server.wait()
        wait_for(lambda: httpx2.get(address).json()["state"] == "interrupted", "the mark")
        ids.add(_post(server, "/imports?gpu=B200", token, json=entries)["id"])
        counted, stored = httpx2.get(address).json()["runs"]["created"], runs.count_documents({})
    verified = command("verify", mongo_url=rig.url("killed")).returncode == 0
    yield Row(
        f"{_KILLS} SIGKILLs of a server in one import, which is sent again after each",
        f"{stored:,} runs in {len(ids)} import, which counts {counted:,}",
        f"{len(entries):,} results",
        f"{lost} lost, verify {'passes' if verified else 'fails'}",
        "none",
        verified and not lost and len(ids) == 1 and stored == counted == len(entries),
    )


def undo(rig: Rig) -> Iterator[Row]:
    url = rig.url("undone")
    program = [sys.executable, "-m", "kernelgraph"]
    imported = timed([*program, "import", str(rig.catalog)], mongo_url=url).seconds
    [record] = rig.mongo["undone"]["imports"].find()
    undone = timed([*program, "undo", record["_id"], "--reason=A test"], mongo_url=url).seconds
    rig.mongo.drop_database("undone")
    yield ratio("Undoing the catalog's import, against that import", undone, imported, "s", 1)


def light_check(rig: Rig) -> Iterator[Row]:
    """Each command asks a server of its own version, just after a new commit has been recorded."""
    past, release = history.noisy(_CHECKED_CASES, 30), Release.unpacked("bbfe276", rig.folder)
    compileall.compile_dir(release.folder, quiet=1)  # pip does so for the light client.
    past_file = history.written(rig, "past.json", benchmark_data(past))
    entries = [{"name": name, "value": 90, "unit": "us"} for name in past]
    file, flags = str(history.written(rig, "new.json", entries)), ["--gpu=B200", "--project=acme"]
    light = light_client(Path(__file__).parent.parent / "client", rig.folder / "light")
    then, now = (rig.url(name) for name in ("check_then", "check_now"))
    whole = {then: release.program, now: [sys.executable, "-m", "kernelgraph"]}
    for url, program in whole.items():
        timed([*program, "import", str(past_file), *flags], mongo_url=url)

    def seconds(program: list[str], server: Server, url: str, round: int) -> float:
        new = [f"--commit={sha_of(100 + round)}", "--branch=main", "--committed-at=2026-01-01"]
        timed([*whole[url], "import", file, *flags, *new], mongo_url=url)
        checking = ["check", file, *flags, "--against-branch=main", f"--url={server.url}"]
        return timed([*program, *checking]).seconds

    with (
        release.server(rig.folder, mongo_url=then) as old,
        Server(rig.folder, mongo_url=now) as new,
    ):
        rounds = [
            (seconds([str(light)], new, now, n), seconds(release.program, old, then, n))
            for n in range(1 + _ROUNDS)
        ]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    name = f"The light `check` of {_CHECKED_CASES} cases, against that of bbfe276"
    yield ratio(name, ours * 1000, theirs * 1000, "ms", round(1 / 3, 3))
