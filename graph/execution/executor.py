"""Strawberry's executor, with a short path for the common field.

Most fields take no argument and are answered from memory. For those, this skips Strawberry's
wrappers and the task that an `async` field would cost. A field with arguments, a permission or an
extension takes the stock path, and so does every field if a schema extension wraps resolvers.
A property test holds this executor against the stock one.
"""

from collections.abc import Awaitable, Iterable
from functools import cached_property
from types import CoroutineType
from typing import Any, cast

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLResolveInfo,
    GraphQLSchema,
)
from graphql.execution import Executor
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList, GroupedFieldSet
from graphql.pyutils import Path
from strawberry import Info
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.types import has_object_definition
from strawberry.types.field import StrawberryField

from graph.execution.documents import Analysis, Document
from graph.execution.plans import Plans, Step, plan
from graph.execution.siblings import fill_in


class FastExecutor(StrawberryGraphQLCoreExecutionContext):
    analysis: Analysis
    _plans: Plans
    _has_middleware: bool

    @classmethod
    def build(
        cls, schema: GraphQLSchema, document: DocumentNode, *args: Any, **kwargs: Any
    ) -> list[GraphQLError] | Executor[Any]:
        built = super().build(schema, document, *args, **kwargs)
        if isinstance(built, FastExecutor):
            assert isinstance(document, Document)
            built.analysis = analysis = document.analysis
            # With @skip or @include, the variables decide which fields there are to plan.
            built._plans = Plans() if "@" in analysis.query else analysis.plans
            middleware = built.middleware_manager
            built._has_middleware = bool(middleware and middleware.middlewares)
        return built

    def execute_root_grouped_field_set(
        self,
        root_type: GraphQLObjectType,
        root_value: Any,
        grouped_field_set: GroupedFieldSet,
        serially: bool,
        position_context: Any,
    ) -> Any:
        # Plans are found by object id, so we reuse the root fields of the first request.
        fields = self._plans.roots.setdefault(id(self.operation), grouped_field_set)
        execute = self.execute_fields_serially if serially else self.execute_fields
        return execute(root_type, root_value, None, fields, position_context)

    def collect_subfields(
        self, return_type: GraphQLObjectType, field_details_list: FieldDetailsList
    ) -> CollectedFields:
        key = return_type.name, id(field_details_list)
        if key not in self._plans.subfields:
            collected = super().collect_subfields(return_type, field_details_list)
            self._plans.subfields[key] = field_details_list, collected
        return self._plans.subfields[key][1]

    def execute_fields(
        self,
        parent_type: GraphQLObjectType,
        source_value: Any,
        path: Path | None,
        grouped_field_set: GroupedFieldSet,
        position_context: Any,
    ) -> Any:
        planned = self._plans.steps.get(id(grouped_field_set))
        if planned is None:
            steps = [plan(self.schema, parent_type, *each) for each in grouped_field_set.items()]
            planned = self._plans.steps[id(grouped_field_set)] = grouped_field_set, steps
        results: dict[str, Any] = {}
        waiting: list[str] = []
        try:
            for step in planned[1]:
                results[step.name] = value = self._answer(step, parent_type, source_value, path)
                if type(value) is CoroutineType:
                    waiting.append(step.name)
        except Exception:
            if waiting:
                self.settle_in_background([results[name] for name in waiting])
            raise
        return fill_in(results, waiting) if waiting else results

    def complete_iterable_value(
        self,
        item_type: GraphQLOutputType,
        field_details_list: FieldDetailsList,
        info: GraphQLResolveInfo[Any],
        path: Path,
        items: Iterable[Any],
        position_context: Any,
    ) -> Any:
        """Completes a list of objects without the task that the stock method starts for each."""
        kind = item_type.of_type if isinstance(item_type, GraphQLNonNull) else None
        if not (
            isinstance(kind, GraphQLObjectType)
            and isinstance(items, list)
            and all(map(has_object_definition, items))
        ):
            return super().complete_iterable_value(
                item_type, field_details_list, info, path, items, position_context
            )
        # An item cannot be null, so an error in one goes on up to the list.
        fields = self.collect_subfields(kind, field_details_list).grouped_field_set
        results: list[Any] = []
        waiting: list[int] = []
        try:
            for index, item in enumerate(items):
                results.append(
                    self.execute_fields(kind, item, Path(path, index, None), fields, None)
                )
                if type(results[index]) is not dict:
                    waiting.append(index)
        except Exception:
            if waiting:
                self.settle_in_background([results[index] for index in waiting])
            raise
        return fill_in(results, waiting) if waiting else results

    def _answer(
        self, step: Step, parent: GraphQLObjectType, source: Any, above: Path | None
    ) -> Any:
        name, details, field, read, info_for, is_async, nullable, serialize, _ = step
        if read is None or self._has_middleware:
            return self.execute_field(parent, source, details, Path(above, name, parent.name), None)
        if is_async:
            return self._answer_later(step, parent, source, above)
        try:
            value = read(source, _LazyInfo(self, step, parent, above)) if info_for else read(source)
            if value is None and nullable:
                return None
            if serialize and value is not None and not hasattr(value, "__await__"):
                return serialize(value)
            value = self._complete(step, parent, value, above)
            if type(value) is CoroutineType:
                return self._guarded(value, step, Path(above, name, parent.name))
            return value
        except Exception as error:
            self.handle_field_error(error, field.type, details, Path(above, name, parent.name))
            return None

    async def _answer_later(
        self, step: Step, parent: GraphQLObjectType, source: Any, above: Path | None
    ) -> Any:
        name, details, field, read, info_for, _, nullable, serialize, _ = step
        assert read
        try:
            reading = (
                read(source, _LazyInfo(self, step, parent, above)) if info_for else read(source)
            )
            value = await reading
            if value is None and nullable:
                return None
            if serialize and value is not None:
                return serialize(value)
            value = self._complete(step, parent, value, above)
            return await value if type(value) is CoroutineType else value
        except Exception as error:
            self.handle_field_error(error, field.type, details, Path(above, name, parent.name))
            return None

    def _complete(
        self, step: Step, parent: GraphQLObjectType, value: Any, above: Path | None
    ) -> Any:
        path = Path(above, step.name, parent.name)
        if step.object_type and has_object_definition(value):
            fields = self.collect_subfields(step.object_type, step.details).grouped_field_set
            return self.execute_fields(step.object_type, value, path, fields, None)
        info = self.resolve_info(step, parent, above)
        complete = (
            self.complete_awaitable_value if self.is_awaitable(value) else self.complete_value
        )
        return complete(step.field.type, step.details, info, path, value, None)

    async def _guarded(self, completing: Awaitable[Any], step: Step, path: Path) -> Any:
        try:
            return await completing
        except Exception as error:
            self.handle_field_error(error, step.field.type, step.details, path)
            return None

    def resolve_info(
        self, step: Step, parent: GraphQLObjectType, above: Path | None
    ) -> GraphQLResolveInfo[Any]:
        nodes, path = [each.node for each in step.details], Path(above, step.name, parent.name)
        return self.build_resolve_info(step.field, nodes, parent, path)


class _LazyInfo(Info[Any, None]):
    """Nearly every resolver reads only the context, so the rest is built when it is asked for."""

    context: Any = None

    def __init__(
        self, executor: FastExecutor, step: Step, parent: GraphQLObjectType, above: Path | None
    ) -> None:
        self.context, self._made_for = executor.context_value, (executor, step, parent, above)

    @cached_property
    def _raw_info(self) -> GraphQLResolveInfo[Any]:  # type: ignore[override]
        executor, step, parent, above = self._made_for
        return executor.resolve_info(step, parent, above)

    @cached_property
    def _field(self) -> StrawberryField:  # type: ignore[override]
        return cast(StrawberryField, self._made_for[1].info_for)
