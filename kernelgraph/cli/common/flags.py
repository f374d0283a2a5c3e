"""The flags that most commands have, and reading a flag's value."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

import typer

from kernelgraph.catalog.common.errors import Invalid

T = TypeVar("T")
AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OwnProject: TypeAlias = Annotated[str, typer.Option(help="Whose history it is.")]


def _not_empty(url: str | None) -> str | None:
    if url == "":
        raise typer.BadParameter(
            "it is empty. If it comes from a variable of CI, a fork's pull request gets none"
        )
    return url


ServerUrl: TypeAlias = Annotated[
    str | None,
    typer.Option(
        "--url", callback=_not_empty, help="Work through this server's API, with KERNELGRAPH_TOKEN."
    ),
]


def parsed(flag: str, given: Any, parse: Callable[[Any], T]) -> T | None:
    """None where the flag was not given. A value that is `Invalid` becomes a usage error."""
    try:
        return None if given is None else parse(given)
    except Invalid as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None
