"""The flags that most commands have."""

from typing import Annotated, TypeAlias

import typer

AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ServerUrl: TypeAlias = Annotated[
    str | None,
    typer.Option("--url", help="Work through this server's API, with KERNELGRAPH_TOKEN."),
]
