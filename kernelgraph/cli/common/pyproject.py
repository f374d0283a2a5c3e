"""Takes a command's flags from `[tool.kernelgraph]` in pyproject.toml.

A pull request can change that file. So it may hold only flags that describe and judge results,
and none that says where to send the token or which other files to read.
"""

import tomllib
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.flags import (
    FROM_GIT,
    CheckFlags,
    ImportFlags,
    Several,
    Time,
    as_option,
    flags_of,
    name_of,
)
from kernelgraph.catalog.publishing.uploads import as_texts
from kernelgraph.cli.common.output import warn

_FLAGS = flags_of(ImportFlags) | flags_of(CheckFlags)
_KEYS = [as_option(name).removeprefix("--") for name in _FLAGS if name not in FROM_GIT]
# What is on the command line displaces the file's flag of its name, and these too.
_DISPLACES = {
    "against": ["against_branch", "base"],
    "against_branch": ["against"],
    "of": ["project"],  # the argument of `history`
}


class TakesProject(TyperCommand):
    """A command whose `--project` may stand in the file. Its `--gpu` may mean something else."""

    takes: tuple[str, ...] = ("project",)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed, _, _ = self.make_parser(ctx).parse_args(list(args))
        given = {name for name, value in parsed.items() if isinstance(value, str | list | bool)}
        if "help" not in given and not ctx.find_root().params["no_pyproject"]:
            displaced = given.union(*(_DISPLACES.get(name, ()) for name in given))
            wanted = {each.name for each in self.params if each.name in self.takes} - displaced
            self._file, flags = _nearest(Path.cwd()) if wanted else (None, {})
            ctx.default_map = {name: value for name, value in flags.items() if name in wanted}
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        taken = list(map(as_option, ctx.default_map or ()))
        if taken:
            warn(f"From {self._file}: {', '.join(taken)}.")
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            if error.param_hint in taken:
                raise _bad(self._file, str(error.param_hint)[2:], error.message) from None
            raise


class TakesTolerances(TakesProject):
    takes = ("project", "tolerance", "ignore")


class TakesFlags(TakesProject):
    """It takes all of the file's flags that it has."""

    takes = tuple(map(name_of, _KEYS))


def _nearest(folder: Path) -> tuple[Path | None, dict[str, Any]]:
    """It looks upwards only within a git repository, since what is above may be a stranger's."""
    upwards = [folder, *folder.parents]
    top = next((at for at, each in enumerate(upwards) if (each / ".git").exists()), 0)
    for file in (each / "pyproject.toml" for each in upwards[: top + 1]):
        if file.is_file() and (table := _table(file)) is not None:
            return file, {name_of(key): _value(file, key, value) for key, value in table.items()}
    return None, {}


def _table(file: Path) -> dict[str, Any] | None:
    try:
        content = file.read_bytes()
        if b"kernelgraph" not in content:
            return None  # A fault in it is none of our business.
        tools = tomllib.loads(content.decode("utf-8-sig")).get("tool")
    except (OSError, ValueError) as error:
        raise Invalid(f"{file} cannot be read as TOML in UTF-8: {error}") from None
    table = tools.get("kernelgraph") if isinstance(tools, dict) else None
    if not isinstance(table, dict | None):
        raise Invalid(f"{file}: tool.kernelgraph must be a table, headed [tool.kernelgraph]")
    return table


def _value(file: Path, key: str, value: object) -> object:
    """As the command line would give it."""
    if key in ("url", "token", "source"):
        raise _bad(file, key, "it may not stand in a file that a pull request can change")
    if key not in _KEYS:
        meant = "".join(f" Is it {each}?" for each in get_close_matches(key.lower(), _KEYS, 1))
        raise _bad(file, key, f"there is no such key.{meant}")
    kind = _FLAGS[name_of(key)].kind
    if kind is bool:
        if not isinstance(value, bool):
            raise _bad(file, key, "write true or false, without quotes")
        return value
    parts = [value]
    if kind is Several and isinstance(value, dict | list):
        parts = list(value.values()) if isinstance(value, dict) else value
    for each in parts:
        # A float would turn the version 12.10 into 12.1.
        if type(each) not in (str, int) and not (kind is Time and isinstance(each, date)):
            raise _bad(file, key, f"write text in quotes, not {quoted(str(each))}")
    texts = as_texts({key: value}).get(key, [])
    return texts if kind is Several else texts[0]


def _bad(file: Path | None, key: str, cause: str) -> Invalid:
    return Invalid(f"{file}: {quoted(key)} in [tool.kernelgraph]: {cause}")
