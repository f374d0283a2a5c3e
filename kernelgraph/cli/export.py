"""`kernelgraph export`."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Annotated

import typer

from kernelgraph.catalog.common.errors import ExpectedError, Invalid
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.publishing import flat
from kernelgraph.catalog.publishing.flat import Rows
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say_json_lines, warn
from kernelgraph.cli.publishing import csv_file
from kernelgraph.db.engine.store import Store
from kernelgraph.resolvers.publishing import exporting, flat_export
from kernelgraph.sources.files.compression import compressing

_COMPRESSED = (".gz", ".zst")
_Writer = AbstractContextManager[Callable[[Rows], object]]


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


def export(
    file: Annotated[Path, typer.Argument(help="Ending in .zst or .gz compresses. - is stdout.")],
    format: Annotated[
        ExportFormat | None,
        typer.Option(help="csv and parquet have a row for each run. The default is jsonl."),
    ] = None,
) -> None:
    """Write one consistent snapshot: one that `import` reads back, or a table of runs.

    It has no tokens or reports.
    """
    is_piped = str(file) == "-"
    if format is ExportFormat.PARQUET:
        runs = _as_parquet(file)
    elif is_piped:
        runs = _as_text(format, say_json_lines)
    else:
        with _replacing(file) as stream:
            runs = _as_text(format, stream.write)
    if not is_piped:
        warn(f"Exported {counted(runs, 'run')} to {file}.")
    if format is None and (named := _table_named_by(file)):
        warn(f"Warning: {file} holds JSON lines. For a row for each run, add --format {named}.")


def _table_named_by(file: Path) -> ExportFormat | None:
    suffix = Path(file.stem).suffix if file.suffix in _COMPRESSED else file.suffix
    return {".csv": ExportFormat.CSV, ".parquet": ExportFormat.PARQUET}.get(suffix.lower())


def _as_text(format: ExportFormat | None, write: Callable[[bytes], object]) -> int:
    if format is ExportFormat.CSV:
        return with_store(partial(_table, partial(csv_file.writer, write)))
    return with_store(lambda store: exporting.export(store, write))


def _as_parquet(file: Path) -> int:
    if str(file) == "-":
        raise typer.BadParameter("Parquet is not text. Name a file, such as runs.parquet")
    if file.suffix in _COMPRESSED:
        raise typer.BadParameter(f"Parquet is compressed already. Leave out {file.suffix}")
    try:
        # It is imported by name because PyArrow may not be installed.
        writer = import_module("kernelgraph.cli.publishing.parquet_file").writer
    except ImportError:
        raise Invalid(
            "--format parquet needs the extra kernelgraph[parquet]. "
            "Install it from a checkout with: pip install '.[parquet]'"
        ) from None
    with _replacing(file) as stream:
        return with_store(partial(_table, partial(writer, stream)))


async def _table(writer: Callable[[Mapping[str, type]], _Writer], store: Store) -> int:
    """Gives the number of runs."""
    async with store.snapshot() as reader:
        axes, count = await flat_export.commonest_axes(reader), 0
        with writer(flat.columns(axes.chosen)) as write:
            async for rows in flat_export.rows(reader, axes.chosen):
                write(rows)
                count += len(rows)
    if axes.has_more:
        warn(f"The {len(axes.chosen)} commonest axes have a column each. `axes` has every one.")
    return count


@contextmanager
def _replacing(file: Path) -> Iterator[IO[bytes]]:
    """Writes beside the file and then renames, so that a failure leaves an older export whole."""
    in_place = file.exists() and not file.is_file()
    # The file that a link names is replaced, and the link stays.
    target = Path(os.path.realpath(file))
    unfinished = file if in_place else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as raw:
            if not in_place and target.exists():
                shutil.copymode(target, unfinished)
            with compressing(raw, file.suffix) as stream:
                yield stream
            if not in_place:
                # Otherwise a power cut could leave the new name on a file that is not all there.
                raw.flush()
                os.fsync(raw.fileno())
                unfinished.replace(target)
    except OSError as error:
        raise ExpectedError(f"Cannot write {file}: {error.strerror}") from None
    finally:
        if not in_place and unfinished.exists():
            unfinished.unlink()
