"""`node(id:)`, which finds a document of any noun."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated

import strawberry
from strawberry.types.base import StrawberryObjectDefinition

from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.fields import Info, about
from kernelgraph.graph.common.nodes import Node
from kernelgraph.resolvers.common.noun import AnyNoun


def node_types(schema: strawberry.Schema) -> list[type[Node]]:
    found = [
        each.definition.origin
        for each in schema.schema_converter.type_map.values()
        if isinstance(each.definition, StrawberryObjectDefinition)
    ]
    return [kind for kind in found if issubclass(kind, Node) and kind is not Node]


def check_node_types(schema: strawberry.Schema, nouns: Iterable[AnyNoun]) -> None:
    """Raises unless the node types and the nouns that are nodes pair up."""
    unpaired = {noun for noun in nouns if noun.node_prefix is not None}
    for kind in node_types(schema):
        if getattr(kind, "noun", None) not in unpaired:
            raise TypeError(
                f"{kind.__name__}.noun must be a noun of resolvers/nouns.py that has a node_prefix"
            )
        unpaired.remove(kind.noun)
    for noun in unpaired:
        raise TypeError(
            f"The {noun.table.name} have a node_prefix, but no Node type in the schema names their "
            "noun. Add the type, and its root fields to graph/schema.py."
        )


@strawberry.type
class NodeQueries:
    @strawberry.field(description="Any node.", metadata=cost(8 * LOOKUP))
    async def node(self, info: Info, id: Annotated[strawberry.ID, about("Its id.")]) -> Node | None:
        for kind in _most_numerous_first(info.schema):
            if id.startswith(kind.noun.node_prefix or "") and (found := await kind.find(info, id)):
                return found
        return None


@lru_cache(maxsize=1)
def _most_numerous_first(schema: strawberry.Schema) -> list[type[Node]]:
    """A digest does not say which noun it belongs to, so the likeliest is tried first."""
    return sorted(node_types(schema), key=lambda kind: -kind.noun.cache_share)
