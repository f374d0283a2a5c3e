"""`kernelgraph schema`."""

from kernelgraph.cli.common.output import say
from kernelgraph.graph.schema import print_schema


def schema() -> None:
    """Print the GraphQL schema."""
    for line in print_schema().split("\n"):
        say(line)
