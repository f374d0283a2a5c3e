"""The flags that say what a result file does not."""

from typing import Annotated, Any, TypeAlias

import typer

from catalog import units
from catalog.errors import Invalid
from catalog.times import parse_instant
from sources.formats import BY_NAME
from sources.reading import Hints


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel="What a file may lack")


Format: TypeAlias = Annotated[str | None, _flag("--format", f"One of {', '.join(BY_NAME)}.")]
Gpu: TypeAlias = Annotated[str | None, _flag("--gpu", "The GPU, such as B200.")]
Unit: TypeAlias = Annotated[str | None, _flag("--unit", "Of a table's values: ms, TFLOPS, GB/s.")]
Operation: TypeAlias = Annotated[str | None, _flag("--operation", "The operation's slug.")]
Axes: TypeAlias = Annotated[
    list[str] | None, _flag("--axes", "A table's axis columns, and fixed axes: M,N,K,dtype=bf16.")
]
Implementation: TypeAlias = Annotated[
    str | None, _flag("--implementation", "The name of the code that was measured.")
]
Harness: TypeAlias = Annotated[str | None, _flag("--harness", "What took the measurements.")]
Project: TypeAlias = Annotated[
    str | None, _flag("--project", "Whose code it is. By default, the implementation's name.")
]
ObservedAt: TypeAlias = Annotated[
    str | None, _flag("--observed-at", "A date or a time: 2026-08-01, 2026-08-01T12:00:00Z.")
]


def hints_from(flags: dict[str, Any]) -> Hints:
    given = {name: flags.get(name) or None for name in Hints.__dataclass_fields__}
    if given["format"] and given["format"] not in BY_NAME:
        raise typer.BadParameter(f"choose from {', '.join(BY_NAME)}", param_hint="--format")
    for name, parse in (("unit", units.unit_token), ("observed_at", parse_instant)):
        try:
            given[name] = parse(text) if (text := given[name]) else None
        except Invalid as error:
            raise typer.BadParameter(str(error), param_hint=f"--{name.replace('_', '-')}") from None
    given["axes"] = ",".join(given["axes"] or ()) or None
    return Hints(**given)
