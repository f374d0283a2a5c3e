"""`kernelgraph accept`."""

from typing import Annotated

import typer

from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, OwnProject, ServerUrl
from kernelgraph.cli.common.output import say, say_json
from kernelgraph.client import history


def accept(
    project: OwnProject,
    commit: Annotated[str, typer.Option(help="A measured commit: its hash, a tag, or HEAD.")],
    reason: Annotated[str, typer.Option(help="Why. Each change that it accepts shows this.")],
    cases: Annotated[
        str | None, typer.Option(help="Only the cases that fit a pattern, such as 'gemm*'.")
    ] = None,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Make what a commit measured the new level, and close its regressions."""
    with open_api(url, as_operator=True) as api:
        done = history.accept(api, project, commit, reason, cases)
    if as_json:
        say_json(done)
    else:
        page = done["project"]["historyUrl"]
        say(f"That commit's values are now the level of {done['seriesCount']:,} series: {page}")
