"""Prints text, JSON and tables. A test holds every command to printing only from here.

Names come from files, servers and strangers. So each call prints one line, or one row for each
that it is given, and whatever could forge another is shown escaped.
"""

import io
import logging
import sys
from collections.abc import Iterable
from importlib import import_module
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import orjson
import typer
from rich.cells import cell_len, set_cell_size

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.limits import cut_middle

if TYPE_CHECKING:
    from kernelgraph.cli.common.terminal import ProgressBar

SCREENFUL = 20  # rows of a table
_LONGEST_ERROR = 20_000


def escape_what_cannot_be_shown() -> None:
    """A terminal's encoding may lack `µ`, and that must not fail a command whose work is done."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(value: object) -> str:
    return escapes.as_line(cut_middle(value))


def say(text: str = "") -> None:
    typer.echo(printable(text))


def warn(text: str) -> None:
    typer.echo(printable(text), err=True)


def can_prompt() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def prompt(text: str) -> str:
    """Waits for a line from the terminal."""
    answer: str = typer.prompt(printable(text), default="", show_default=False, err=True)
    return answer.strip()


def warn_at_length(text: str) -> None:
    """For an error that may have several lines, such as a traceback."""
    typer.echo(escapes.as_lines(cut_middle(text, _LONGEST_ERROR)), err=True)


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn_at_length(self.format(record))


def say_json(value: object) -> None:
    say_json_lines(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def say_json_lines(lines: bytes) -> None:
    typer.echo(escapes.in_json(lines.decode()).encode(), nl=False)


def say_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    cells = [list(map(printable, row)) for row in (headings, *rows)]
    if sys.stdout.isatty():
        _terminal().show_table(cells)
    else:
        print(_unfolded(cells, "─" if "utf" in sys.stdout.encoding.lower() else "-"), flush=True)


def _unfolded(cells: list[list[str]], rule: str) -> str:
    """In a pipe a row is never folded, or a name could begin a line that a CI runner obeys."""
    widths = [max(map(cell_len, column)) for column in zip_longest(*cells, fillvalue="")]
    headings, *rows = ("   ".join(map(set_cell_size, row, widths)) for row in cells)
    return "\n".join([headings, rule * cell_len(headings), *rows])


def say_markdown(text: str) -> None:
    """For text that `catalog/common/markdown.py` has made."""
    typer.echo(text, nl=False)


def say_svg(text: str) -> None:
    """A file of XML is UTF-8, whatever the terminal's encoding."""
    typer.echo(escapes.in_xml(text).encode())


def progress_bar() -> "ProgressBar | None":
    """None where nobody watches."""
    return _terminal().ProgressBar() if sys.stderr.isatty() else None


def _terminal() -> Any:
    """Rich is slow to import, and a CI runner has no terminal."""
    return import_module("kernelgraph.cli.common.terminal")


def rank_of(rank: int | None, ranked: int) -> str:
    return f"{rank} of {ranked:,}" if rank else "unranked"
