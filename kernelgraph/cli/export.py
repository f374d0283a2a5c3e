"""`kernelgraph export`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.progress import ShowProgress, unshown
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.publishing.table_lines import Rows
from kernelgraph.cli.common.api import local, open_api
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.cli.common.output import say_json_lines, warn
from kernelgraph.cli.common.progress import Progress
from kernelgraph.cli.publishing import csv_file
from kernelgraph.cli.publishing.output_file import replacing

_COMPRESSED = (".gz", ".zst")
_Writer = AbstractContextManager[Callable[[Rows], object]]
_Exporting = Callable[[Callable[[Mapping[str, type]], _Writer]], int]


def _only(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Which runs a table has")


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
    url: ServerUrl = None,
    project: Annotated[str | None, _only("A project's slug.")] = None,
    operation: Annotated[str | None, _only("An operation's slug, alias or digest.")] = None,
    gpu: Annotated[str | None, _only("Whole words of a GPU's name, such as b200.")] = None,
    source: Annotated[str | None, _only("A source's slug.")] = None,
    branch: Annotated[str | None, _only("A branch that the run's commit is on.")] = None,
) -> None:
    """Write one consistent snapshot: one that `import` reads back, or a table of runs.

    It has no tokens or reports.
    """
    given = {
        "project": project,
        "operation": operation,
        "gpu": gpu,
        "source": source,
        "branch": branch,
    }
    filters = {name: value for name, value in given.items() if value is not None}
    if format not in (ExportFormat.CSV, ExportFormat.PARQUET) and (url or filters):
        raise typer.BadParameter(
            "a snapshot is of the whole database, and needs the database itself. For a table of "
            "runs, add --format csv or --format parquet",
            param_hint=f"--{'url' if url else min(filters)}",
        )
    is_piped = str(file) == "-"
    # Whatever reads a pipe may print to the same terminal, where a bar would mix with its lines.
    with nullcontext() if is_piped else Progress() as progress:
        show = progress.show if progress else unshown
        table = partial(_table, url, filters, show)
        if format is ExportFormat.PARQUET:
            runs = _as_parquet(file, table)
        elif is_piped:
            runs = _as_text(format, say_json_lines, table, show)
        else:
            with replacing(file) as stream:
                runs = _as_text(format, stream.write, table, show)
    if not is_piped:
        warn(f"Exported {counted(runs, 'run')} to {file}.")
    if format is None and (named := _table_named_by(file)):
        warn(f"Warning: {file} holds JSON lines. For a row for each run, add --format {named}.")


def _table_named_by(file: Path) -> ExportFormat | None:
    suffix = Path(file.stem).suffix if file.suffix in _COMPRESSED else file.suffix
    return {".csv": ExportFormat.CSV, ".parquet": ExportFormat.PARQUET}.get(suffix.lower())


def _as_text(
    format: ExportFormat | None,
    write: Callable[[bytes], object],
    table: _Exporting,
    show: ShowProgress,
) -> int:
    if format is ExportFormat.CSV:
        return table(partial(csv_file.writer, write))
    return int(local("A snapshot").export_snapshot(write, show))


def _as_parquet(file: Path, table: _Exporting) -> int:
    if str(file) == "-":
        raise typer.BadParameter("Parquet is not text. Name a file, such as runs.parquet")
    if file.suffix in _COMPRESSED:
        raise typer.BadParameter(f"Parquet is compressed already. Leave out {file.suffix}")
    try:
        # It is imported by name because PyArrow may not be installed.
        writer = import_module("kernelgraph.cli.publishing.parquet_file").writer
    except ImportError:
        raise Invalid(
            "--format parquet needs the extra kernelgraph[parquet], which is: pip install pyarrow"
        ) from None
    with replacing(file) as stream:
        return table(partial(writer, stream))


def _table(
    url: str | None,
    filters: Mapping[str, str],
    show: ShowProgress,
    writer: Callable[[Mapping[str, type]], _Writer],
) -> int:
    """Gives the number of runs."""
    count = 0
    show("Listing runs", 0)
    with open_api(url) as api, api.table(filters) as table, writer(table.columns) as write:
        for rows in table.chunks:
            write(rows)
            count += len(rows)
            show("Reading runs", count / table.runs if table.runs else 0)
    if table.has_more_axes:
        shown = sum(name.startswith("axis_") for name in table.columns)
        warn(f"The {shown} commonest axes have a column each. `axes` has every one.")
    return count
