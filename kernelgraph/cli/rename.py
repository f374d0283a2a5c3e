"""`kernelgraph rename`."""

from typing import Annotated

import typer

from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, OwnProject, ServerUrl
from kernelgraph.cli.common.output import say, say_json
from kernelgraph.client import history


def rename(
    old: Annotated[str, typer.Argument(help="A benchmark's or an implementation's old name.")],
    new: Annotated[str, typer.Argument(help="Its new name, which need not be recorded yet.")],
    project: OwnProject,
    undo: Annotated[bool, typer.Option("--undo", help="Part the two again.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Join the series of a benchmark's old name and its new one."""
    with open_api(url, as_operator=True) as api:
        done = history.rename(api, project, old, old if undo else new)
    if as_json:
        say_json(done)
    elif undo:
        say(f"{old} has its own series again.")
    else:
        count = done["seriesCount"]
        say(f"{new} goes on with the {count:,} series of {old}. --undo parts them again.")
