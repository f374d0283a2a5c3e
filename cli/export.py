"""`kernelgraph export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from catalog.errors import ExpectedError
from catalog.words import counted
from cli.common.database import with_store
from cli.common.output import say_json_lines, warn
from resolvers import exporting
from sources.compression import compressing


def export(
    file: Annotated[Path, typer.Argument(help="Ending in .zst or .gz compresses. - is stdout.")],
) -> None:
    """Write one consistent snapshot that `import` reads back. It has no tokens or reports."""
    if str(file) == "-":
        with_store(lambda store: exporting.export(store, say_json_lines))
        return
    # We write beside the file and then rename, so that a failure leaves an older export whole.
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
