"""`kernelgraph schema`."""

from cli.common.output import say
from graph.schema import print_schema


def schema() -> None:
    """Print the GraphQL schema."""
    for line in print_schema().split("\n"):
        say(line)
