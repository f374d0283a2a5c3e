"""Measures how much a query asks for, before any of it is run."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLObjectType,
    GraphQLSchema,
    InlineFragmentNode,
    IntValueNode,
    SelectionSetNode,
    VariableNode,
)

from catalog.errors import LimitExceeded
from graph.common.connections import DEFAULT_PAGE
from graph.execution.limits import Limits
from resolvers.common.paging import LARGEST_PAGE

_SIZE_ARGUMENTS = ("first", "bins")
# These lists of objects are not paged, so we assume a length for each.
_ASSUMED_SIZES = {"compare": 4, "entries": 2, "near": 2, "reruns": 5, "suites": 2}
_COMPARISONS_PER_TOKEN = 2


@dataclass(frozen=True)
class Shape:
    """A field of the answer, with fragments spread and repeats merged."""

    sizes: tuple[int | str, ...]  # Each page size is a number, or the name of a variable.
    children: tuple["Shape", ...]

    def cost(self, variables: Mapping[str, Any]) -> int:
        """Counts one for each field that the answer may hold."""
        return self._fixed_cost or self._cost(variables)

    @cached_property
    def _fixed_cost(self) -> int | None:
        """Where no variable sets a page size, the cost is the same for every request."""
        varies = any(isinstance(size, str) for size in self.sizes)
        return None if varies or not all(c._fixed_cost for c in self.children) else self._cost({})

    def _cost(self, variables: Mapping[str, Any]) -> int:
        if not self.children:
            return 1
        sizes = (variables.get(each) if isinstance(each, str) else each for each in self.sizes)
        # The field itself refuses a size that is out of range, with a clearer message.
        size = max(min(n, LARGEST_PAGE) if isinstance(n, int) else DEFAULT_PAGE for n in sizes)
        return 1 + max(size, 1) * sum(child.cost(variables) for child in self.children)


@lru_cache(maxsize=1)
def paged_fields(schema: GraphQLSchema) -> frozenset[str]:
    return frozenset(
        name
        for kind in schema.type_map.values()
        if isinstance(kind, GraphQLObjectType)
        for name, field in kind.fields.items()
        if field.args.keys() & _SIZE_ARGUMENTS
    )


class Surveyor:
    """Spreads a document's fragments, and stops as soon as it passes a limit."""

    def __init__(self, limits: Limits, paged: frozenset[str], document: DocumentNode) -> None:
        self._limits, self._paged = limits, paged
        self._fragments = {
            each.name.value: each
            for each in document.definitions
            if isinstance(each, FragmentDefinitionNode)
        }
        self._aliases = self.fields = self._comparisons = 0

    def survey(self, sets: list[SelectionSetNode], depth: int = 1) -> tuple[Shape, ...]:
        if depth > self._limits.depth:
            raise LimitExceeded(
                f"The query is more than {self._limits.depth} deep (KERNELGRAPH_MAX_DEPTH)"
            )
        shapes = []
        for nodes in self._collect(sets).values():
            self._count(nodes)
            inner = [node.selection_set for node in nodes if node.selection_set]
            children = self.survey(inner, depth + 1) if inner else ()
            shapes.append(Shape(tuple({self._size(node) for node in nodes}), children))
        return tuple(shapes)

    def _collect(self, sets: list[SelectionSetNode]) -> dict[str, list[FieldNode]]:
        found: dict[str, list[FieldNode]] = defaultdict(list)
        pending, spread = list(sets), set()
        while pending:
            for node in pending.pop().selections:
                if isinstance(node, FieldNode):
                    found[(node.alias or node.name).value].append(node)
                elif isinstance(node, InlineFragmentNode):
                    pending.append(node.selection_set)
                elif isinstance(node, FragmentSpreadNode) and node.name.value not in spread:
                    spread.add(node.name.value)
                    pending.append(self._fragments[node.name.value].selection_set)
        self._compare(len(spread))
        return found

    def _count(self, nodes: list[FieldNode]) -> None:
        self._aliases += nodes[0].alias is not None
        self.fields += len(nodes)
        self._compare(len(nodes))
        if self._aliases > self._limits.aliases:
            raise LimitExceeded(
                f"The query has more than {self._limits.aliases:,} aliases "
                "(KERNELGRAPH_MAX_ALIASES)"
            )
        if self.fields > self._limits.tokens:
            raise self._too_long()

    def _compare(self, alike: int) -> None:
        """Validation compares each pair of repeated fields, which a short query can make slow."""
        self._comparisons += alike * (alike - 1) // 2
        if self._comparisons > _COMPARISONS_PER_TOKEN * self._limits.tokens:
            raise self._too_long()

    def _too_long(self) -> LimitExceeded:
        return LimitExceeded(
            "With its fragments spread and its repeated fields, the query is too long for "
            f"{self._limits.tokens:,} tokens (KERNELGRAPH_MAX_TOKENS)"
        )

    def _size(self, node: FieldNode) -> int | str:
        for argument in node.arguments or ():
            if argument.name.value in _SIZE_ARGUMENTS:
                if isinstance(argument.value, VariableNode):
                    return argument.value.name.value
                if isinstance(argument.value, IntValueNode):
                    return int(argument.value.value)
        name = node.name.value
        return DEFAULT_PAGE if name in self._paged else _ASSUMED_SIZES.get(name, 1)
