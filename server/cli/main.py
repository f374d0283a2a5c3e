"""The `kernelgraph` command."""

import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from db.client import explained
from server.cli import asking, checking, importing, serving, tokens, upkeep
from server.cli.running import say, warn
from server.runtime import collect_garbage_rarely

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serving.serve)
app.command("import")(importing.import_files)
for command in (
    asking.search,
    asking.compare,
    checking.check,
    asking.query,
    upkeep.export,
    upkeep.verify,
    upkeep.shard,
    upkeep.schema,
):
    app.command()(command)
app.add_typer(tokens.app, name="token")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"kernelgraph {version('kernelgraph')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """GPU kernel benchmark evidence: import it, rank it, and serve it over GraphQL."""


def main() -> None:
    collect_garbage_rarely()
    # Unwinding, where the default would not, lets the last one out stop the embedded MongoDB.
    serving_only = sys.argv[1:2] == ["serve"]
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(0 if serving_only else 128 + number))
    for argument in sys.argv[1:]:
        if argument.encode(errors="replace").decode() != argument and not os.path.exists(argument):
            warn(f"Error: the argument {argument} is not UTF-8.")
            sys.exit(2)
    try:
        app(prog_name="kernelgraph")
    except Exception as error:
        if (expected := explained(error)) is None:
            raise
        warn(f"Error: {expected}")
        sys.exit(1)


if __name__ == "__main__":
    main()
