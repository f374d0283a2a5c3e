"""Prints a check's reply."""

from typing import Annotated, TypeAlias

import typer

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.replies import CheckReply
from kernelgraph.cli.common.output import SCREENFUL, say, say_table

AsMarkdown: TypeAlias = Annotated[bool, typer.Option("--markdown", help="For a pull request.")]
EveryCase: TypeAlias = Annotated[
    bool, typer.Option("--all", help="List every case, however many passed.")
]
_FIRST_FEW = 3


def print_verdicts(reply: CheckReply, *, every_case: bool) -> None:
    """Each case that fails is listed, and the others only while they fit a screen."""
    fits = len(reply["cases"]) + len(reply["notMeasured"]) <= SCREENFUL
    headline, printed = " ".join(display.headline(reply)), 0
    say(headline)
    for caption, headings, rows, _ in display.sections(reply):
        shown = rows if every_case or fits or caption is None else rows[:_FIRST_FEW]
        say()
        if caption:
            say(caption)
        # A terminal shows no link, and the page has them.
        width = len(headings) - (headings[-1] == display.DIFF)
        say_table(headings[:width], (row[:width] for row in shown))
        if more := len(rows) - len(shown):
            say(f"... and {more:,} more, which --all lists.")
        printed += len(shown)
    if printed > SCREENFUL:  # The first line has scrolled away.
        say()
        say(headline)
