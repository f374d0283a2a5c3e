"""The flags that say what a result file does not."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.names import token
from kernelgraph.cli.common.flags import parsed
from kernelgraph.sources.formats import BY_NAME
from kernelgraph.sources.reading import Hints
from kernelgraph.sources.tables.numbers import COMMA, POINT

_DECIMAL_MARKS = {"point": POINT, POINT: POINT, "comma": COMMA, COMMA: COMMA}
_OF_COMMITS = {"commit", "repository", "branch", "no_alerts"}  # `commit_flags.py` reads these.
_HIGHEST_LEVEL = 99
_LONGEST_VERSION = 100


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel="What a file may lack")


Format: TypeAlias = Annotated[str | None, _flag("--format", f"One of {', '.join(BY_NAME)}.")]
Gpu: TypeAlias = Annotated[str | None, _flag("--gpu", "The GPU, such as B200.")]
Unit: TypeAlias = Annotated[str | None, _flag("--unit", "Of a table's values: ms, TFLOPS, GB/s.")]
Better: TypeAlias = Annotated[
    str | None, _flag("--better", "higher or lower, for a unit that does not say, such as %.")
]
Operation: TypeAlias = Annotated[str | None, _flag("--operation", "The operation's slug.")]
Axes: TypeAlias = Annotated[
    list[str] | None, _flag("--axes", "A table's axis columns, and fixed axes: M,N,K,dtype=bf16.")
]
Implementation: TypeAlias = Annotated[
    str | None, _flag("--implementation", "The name of the code that was measured.")
]
Harness: TypeAlias = Annotated[str | None, _flag("--harness", "What took the measurements.")]
Project: TypeAlias = Annotated[
    str | None,
    _flag(
        "--project",
        "Whose code it is. By default, a held token's project or the code's name.",
    ),
]
ObservedAt: TypeAlias = Annotated[
    str | None, _flag("--observed-at", "A date or a time: 2026-08-01, 2026-08-01T12:00:00Z.")
]
Software: TypeAlias = Annotated[
    list[str] | None, _flag("--software", "Versions that it ran on: cuda=12.8,triton=3.4.")
]
Level: TypeAlias = Annotated[int | None, _flag("--level", "The level of KernelBench's results.")]
Columns: TypeAlias = Annotated[
    list[str] | None, _flag("--columns", "The columns of a table that are implementations: A,B.")
]
Value: TypeAlias = Annotated[
    str | None, _flag("--value", "The measured column, in a table where each row is a run.")
]
ImplementationColumn: TypeAlias = Annotated[
    str | None, _flag("--implementation-column", "The column that names each row's code.")
]
DecimalMark: TypeAlias = Annotated[
    str | None, _flag("--decimal-mark", "point or comma, for a table's numbers such as 1,024.")
]
Lists: TypeAlias = Annotated[
    list[str] | None, _flag("--lists", "The axis columns in which 128,256 is a list of sizes.")
]
Suite: TypeAlias = Annotated[str | None, _flag("--suite", "Which suite of a data.js to read.")]


def hints_from(flags: dict[str, Any]) -> Hints:
    given: dict[str, Any] = {
        name: parsed(f"--{name.replace('_', '-')}", flags[name], _PARSERS.get(name, str))
        for name in Hints.__dataclass_fields__
        if name not in _OF_COMMITS and flags.get(name) not in (None, "", (), [])
    }
    return Hints(**given)


def _format(name: str) -> str:
    if name not in BY_NAME:
        raise Invalid(f"choose from {', '.join(BY_NAME)}")
    return name


def _better(way: str) -> units.Direction:
    try:
        return units.Direction(way.strip().lower())
    except ValueError:
        raise Invalid("choose higher or lower") from None


def _level(number: int) -> int:
    if not 1 <= number <= _HIGHEST_LEVEL:
        raise Invalid(f"must be from 1 to {_HIGHEST_LEVEL}, not {number}")
    return number


def _decimal_mark(name: str) -> str:
    if name.lower() not in _DECIMAL_MARKS:
        raise Invalid("choose point or comma")
    return _DECIMAL_MARKS[name.lower()]


def _software(given: list[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for pair in filter(str.strip, ",".join(given).split(",")):
        name, _, version = map(str.strip, pair.partition("="))
        if not name or not 0 < len(version) <= _LONGEST_VERSION:
            raise Invalid(f"{quoted(pair)} is not a name and a version, such as cuda=12.8")
        name = "torch" if token(name) == "pytorch" else token(name)
        if versions.setdefault(name, version) != version:
            raise Invalid(f"gives two versions of {name}")
    return versions


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "format": _format,
    "unit": units.unit_token,
    "better": _better,
    "axes": ",".join,
    "observed_at": parse_instant,
    "software": _software,
    "level": _level,
    "columns": ",".join,
    "decimal_mark": _decimal_mark,
    "lists": ",".join,
}
