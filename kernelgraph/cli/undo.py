"""`kernelgraph undo`."""

from typing import Annotated

import typer

from kernelgraph.catalog.common.words import counted
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say, say_json
from kernelgraph.client import queries


def undo(
    id: Annotated[str, typer.Argument(help="An id that `imports` lists, or its page's address.")],
    reason: Annotated[str | None, typer.Option(help="Why. Each run's page shows it.")] = None,
    reinstate: Annotated[
        bool, typer.Option("--reinstate", help="Bring back an import that was undone.")
    ] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Retract all the runs that an import created."""
    with open_api(url, as_operator=True) as api:
        record = queries.undo(api, id.rpartition("/")[2], reason, reinstate=reinstate)
    runs = counted(record["created"], "run")
    if as_json:
        say_json(record)
    elif reinstate:
        say(f"Reinstated {record['id']}, which created {runs}.")
    else:
        say(f"Undid {record['id']}, which created {runs}. Add --reinstate to bring it back.")
