"""`kernelgraph export`, `verify`, `shard` and `schema`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from catalog.errors import ExpectedError
from db import sharding
from db.store import Store
from db.verification import Verification
from graph.schema import build_schema
from resolvers import exporting
from server.cli.running import counted, say, warn, with_store
from sources.compression import compressing


def export(
    file: Annotated[Path, typer.Argument(help="Ending in .zst or .gz compresses. - is stdout.")],
) -> None:
    """Write one consistent snapshot that `import` reads back. It has no tokens or reports."""
    if str(file) == "-":
        with_store(lambda store: exporting.export(store, sys.stdout.buffer.write))
        return
    # Written beside the file and then renamed, so that a failure leaves an older export whole.
    in_place = file.exists() and not file.is_file()
    unfinished = file if in_place else file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as raw, compressing(raw, file.suffix) as stream:
            runs = with_store(lambda store: exporting.export(store, stream.write))
        if not in_place:
            unfinished.replace(file)
    except OSError as error:
        raise ExpectedError(f"Cannot write {file}: {error.strerror}") from None
    finally:
        if not in_place and unfinished.exists():
            unfinished.unlink()
    warn(f"Exported {counted(runs, 'run')} to {file}.")


def verify() -> None:
    """Recompute every digest, key and group from the stored manifests. Exits 1 if any differs."""

    async def work(store: Store) -> int:
        async with store.snapshot() as reader:
            verification, faults = Verification(reader), 0
            async for fault in verification.faults():
                say(fault)
                faults += 1
        checked = ", ".join(f"{n:,} {name}" for name, n in verification.checked.items())
        say(f"Checked {checked or 'an empty database'}: {counted(faults, 'difference')}.")
        return faults

    raise typer.Exit(1 if with_store(work) else 0)


def shard() -> None:
    """Spread the runs over the shards of the cluster at KERNELGRAPH_MONGO_URL."""
    shards = with_store(lambda store: sharding.shard(store.connection))
    say(f"The runs are sharded by hashed digest, over {', '.join(shards)}.")


def schema() -> None:
    """Print the GraphQL schema."""
    typer.echo(build_schema().as_str())
