"""graphql-core's executor, with a short path for the common field.

Most fields take no argument and are answered from memory. For those this skips the per-field
`Info`, Strawberry's wrappers and the task that an `async` field would cost. Everything else, and
every error, goes through the stock methods. A test holds the two executors against each other.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

from graphql import (
    GraphQLField,
    GraphQLObjectType,
    GraphQLResolveInfo,
    get_nullable_type,
    is_leaf_type,
)
from graphql.execution import Executor
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList, GroupedFieldSet
from graphql.pyutils import Path, gather_with_cancel

Read = Callable[[Any, Any], Any]


class Step(NamedTuple):
    name: str
    details: FieldDetailsList
    field: GraphQLField
    read: Read | None  # None where the stock path must be taken
    is_async: bool
    nullable: bool
    serialize: Callable[[Any], Any] | None  # of a scalar or an enum
    object_type: GraphQLObjectType | None


class Plans:
    """What is worked out once for a document. It holds its keys' objects, so their ids last."""

    def __init__(self) -> None:
        self.steps: dict[int, tuple[GroupedFieldSet, list[Step]]] = {}
        self.subfields: dict[tuple[str, int], tuple[FieldDetailsList, CollectedFields]] = {}
        self.roots: dict[int, GroupedFieldSet] = {}


class FastExecutor(Executor[Any]):
    plans: Plans
    info: Any

    def plan_with(self, plans: Plans) -> None:
        self.plans = plans
        self.info = SimpleNamespace(context=self.context_value)  # all that our fields use of Info

    def execute_root_grouped_field_set(
        self,
        root_type: GraphQLObjectType,
        root_value: Any,
        grouped_field_set: GroupedFieldSet,
        serially: bool,
        position_context: Any,
    ) -> Any:
        # The root is collected afresh each time, and the plans are keyed by identity.
        fields = self.plans.roots.setdefault(id(self.operation), grouped_field_set)
        execute = self.execute_fields_serially if serially else super().execute_fields
        return execute(root_type, root_value, None, fields, position_context)

    def collect_subfields(
        self, return_type: GraphQLObjectType, field_details_list: FieldDetailsList
    ) -> CollectedFields:
        key = return_type.name, id(field_details_list)
        if key not in self.plans.subfields:
            collected = super().collect_subfields(return_type, field_details_list)
            self.plans.subfields[key] = field_details_list, collected
        return self.plans.subfields[key][1]

    def execute_fields(
        self,
        parent_type: GraphQLObjectType,
        source_value: Any,
        path: Path | None,
        grouped_field_set: GroupedFieldSet,
        position_context: Any,
    ) -> Any:
        planned = self.plans.steps.get(id(grouped_field_set))
        if planned is None:
            steps = [self._plan(parent_type, *each) for each in grouped_field_set.items()]
            planned = self.plans.steps[id(grouped_field_set)] = grouped_field_set, steps
        results: dict[str, Any] = {}
        waiting: list[str] = []
        try:
            for step in planned[1]:
                results[step.name] = value = self._take(step, parent_type, source_value, path)
                if hasattr(value, "__await__"):
                    waiting.append(step.name)
        except Exception:
            if waiting:
                self.settle_in_background([results[name] for name in waiting])
            raise
        return _filled(results, waiting) if waiting else results

    def _take(self, step: Step, parent: GraphQLObjectType, source: Any, above: Path | None) -> Any:
        name, details, field, read, is_async, nullable, serialize, object_type = step
        if read is None:
            found = self.execute_field(
                parent, source, details, Path(above, name, parent.name), None
            )
            return _started(found)[1] if isinstance(found, Coroutine) else found
        try:
            value, finished = read(source, self.info), True
            if is_async:
                finished, value = _started(value)
            if value is None and nullable:
                return None
            if serialize and finished and value is not None:
                return serialize(value)
            path = Path(above, name, parent.name)
            if not finished:
                info = self._info(step, parent, path)
                return self.complete_awaitable_value(field.type, details, info, path, value, None)
            if object_type and value is not None:
                fields = self.collect_subfields(object_type, details).grouped_field_set
                value = self.execute_fields(object_type, value, path, fields, None)
            else:
                info = self._info(step, parent, path)
                value = self.complete_value(field.type, details, info, path, value, None)
            return self._guarded(value, step, path) if hasattr(value, "__await__") else value
        except Exception as error:
            self.handle_field_error(error, field.type, details, Path(above, name, parent.name))
            return None

    async def _guarded(self, completing: Awaitable[Any], step: Step, path: Path) -> Any:
        try:
            return await completing
        except Exception as error:
            self.handle_field_error(error, step.field.type, step.details, path)
            return None

    def _info(self, step: Step, parent: GraphQLObjectType, path: Path) -> GraphQLResolveInfo[Any]:
        nodes = [each.node for each in step.details]
        return self.build_resolve_info(step.field, nodes, parent, path)

    def _plan(self, parent: GraphQLObjectType, name: str, details: FieldDetailsList) -> Step:
        field = self.schema.get_field(parent, details[0].node.name.value)
        assert field, "validation has refused unknown fields"
        definition = None if field.args else field.extensions.get("strawberry-definition")
        kind = get_nullable_type(field.type)
        return Step(
            name,
            details,
            field,
            _direct_read(definition) if definition else None,
            is_async=bool(definition and definition.is_async),
            nullable=kind is field.type,
            serialize=kind.coerce_output_value if is_leaf_type(kind) else None,
            object_type=kind if isinstance(kind, GraphQLObjectType) else None,
        )


def _direct_read(definition: Any) -> Read:
    resolver = definition.base_resolver
    function: Any = resolver.wrapped_func if resolver else attrgetter(definition.python_name)
    if resolver and resolver.info_parameter:
        read: Read = function
        return read
    return lambda source, info: function(source)


async def _filled(results: dict[str, Any], waiting: list[str]) -> dict[str, Any]:
    if len(waiting) == 1:
        results[waiting[0]] = await results[waiting[0]]
    else:
        values = await gather_with_cancel(*(results[name] for name in waiting))
        results.update(zip(waiting, values, strict=True))
    return results


def _started(coroutine: Coroutine[Any, Any, Any]) -> tuple[bool, Any]:
    """Runs a coroutine until it must wait: (True, its result), or (False, the rest of it)."""
    try:
        return False, _Rest(coroutine, coroutine.send(None))
    except StopIteration as stop:
        return True, stop.value


class _Rest:
    def __init__(self, coroutine: Coroutine[Any, Any, Any], awaited: Any) -> None:
        self._coroutine, self._awaited = coroutine, awaited

    def __await__(self) -> Generator[Any, Any, Any]:
        awaited = self._awaited
        try:
            while True:
                try:
                    sent = yield awaited
                except BaseException as error:
                    awaited = self._coroutine.throw(error)
                else:
                    awaited = self._coroutine.send(sent)
        except StopIteration as stop:
            return stop.value
