"""Strawberry's executor, with a short path for the common field, and limits on its appetite.

Most fields are answered from memory. For those, this skips Strawberry's wrappers and the task that
an `async` field would cost. A field with a permission, an extension or a given argument that
is not a built-in scalar takes the stock path. So do all if a schema extension wraps resolvers.
A property test holds this executor against the stock one.

On either path, it gives way to other requests between fields, and adds up the reply's size.
"""

from collections.abc import Iterable
from functools import cached_property, partial
from math import inf
from time import perf_counter
from typing import Any, ClassVar, cast
from weakref import proxy

import orjson
from graphql import (
    DocumentNode,
    ExecutionResult,
    GraphQLError,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLResolveInfo,
    GraphQLResolveInfoHelpers,
    GraphQLSchema,
    VariableNode,
    get_argument_values,
    get_named_type,
    get_nullable_type,
    is_leaf_type,
    is_list_type,
)
from graphql.execution import Executor
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList, GroupedFieldSet
from graphql.pyutils import Path
from strawberry import Info
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.types.field import StrawberryField

from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.time_share import TimeShare
from kernelgraph.graph.execution.errors import MOST_ERRORS, Stopped, mask
from kernelgraph.graph.execution.fixed_answers import FixedAnswers
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.plans import FieldPlan, ObjectPlan, Plans
from kernelgraph.graph.execution.query_cache import Analysis, ParsedQuery
from kernelgraph.graph.execution.siblings import Siblings

_Answer = dict[str, Any]
_CONTAINERS = (list, dict)
_LONGEST_ESCAPE = 6  # JSON may take this many bytes for one character.


