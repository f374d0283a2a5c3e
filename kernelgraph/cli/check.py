"""`kernelgraph check`: fails a build when a kernel has got slower."""

from typing import Annotated, Any

import typer

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.flags import CheckFlags
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say, say_json, say_markdown, say_table, warn
from kernelgraph.cli.publishing.flags import with_flags
from kernelgraph.cli.publishing.sending import Sending, print_problems


@with_flags(CheckFlags)
def check(
    files: Annotated[
        list[str], typer.Argument(help="Result files of one commit, with any that they need.")
    ],
    markdown: Annotated[bool, typer.Option("--markdown", help="For a pull request.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Hold a result file against stored runs. Exits 1 on a regression, or a lost baseline."""
    sending = Sending(flags, may_ask=not as_json)
    with sending.open(url, files) as (api, found):
        reply = found.in_check(sending.send(api.check_files, found))
    for why, count in reply["skipped"].items():
        warn(f"Skipped {count:,}: {why}.")
    print_problems(reply)
    if as_json:
        say_json(reply)
    elif markdown:
        say_markdown(display.as_markdown(reply))
    else:
        for caption, headings, rows in display.sections(reply):
            if caption:
                say(caption)
            say_table(headings, rows)
            say()
        say(reply["summary"])
    raise typer.Exit(0 if reply["passed"] else 1)
