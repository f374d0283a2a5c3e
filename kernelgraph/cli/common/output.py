"""Prints text, JSON and tables. A test holds every command to printing only from here.

Names come from files, servers and strangers. So each call prints one line, or one row for each
that it is given, and whatever could forge another is shown escaped.
"""

import io
import logging
import sys
from collections.abc import Iterable

import orjson
import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.limits import cut_middle

# In a pipe a row is never folded, or a name could begin a line that a CI runner obeys.
_PIPE_WIDTH = 100_000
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
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(printable(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(table)


def say_markdown(text: str) -> None:
    """For text that `catalog/common/markdown.py` has made."""
    typer.echo(text, nl=False)


def progress_bars() -> Progress:
    """Rich reads markup in a bar's description, so that must hold only our own words."""
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def rank_of(rank: int | None, ranked: int) -> str:
    return f"{rank} of {ranked:,}" if rank else "unranked"
