"""`kernelgraph check`: fails a build when a kernel has got slower."""

from typing import Annotated, Any

import typer

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.flags import CheckFlags
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say_json, say_markdown, warn
from kernelgraph.cli.common.verdicts import AsMarkdown, EveryCase, print_verdicts
from kernelgraph.cli.publishing.flags import with_flags
from kernelgraph.cli.publishing.sending import Sending, print_problems


@with_flags(CheckFlags)
def check(
    files: Annotated[
        list[str], typer.Argument(help="Result files of one commit, with any that they need.")
    ],
    markdown: AsMarkdown = False,
    every_case: EveryCase = False,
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
        print_verdicts(reply, every_case=every_case)
    raise typer.Exit(0 if reply["passed"] else 1)
