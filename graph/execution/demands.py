"""Measures how much a query asks for, before any of it is run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLNamedType,
    GraphQLSchema,
    InlineFragmentNode,
    IntValueNode,
    ListValueNode,
    ObjectValueNode,
    OperationDefinitionNode,
    SelectionSetNode,
    VariableNode,
    get_named_type,
)

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.graph.common.costs import Cost, FromPage, declared_cost
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.plans import definition_of
from kernelgraph.resolvers.common.paging import DEFAULT_PAGE, LARGEST_PAGE

_SIZE_ARGUMENTS = ("first", "last", "bins", "asks")
_INTROSPECTION = {"types": Cost(items=25), "fields": Cost(items=10)}
_COMPARISONS_PER_TOKEN = 2
_Size = tuple[int | str, ...]  # each size that a page is given, or the name of its variable
_Selected = tuple[GraphQLNamedType | None, SelectionSetNode]


class Price(NamedTuple):
    fields: int = 0  # Only pages multiply these.
    work: int = 0  # This is the fields' declared costs, multiplied by every list.


class _Page(NamedTuple):
    size: int = 1
    counting: int = 1


@dataclass(frozen=True)
class Demand:
    """A field of the answer, with fragments spread and repeats merged."""

    # Fragments on different types may give one name to different fields. The dearest counts.
    variants: frozenset[tuple[Cost, _Size | None]]
    children: tuple["Demand", ...]

    def total(self, sizes: Mapping[str, Any], page: _Page) -> Price:
        work, items, paged_items, pages = 1, 1, 1, []
        for declared, given in self.variants:
            own, rows = page, 0
            if given is not None:
                asked = [sizes.get(each) if isinstance(each, str) else each for each in given]
                if not declared.inherits_size or any(each is not None for each in asked):
                    rows = _rows(asked)
                    own = _Page(rows, declared.counting)
            pages.append(own)
            work = max(work, rows * declared.each + _figure(declared.work, own))
            items = max(items, _figure(declared.items or 1, own))
            paged_items = max(paged_items, own.size if declared.items is FromPage.SIZE else 1)
        if not self.children:
            return Price(1, max(work, items))
        below = _total(self.children, sizes, _Page(*map(max, zip(*pages, strict=True))))
        return Price(1 + paged_items * below.fields, work + items * below.work)


def _total(demands: Iterable[Demand], sizes: Mapping[str, Any], page: _Page) -> Price:
    return Price(*map(sum, zip(*(demand.total(sizes, page) for demand in demands), strict=True)))


def _figure(figure: int | FromPage, page: _Page) -> int:
    if isinstance(figure, int):
        return figure
    return page.size if figure is FromPage.SIZE else page.counting


def _rows(asked: list[object]) -> int:
    """The field itself refuses a size that is out of range, with a clearer message."""
    sizes = (max(0, min(size, LARGEST_PAGE)) for size in asked if isinstance(size, int))
    return max(sizes, default=DEFAULT_PAGE)


def _length(value: object) -> object:
    """A list's size is its length, and GraphQL takes one object for a list of one."""
    return len(value) if isinstance(value, list) else 1 if isinstance(value, dict) else value


class Survey:
    """The demand of one operation."""

    def __init__(self, demands: tuple[Demand, ...], size_variables: Iterable[str]) -> None:
        self._demands, self._size_variables = demands, tuple(size_variables)
        self.waits = any(cost.waits for each in demands for cost, _ in each.variants)
        self._last: tuple[dict[str, Any], Price] | None = None

    def total(self, variables: Mapping[str, Any]) -> Price:
        sizes = {name: _length(variables.get(name)) for name in self._size_variables}
        if self._last is None or self._last[0] != sizes:
            self._last = sizes, _total(self._demands, sizes, _Page())
        return self._last[1]


class Surveyor:
    """Spreads a valid query's fragments, and stops as soon as it passes a limit."""

    def __init__(self, limits: Limits, schema: GraphQLSchema, parsed: DocumentNode) -> None:
        self._limits, self._schema = limits, schema
        self._fragments = {
            each.name.value: each
            for each in parsed.definitions
            if isinstance(each, FragmentDefinitionNode)
        }
        self._size_variables: set[str] = set()
        self._aliases = self.fields = self._comparisons = 0

    def survey(self, operation: OperationDefinitionNode) -> Survey:
        root = self._schema.get_root_type(operation.operation)
        return Survey(self._demands([(root, operation.selection_set)], 1), self._size_variables)

    def _demands(self, sets: list[_Selected], depth: int) -> tuple[Demand, ...]:
        if depth > self._limits.depth:
            raise LimitExceeded(
                f"The query is more than {self._limits.depth} deep (KERNELGRAPH_MAX_DEPTH)"
            )
        demands = []
        for alike in self._collect(sets).values():
            self._count([node for _, node in alike])
            inner: list[_Selected] = [
                (get_named_type(field.type), node.selection_set)
                for field, node in alike
                if node.selection_set
            ]
            variants = frozenset((_cost_of(*each), self._size(*each)) for each in alike)
            demands.append(Demand(variants, self._demands(inner, depth + 1) if inner else ()))
        return tuple(demands)

    def _collect(self, sets: list[_Selected]) -> dict[str, list[tuple[GraphQLField, FieldNode]]]:
        found: dict[str, list[tuple[GraphQLField, FieldNode]]] = defaultdict(list)
        pending, spread = list(sets), set()
        while pending:
            parent: Any
            parent, selected = pending.pop()
            for node in selected.selections:
                if isinstance(node, FieldNode):
                    field = self._schema.get_field(parent, node.name.value)
                    assert field, "Validation has refused unknown fields."
                    found[(node.alias or node.name).value].append((field, node))
                elif isinstance(node, InlineFragmentNode):
                    pending.append(self._inside(node, parent))
                elif isinstance(node, FragmentSpreadNode) and node.name.value not in spread:
                    spread.add(node.name.value)
                    pending.append(self._inside(self._fragments[node.name.value], parent))
        self._compare(len(spread))
        return found

    def _inside(
        self, fragment: InlineFragmentNode | FragmentDefinitionNode, parent: GraphQLNamedType
    ) -> _Selected:
        on = fragment.type_condition
        return self._schema.get_type(on.name.value) if on else parent, fragment.selection_set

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

    def _size(self, field: GraphQLField, node: FieldNode) -> _Size | None:
        given: list[int | str] = []
        for argument in node.arguments or ():
            if argument.name.value in _SIZE_ARGUMENTS:
                match argument.value:
                    case VariableNode(name=name):
                        self._size_variables.add(name.value)
                        given.append(name.value)
                    case IntValueNode(value=digits):
                        given.append(int(digits))
                    case ListValueNode(values=items):
                        given.append(len(items))
                    case ObjectValueNode():
                        given.append(1)
        return tuple(given) if field.args.keys() & _SIZE_ARGUMENTS else None


def _cost_of(field: GraphQLField, node: FieldNode) -> Cost:
    if definition := definition_of(field):
        declared = declared_cost(definition) or Cost()
        if declared.filtered and any(each.name.value == "by" for each in node.arguments or ()):
            return replace(declared, work=declared.filtered)
        return declared
    return _INTROSPECTION.get(node.name.value, Cost())
