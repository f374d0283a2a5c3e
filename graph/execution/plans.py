"""What the fast executor works out once for a document: how to answer each of its fields."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from graphql import GraphQLField, GraphQLObjectType, GraphQLSchema, get_nullable_type, is_leaf_type
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList, GroupedFieldSet
from strawberry.schema.schema_converter import GraphQLCoreConverter
from strawberry.types.field import StrawberryField


class Step(NamedTuple):
    """One field of a selection set."""

    name: str
    details: FieldDetailsList
    field: GraphQLField
    read: Callable[..., Any] | None  # This is None where the field must take the stock path.
    info_for: StrawberryField | None  # This is set where `read` takes an `Info`.
    is_async: bool
    nullable: bool
    serialize: Callable[[Any], Any] | None  # This is set for a scalar or an enum.
    object_type: GraphQLObjectType | None


class Plans:
    """The keys are ids of objects. Each value holds its key's object, so that no id is reused."""

    def __init__(self) -> None:
        self.steps: dict[int, tuple[GroupedFieldSet, list[Step]]] = {}
        self.subfields: dict[tuple[str, int], tuple[FieldDetailsList, CollectedFields]] = {}
        self.roots: dict[int, GroupedFieldSet] = {}


def plan(
    schema: GraphQLSchema, parent: GraphQLObjectType, name: str, details: FieldDetailsList
) -> Step:
    field = schema.get_field(parent, details[0].node.name.value)
    assert field, "Validation has refused unknown fields."
    definition = field.extensions.get(GraphQLCoreConverter.DEFINITION_BACKREF)
    read, info_for = None, None
    if definition and _is_plain(definition):
        resolver = definition.base_resolver
        read = resolver.wrapped_func if resolver else attrgetter(definition.python_name)
        info_for = definition if resolver and resolver.info_parameter else None
    kind = get_nullable_type(field.type)
    return Step(
        name,
        details,
        field,
        read,
        info_for,
        is_async=bool(definition and definition.is_async),
        nullable=kind is field.type,
        serialize=kind.coerce_output_value if is_leaf_type(kind) else None,
        object_type=kind if isinstance(kind, GraphQLObjectType) else None,
    )


def _is_plain(field: StrawberryField) -> bool:
    """Whether Strawberry would do no more than read an attribute, or call a method."""
    if type(field) is not StrawberryField or field.is_subscription:
        return False
    if field.permission_classes or field.extensions or field.arguments:
        return False
    resolver = field.base_resolver
    if resolver is None:
        return True
    info = [resolver.info_parameter.name] if resolver.info_parameter else []
    return list(resolver.signature.parameters) == ["self", *info]
