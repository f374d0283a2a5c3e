"""`kernelgraph schema`."""

import typer

from graph.schema import print_schema


def schema() -> None:
    """Print the GraphQL schema."""
    typer.echo(print_schema())
