"""Prints a check's reply."""

from typing import Annotated, TypeAlias

import typer

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.replies import CheckReply
from kernelgraph.cli.common.output import say, say_table

AsMarkdown: TypeAlias = Annotated[bool, typer.Option("--markdown", help="For a pull request.")]
EveryCase: TypeAlias = Annotated[
    bool, typer.Option("--all", help="List every case, however many passed.")
]
_SCREENFUL, _FIRST_FEW = 20, 3


def print_verdicts(reply: CheckReply, *, every_case: bool) -> None:
    """Each case that fails is listed, and the others only while they fit a screen."""
    fits = len(reply["cases"]) + len(reply["notMeasured"]) <= _SCREENFUL
    headline, printed = " ".join(display.headline(reply)), 0
    say(headline)
    for caption, headings, rows, _ in display.sections(reply):
        shown = rows if every_case or fits or caption is None else rows[:_FIRST_FEW]
        say()
        if caption:
            say(caption)
        say_table(headings, shown)
        if more := len(rows) - len(shown):
            say(f"... and {more:,} more, which --all lists.")
        printed += len(shown)
    if printed > _SCREENFUL:  # The first line has scrolled away.
        say()
        say(headline)
