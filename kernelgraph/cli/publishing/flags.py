"""Gives a command the options of `catalog/publishing/flags.py`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, TypeAlias

import typer

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.flags import (
    FROM_GIT,
    BaselineFlags,
    CommitFlags,
    Flag,
    Several,
    as_option,
    flags_of,
)

Command: TypeAlias = Callable[..., None]
PANEL = "What a file may lack"
_PANELS = dict.fromkeys(flags_of(CommitFlags), "The commit that was measured")
_PANELS |= dict.fromkeys(flags_of(BaselineFlags), "What to judge by")


def with_flags(group: type) -> Callable[[Command], Command]:
    """The options take the place of the command's keyword `flags`, which gets their values."""
    known = {name: flag for name, flag in flags_of(group).items() if name not in FROM_GIT}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            flags = {name: given.pop(name) for name in known}
            with _as_usage_errors():
                command(flags=flags, **given)

        # Typer reads a command's options from its signature.
        own = signature(command)
        parameters, at = list(own.parameters.values()), list(own.parameters).index("flags")
        parameters[at : at + 1] = (_parameter(*each) for each in known.items())
        vars(with_options)["__signature__"] = own.replace(parameters=parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _parameter(name: str, flag: Flag) -> Parameter:
    option = typer.Option(as_option(name), help=flag.help, rich_help_panel=_PANELS.get(name, PANEL))
    kind: Any = {Several: list[str], bool: bool}.get(flag.kind, str)
    annotation: Any = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


@contextmanager
def _as_usage_errors() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        option, _, cause = str(error).partition(": ")
        if [as_option(name) for name in error.field] == [option]:
            raise typer.BadParameter(cause, param_hint=option) from None
        raise
