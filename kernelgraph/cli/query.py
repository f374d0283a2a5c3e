"""`kernelgraph query`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.cli.common.output import say_json

_TEXT_TYPES = ("String", "ID", "Digest", "Date", "DateTime")


def query(
    text: Annotated[str, typer.Argument(help="A GraphQL document, @FILE, or - for stdin.")],
    var: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE. Text, JSON, or @FILE for a file of JSON.")
    ] = None,
    url: ServerUrl = None,
) -> None:
    """Run a GraphQL query or mutation, and print its answer. Uses KERNELGRAPH_TOKEN if set."""
    document = sys.stdin.read() if text == "-" else _file(text) if text[:1] == "@" else text
    variables = _variables(document, var or [])
    with open_api(url) as api:
        answer = api.answer(document, variables)
    say_json(answer)
    payloads = (each for each in (answer.get("data") or {}).values() if isinstance(each, dict))
    raise typer.Exit(1 if "errors" in answer or any(p.get("userErrors") for p in payloads) else 0)


def _file(name: str) -> str:
    try:
        return Path(name[1:]).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Invalid(f"Cannot read {name[1:]}: {error}") from None


def _variables(document: str, pairs: list[str]) -> dict[str, Any]:
    """A value is read by its variable's type, so that the prefix 123456789e12 stays an id."""
    types = dict(re.findall(r"\$(\w+)\s*:\s*(\w+)", re.sub(r"(?m)^\s*#.*", "", document)))
    variables: dict[str, Any] = {}
    for name, sign, value in (pair.partition("=") for pair in pairs):
        if not sign:
            raise typer.BadParameter(f"{quoted(name)} is not NAME=VALUE", param_hint="--var")
        variables[name] = value
        if types.get(name) not in _TEXT_TYPES:
            try:
                variables[name] = orjson.loads(_file(value) if value[:1] == "@" else value)
            except ValueError as error:
                if value[:1] in "@{[" and value:
                    raise Invalid(f"--var {name} is not valid JSON: {error}") from None
    return variables
