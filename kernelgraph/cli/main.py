"""The `kernelgraph` command. It imports only the subcommand that is run, so that it starts fast."""

import gc
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from keyword import iskeyword
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from kernelgraph import __version__
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.garbage import tune_for_command
from kernelgraph.cli.common.light import is_light, require_whole_package
from kernelgraph.cli.common.output import (
    LogHandler,
    escape_what_cannot_be_shown,
    printable,
    say,
    warn,
    warn_at_length,
)
from kernelgraph.cli.common.pyproject import TakesFlags, TakesProject, TakesTolerances
from kernelgraph.cli.common.stopping import exit_on_sigterm

# The module `cli.NAME` has a function NAME. Its docstring must begin with the summary given here.
COMMANDS = {
    "serve": "Serve the API, GraphiQL and the pages.",
    "import": "Import result files, manifests or an export.",
    "imports": "List the newest imports.",
    "undo": "Retract all the runs that an import created.",
    "search": "Find the fastest known kernel.",
    "resolve": "Name the best known kernel for a shape on a GPU.",
    "compare": "Compare two commits of a project, or put runs side by side.",
    "versus": "Set one kernel or project against another, over all shapes.",
    "check": "Hold a result file against stored runs.",
    "history": "Follow a project's benchmarks from commit to commit.",
    "accept": "Make what a commit measured the new level, and close its regressions.",
    "rename": "Join the series of a benchmark's old name and its new one.",
    "main-branch": "Choose the branch by whose newest commits a project ranks.",
    "query": "Run a GraphQL query or mutation, and print its answer.",
    "mcp": "Let a coding agent find kernels and submit results, by MCP over stdio.",
    "export": "Write one consistent snapshot: one that `import` reads back, or a table of runs.",
    "verify": "Recompute every digest, key and group from the stored manifests.",
    "backup": "Copy the whole database to a file, while servers and writes go on.",
    "restore": "Fill a new database from a backup.",
    "shard": "Spread the runs over the shards of the cluster at KERNELGRAPH_MONGO_URL.",
    "schema": "Print the GraphQL schema.",
    "source": "Manage stored files of code.",
    "token": "Manage bearer tokens.",
    "secret": "Print the secret that lets OpenID users keep what they own on another server.",
    "webhook": "Manage the addresses that alerts are posted to.",
}
# The others work through `--url`, and so the light client has them too.
NEED_THE_DATABASE = (
    "serve",
    "verify",
    "backup",
    "restore",
    "shard",
    "schema",
    "token",
    "secret",
    "webhook",
)
# Where `--project` is a filter or a right, as for `export` or `token`, no file may set it.
_READ_PYPROJECT = {
    "import": TakesFlags,
    "check": TakesFlags,
    "compare": TakesTolerances,
    **dict.fromkeys(("history", "accept", "rename", "main-branch"), TakesProject),
}


def load(name: str) -> Any:
    if name in NEED_THE_DATABASE:
        require_whole_package(f"`kernelgraph {name}`")
    python_name = f"{name}_" if iskeyword(name) else name.replace("-", "_")
    command = getattr(import_module(f"kernelgraph.cli.{python_name}"), python_name)
    if isinstance(command, typer.Typer):
        return typer.main.get_group(command)
    single = typer.Typer(add_completion=False)
    single.command(name, cls=_READ_PYPROJECT.get(name))(command)
    return typer.main.get_command(single)


@contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """Typer prints these itself, and they may repeat an argument, such as a file's name."""
    try:
        yield
    except Exception as error:
        # Typer exports only this one of its usage errors, and not the class that they share.
        if isinstance(error, typer.BadParameter.__bases__) and hasattr(error, "message"):
            error.message = printable(error.message)
        raise


class _LazyCommands(TyperGroup):
    """Lists stand-ins that have only a summary, and loads a real command once it is chosen."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = {name: TyperCommand(name, help=text) for name, text in COMMANDS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load(name), rest

    def invoke(self, ctx: Any) -> Any:
        with _printable_usage_errors():
            return super().invoke(ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _printable_usage_errors():
            return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_LazyCommands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"kernelgraph {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    no_pyproject: Annotated[
        bool, typer.Option("--no-pyproject", help="Take no flags from pyproject.toml.")
    ] = False,
) -> None:
    """GPU kernel benchmark evidence: import it, rank it, and serve it over GraphQL."""


def _explained(error: Exception) -> object:
    if isinstance(error, ExpectedError):
        return error
    # The database's client is slow to import, and only its own errors need it.
    return None if is_light() else import_module("kernelgraph.db.engine.client").explained(error)


def main() -> None:
    tune_for_command()
    escape_what_cannot_be_shown()
    logging.basicConfig(format="%(message)s", handlers=[LogHandler()])
    exit_on_sigterm(serving=sys.argv[1:2] == ["serve"])
    for argument in sys.argv[1:]:
        if argument.encode(errors="replace").decode() != argument and not os.path.exists(argument):
            warn(f"Error: the argument {argument} is not UTF-8.")
            sys.exit(2)
    try:
        app(prog_name="kernelgraph")
    except Exception as error:
        expected = _explained(error)
        warn_at_length(f"Error: {expected}" if expected else traceback.format_exc().rstrip())
        sys.exit(1)
    finally:
        gc.freeze()  # Python would spend up to a second collecting garbage on its way out.
