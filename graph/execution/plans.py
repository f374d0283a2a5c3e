"""What the fast executor works out once for a query: how to answer each of its fields."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import strawberry
from graphql import (
    GraphQLField,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLString,
    get_named_type,
    get_nullable_type,
    is_leaf_type,
)
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList, GroupedFieldSet
from strawberry.schema.schema_converter import GraphQLCoreConverter
from strawberry.types.base import StrawberryOptional
from strawberry.types.field import StrawberryField

from kernelgraph.graph.common.nodes import Node

_DEFINITION = GraphQLCoreConverter.DEFINITION_BACKREF
_numbers = itertools.count()


@dataclass(slots=True)
class FieldPlan:
    """One field of a selection set."""

    name: str
    details: FieldDetailsList
    parent: GraphQLObjectType
    field: GraphQLField
    read: Callable[..., Any] | None  # This is None where the field must take the stock path.
    info_for: StrawberryField | None  # This is set where `read` takes an `Info`.
    parameters: dict[str, str]  # the Python name of each argument that `read` takes
    is_async: bool
    nullable: bool
    is_text: bool
    has_leaves: bool  # whether it is a scalar or an enum, or a list of them
    serialize: Callable[[Any], Any] | None  # This is set for a scalar or an enum.
    object_type: GraphQLObjectType | None  # This is set for an object.
    item_type: GraphQLObjectType | None  # This is set for a list of objects that cannot be null.
    inner: "ObjectPlan | None" = None  # the fields of that object or item, once they are planned
    arguments: dict[str, Any] | None = None  # for `read`, once it is known that none is a variable


class ObjectPlan:
    """The fields that are asked of one object.

    A *fixed* field follows from the object alone: neither it nor any field below it is `async`, or
    takes `info` or an argument. The others are *live*.
    """

    def __init__(
        self, schema: GraphQLSchema, parent: GraphQLObjectType, fields: GroupedFieldSet, fast: bool
    ) -> None:
        """Without `fast`, every field takes the stock path."""
        plans = [_plan(schema, parent, *each, fast) for each in fields.items()]
        self.number = next(_numbers)
        self.blank: dict[str, Any] = dict.fromkeys(fields)
        self.blank_size = sum(len(name) + len('"":,') for name in fields)
        self.fixed = [plan for plan in plans if plan.read and is_fixed(plan.field)]
        self.live = [plan for plan in plans if not (plan.read and is_fixed(plan.field))]
        definition = parent.extensions.get(_DEFINITION)
        is_node = bool(definition and issubclass(definition.origin, Node))
        # An attribute, such as `id`, is quicker to read again, and would crowd out other answers.
        self.worth_keeping = is_node and any(
            type(plan.read) is not attrgetter for plan in self.fixed
        )


class Plans:
    """The keys are ids of objects. Each value holds its key's object, so that no id is reused."""

    def __init__(self) -> None:
        self.selections: dict[int, tuple[GroupedFieldSet, ObjectPlan]] = {}
        self.subfields: dict[tuple[str, int], tuple[FieldDetailsList, CollectedFields]] = {}
        self.roots: dict[int, GroupedFieldSet] = {}


def definition_of(field: GraphQLField) -> StrawberryField | None:
    """None for a field of introspection."""
    return field.extensions.get(_DEFINITION)


def _plan(
    schema: GraphQLSchema,
    parent: GraphQLObjectType,
    name: str,
    details: FieldDetailsList,
    fast: bool,
) -> FieldPlan:
    field = schema.get_field(parent, details[0].node.name.value)
    assert field, "Validation has refused unknown fields."
    definition, info_for = definition_of(field), None
    read: Any = None
    given = {each.name.value for each in details[0].node.arguments or ()}
    arguments: dict[str, Any] = {
        name: each.extensions.get(_DEFINITION) for name, each in field.args.items()
    }
    if fast and definition and _is_plain(definition) and _need_no_conversion(arguments, given):
        resolver = definition.base_resolver
        read = resolver.wrapped_func if resolver else attrgetter(definition.python_name)
        info_for = definition if resolver and resolver.info_parameter else None
    kind = get_nullable_type(field.type)
    item = kind.of_type if isinstance(kind, GraphQLList) else None
    item = item.of_type if isinstance(item, GraphQLNonNull) else None
    return FieldPlan(
        name,
        details,
        parent,
        field,
        read,
        info_for,
        parameters={name: each.python_name for name, each in arguments.items()} if read else {},
        is_async=bool(definition and definition.is_async),
        nullable=kind is field.type,
        is_text=kind is GraphQLString,
        has_leaves=is_leaf_type(get_named_type(kind)),
        serialize=kind.coerce_output_value if is_leaf_type(kind) else None,
        object_type=kind if isinstance(kind, GraphQLObjectType) else None,
        item_type=item if isinstance(item, GraphQLObjectType) else None,
    )


def _is_plain(field: StrawberryField) -> bool:
    """Whether Strawberry would do no more than read an attribute, or call a method."""
    if type(field) is not StrawberryField or field.is_subscription:
        return False
    if field.permission_classes or field.extensions:
        return False
    resolver = field.base_resolver
    if resolver is None:
        return True
    info = [resolver.info_parameter.name] if resolver.info_parameter else []
    arguments = [each.python_name for each in field.arguments]
    return list(resolver.signature.parameters) == ["self", *info, *arguments]


def _need_no_conversion(arguments: dict[str, Any], given: set[str]) -> bool:
    return all(
        _is_simple(each.type) or (name not in given and each.default is None)
        for name, each in arguments.items()
    )


def _is_simple(kind: object) -> bool:
    kind = kind.of_type if type(kind) is StrawberryOptional else kind
    return any(kind is simple for simple in (str, int, float, bool, strawberry.ID))


def is_fixed(field: GraphQLField, above: frozenset[GraphQLNamedType] = frozenset()) -> bool:
    definition = definition_of(field)
    if definition is None or definition.is_async or field.args or not _is_plain(definition):
        return False
    if definition.base_resolver and definition.base_resolver.info_parameter:
        return False
    kind = get_named_type(field.type)
    return is_leaf_type(kind) or (kind not in above and _has_only_fixed_fields(kind, above))


def _has_only_fixed_fields(kind: GraphQLNamedType, above: frozenset[GraphQLNamedType]) -> bool:
    """`above` holds the types on the way here, so that a cycle in the schema ends the search."""
    # The type keeps its own answers, since a cache in this module would keep every schema alive.
    known: dict[object, bool] = kind.extensions.setdefault("has_only_fixed_fields", {})
    if above not in known:
        known[above] = isinstance(kind, GraphQLObjectType) and all(
            is_fixed(field, above | {kind}) for field in kind.fields.values()
        )
    return known[above]
