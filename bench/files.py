"""Importing and exporting."""

import compileall
import csv
import io
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import zstandard

from bench.factories import digest
from bench.rig import HERE, ROUNDS, Rig, Row, Usage, memory, ratio, timed

_DIGEST_COLUMNS = ("semanticDigest", "workloadDigest", "implementationDigest", "runDigest")


def _import(rig: Rig, path: Path, database: str = "imported") -> Usage:
    rig.mongo.drop_database(database)
    return rig.kernelgraph(database, "import", path)


def catalog(rig: Rig) -> Iterator[Row]:
    # pip does this, as it did for the floor's libraries. Python may be set not to.
    for folder in ("kernelgraph", "db", "resolvers"):
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    floor = [sys.executable, "-m", "bench.floors", "import", str(rig.catalog), rig.url("floor")]
    rounds = [(_import(rig, rig.catalog), timed(floor)) for _ in range(ROUNDS)]
    ours, plain = (statistics.median(u.seconds for u in each) for each in zip(*rounds, strict=True))
    yield ratio("Import, against parsing, hashing and insert_many", ours, plain, "s", 2.5)
    yield memory("Its memory", max(usage.megabytes for usage, _ in rounds), 500)


def _copy(rows: list[Any], copy: int) -> Iterator[bytes]:
    """The catalog again, with other operations and so other digests all through."""
    renamed: dict[str, str] = {}
    for line in rows:
        table, row = line["table"], orjson.loads(orjson.dumps(line["row"]))
        manifest = row.get("manifest", {})
        manifest = manifest.get("run", manifest)
        spec = manifest.get("spec", {})
        if table == "operations":
            spec["semantics"]["expression"] = f"{row['slug']} {copy}"
            row["slug"] += f"-{copy}"
        elif table == "operation_aliases":
            row["alias"] += f"-{copy}"
        elif table == "workloads":
            spec["operationSpecDigest"] = renamed[spec["operationSpecDigest"]]
        elif table == "implementations":
            spec["operation"]["specDigest"] = renamed[spec["operation"]["specDigest"]]
        elif table == "benchmark_runs":
            row["id"] = f"{copy:08x}{row['id'][8:]}"
            for name in ("workloadDigest", "implementationDigest"):
                spec[name] = renamed[spec[name]]
        for column in _DIGEST_COLUMNS:
            if column in row and spec:
                renamed[row[column]] = row[column] = digest(manifest)
        yield orjson.dumps({"table": table, "row": row}) + b"\n"


def ten_catalogs(rig: Rig) -> Path:
    with zstandard.open(rig.catalog) as stream:
        rows = [orjson.loads(line) for line in io.BufferedReader(stream)]
    with zstandard.open(large := rig.folder / "tenfold.jsonl.zst", "wb") as stream:
        for copy in range(10):
            stream.write(b"".join(_copy(rows, copy)))
    return large


def tenfold(rig: Rig) -> Iterator[Row]:
    usages, counts = [], []
    for path in (rig.catalog, ten_catalogs(rig)):
        imported = _import(rig, path)
        usages.append((imported, rig.kernelgraph("imported", "export", rig.folder / "out.zst")))
        counts.append(rig.mongo["imported"]["runs"].count_documents({}))
    if counts[1] != 10 * counts[0]:
        raise RuntimeError(f"Ten copies of {counts[0]} runs gave {counts[1]}")
    for name, once, ten_times in zip(("Import", "Export"), *usages, strict=True):
        yield ratio(f"{name} of ten times the catalog", ten_times.seconds, once.seconds, "s", 12)
        yield memory("Its memory", ten_times.megabytes, 500)
    for format in ("csv", "parquet"):
        flat = rig.kernelgraph("imported", "export", rig.folder / "flat", "--format", format)
        yield memory(f"Memory of that export with --format {format}", flat.megabytes, 500)


def liger(rig: Rig) -> Iterator[Row]:
    """Of the file that LIGER names: Liger-Kernel's benchmark/data/all_benchmark_data.csv."""
    if "LIGER" not in os.environ:
        yield Row("Ten times the Liger file", "not measured: set LIGER", "", "", "≤ 12×", False)
        return
    with open(path := Path(os.environ["LIGER"]), newline="") as file:
        header, *rows = csv.reader(file)
    with open(large := rig.folder / "liger.csv", "w", newline="") as file:
        copies = ([f"{row[0]}_{copy}", *row[1:]] for copy in range(10) for row in rows)
        csv.writer(file).writerows([header, *copies])
    once, ten_times = _import(rig, path).seconds, _import(rig, large).seconds
    yield ratio("Ten times the Liger file", ten_times, once, "s", 12)