class FastExecutor(StrawberryGraphQLCoreExecutionContext):
    limits: ClassVar[Limits]
    fixed_answers: ClassVar[FixedAnswers]
    analysis: Analysis
    size: int  # the reply's bytes so far: one for each character, and none for a number
    _plans: Plans
    _time_share: TimeShare
    _siblings: Siblings
    _errors: int
    _most_bytes: float
    _objects_left: float

    @classmethod
    def build(
        cls, schema: GraphQLSchema, document: DocumentNode, *args: Any, **kwargs: Any
    ) -> list[GraphQLError] | Executor[Any]:
        built = super().build(schema, document, *args, **kwargs)
        if isinstance(built, FastExecutor):
            assert isinstance(document, ParsedQuery)
            built.analysis = analysis = document.analysis
            # With @skip or @include, the variables decide which fields there are to plan.
            built._plans = Plans() if "@" in analysis.query else analysis.plans
            # The stock helpers make a cycle, which would keep each request's variables in memory
            # until the next collection of garbage.
            built.async_helpers = GraphQLResolveInfoHelpers(
                partial(cls.gather_async_work, proxy(built)),
                partial(cls.track_async_work, proxy(built)),
            )
        return built

    def execute_operation(self, serially: bool | None = None) -> Any:
        self._time_share = time_share.current()
        self._siblings, self.size, self._errors = Siblings(self._time_share), 0, 0
        self._most_bytes, self._objects_left = self.limits.reply_bytes, self.limits.reply_objects
        if self.context_value.caller.is_page:
            self._most_bytes = self._objects_left = inf
        return super().execute_operation(serially)

    def build_response(self, data: _Answer | None) -> Any:
        result, most = super().build_response(data), self._most_bytes
        if self.size <= most < self.size * _LONGEST_ESCAPE:
            self.size = len(orjson.dumps(data))
        if self.size <= most and self._objects_left >= 0:
            return result
        mask(result)  # Its errors are not shown, but their tracebacks would keep the reply.
        return ExecutionResult(None, [self._too_large()])

    def handle_field_error(
        self,
        raw_error: Exception,
        return_type: GraphQLOutputType,
        field_details_list: FieldDetailsList,
        path: Path,
    ) -> None:
        if isinstance(raw_error, Stopped):
            raise raw_error
        self._errors += 1
        super().handle_field_error(raw_error, return_type, field_details_list, path)
        # Each error holds a traceback, and only the first few are ever shown.
        del self.collected_errors.errors[MOST_ERRORS:]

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
        return self._object(self._plan(parent_type, grouped_field_set), source_value, path)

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
        details, answers = field_details_list, list(items)
        if is_leaf_type(get_named_type(item_type)):
            return super().complete_iterable_value(item_type, details, info, path, answers, None)

        async def complete_item(index: int) -> None:
            item, at = answers[index], Path(path, index, None)
            try:
                item = await item if self.is_awaitable(item) else item
                item = self.complete_value(item_type, details, info, at, item, None)
                answers[index] = await item if self.is_awaitable(item) else item
            except Exception as error:
                answers[index] = None
                self.handle_field_error(error, item_type, details, at)

        async def complete() -> list[Any]:
            await self._siblings.each(range(len(answers)), complete_item)
            return answers

        return complete()

    def _plan(self, parent: GraphQLObjectType, fields: GroupedFieldSet) -> ObjectPlan:
        if id(fields) not in self._plans.selections:
            wrapped = self.middleware_manager and self.middleware_manager.middlewares
            planned = ObjectPlan(self.schema, parent, fields, fast=not wrapped)
            self._plans.selections[id(fields)] = fields, planned
        return self._plans.selections[id(fields)][1]

    def _plan_inner(self, plan: FieldPlan, kind: GraphQLObjectType) -> ObjectPlan:
        fields = self.collect_subfields(kind, plan.details).grouped_field_set
        plan.inner = self._plan(kind, fields)
        return plan.inner

    async def _object(self, selection: ObjectPlan, source: Any, path: Path | None) -> _Answer:
        self.size += selection.blank_size
        self._objects_left -= 1
        keeps = selection.worth_keeping and self._plans is self.analysis.plans
        document = source.made_from() if keeps else None
        if document and (kept := self.fixed_answers.get(selection, document)):
            self.size += kept.size
            self._objects_left -= kept.objects
            answer = kept.answer.copy()
        else:
            answer, errors = selection.blank.copy(), self._errors
            for plan in selection.fixed:
                await self._field(plan, source, path, answer)
            if document and self._errors == errors:
                self.fixed_answers.keep(selection, document, answer.copy())
        if len(live := selection.live) == 1:
            await self._field(live[0], source, path, answer)
        elif live:
            await self._siblings.each(live, self._field, source, path, answer)
        return answer

    async def _item(self, index: int, selection: ObjectPlan, path: Path, items: list[Any]) -> None:
        """An item cannot be null, so an error in one goes on up to the list."""
        if perf_counter() > self._time_share.ends_at:
            await self._time_share.take()
        items[index] = await self._object(selection, items[index], Path(path, index, None))

    async def _field(
        self, plan: FieldPlan, source: Any, above: Path | None, answer: _Answer
    ) -> None:
        """Puts the field's value into its object's answer."""
        if perf_counter() > self._time_share.ends_at:
            await self._time_share.take()
        if self.size > self._most_bytes or self._objects_left < 0:
            raise self._too_large()
        if (read := plan.read) is None:
            value = self.execute_field(plan.parent, source, plan.details, _path(plan, above), None)
            value = await value if self.is_awaitable(value) else value
        else:
            try:
                if plan.parameters:
                    read = partial(read, **(plan.arguments or self._arguments(plan)))
                value = read(source, _Info(self, plan, above)) if plan.info_for else read(source)
                if plan.is_async:
                    value = await value
                if (plan.is_text and type(value) is str) or (value is None and plan.nullable):
                    pass
                elif plan.serialize and value is not None and not hasattr(value, "__await__"):
                    value = plan.serialize(value)
                elif plan.object_type and hasattr(value, "__strawberry_definition__"):
                    inner = plan.inner or self._plan_inner(plan, plan.object_type)
                    value = await self._object(inner, value, _path(plan, above))
                else:
                    value = await self._complete(plan, value, above)
            except Exception as error:
                self.handle_field_error(error, plan.field.type, plan.details, _path(plan, above))
                return
        answer[plan.name] = value
        if type(value) is str:
            self.size += len(value)
        elif plan.has_leaves and isinstance(value, _CONTAINERS):
            json = orjson.dumps(value)
            self.size += len(json)
            self._objects_left -= json.count(b"{")

    def _arguments(self, plan: FieldPlan) -> dict[str, Any]:
        node = plan.details[0].node
        given = get_argument_values(plan.field, node, self.variable_values)
        arguments = {plan.parameters[name]: value for name, value in given.items()}
        if not any(isinstance(each.value, VariableNode) for each in node.arguments or ()):
            plan.arguments = arguments
        return arguments

    async def _complete(self, plan: FieldPlan, value: Any, above: Path | None) -> Any:
        if type(value) is list and not value and is_list_type(get_nullable_type(plan.field.type)):
            return []
        path = _path(plan, above)
        if (
            plan.item_type
            and type(value) is list
            and all(hasattr(item, "__strawberry_definition__") for item in value)
        ):
            inner, items = plan.inner or self._plan_inner(plan, plan.item_type), value.copy()
            await self._siblings.each(range(len(items)), self._item, inner, path, items)
            return items
        value = await value if self.is_awaitable(value) else value
        info = self.resolve_info(plan, above)
        value = self.complete_value(plan.field.type, plan.details, info, path, value, None)
        return await value if self.is_awaitable(value) else value

    def resolve_info(self, plan: FieldPlan, above: Path | None) -> GraphQLResolveInfo[Any]:
        nodes = [each.node for each in plan.details]
        return self.build_resolve_info(plan.field, nodes, plan.parent, _path(plan, above))

    def _too_large(self) -> Stopped:
        return Stopped(
            f"The reply has more than {self.limits.reply_bytes:,} bytes or "
            f"{self.limits.reply_objects:,} objects (KERNELGRAPH_MAX_REPLY_BYTES). "
            "Ask for smaller pages or fewer fields."
        )


def _path(plan: FieldPlan, above: Path | None) -> Path:
    # This is `Path(...)` in half the time.
    return tuple.__new__(Path, (above, plan.name, plan.parent.name))


class _Info(Info[Any, None]):
    """Nearly every resolver reads only the context, so the rest is built when it is asked for."""

    context: Any = None

    def __init__(self, executor: FastExecutor, plan: FieldPlan, above: Path | None) -> None:
        self.context, self._made_for = executor.context_value, (executor, plan, above)

    @cached_property
    def _raw_info(self) -> GraphQLResolveInfo[Any]:  # type: ignore[override]
        executor, plan, above = self._made_for
        return executor.resolve_info(plan, above)

    @cached_property
    def _field(self) -> StrawberryField:  # type: ignore[override]
        return cast(StrawberryField, self._made_for[1].info_for)
