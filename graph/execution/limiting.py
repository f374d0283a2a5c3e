"""The extensions that limit what a valid query may cost, and how long it may take."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import graphql
from graphql import (
    GraphQLError,
    GraphQLSchema,
    NamedTypeNode,
    NonNullTypeNode,
    OperationDefinitionNode,
    TypeNode,
)
from strawberry.extensions import SchemaExtension

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import deadline
from kernelgraph.db.engine.throttle import as_one_request
from kernelgraph.db.engine.time_limit import TimeLimit
from kernelgraph.graph.execution.checking import InvalidQuery
from kernelgraph.graph.execution.errors import Stopped, masked
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.query_cache import ParsedQuery


class LimitCost(SchemaExtension):
    """Refuses a query that would cost too much with its variables, before it runs."""

    def __init__(self, limits: Limits, schema: GraphQLSchema) -> None:
        self._limits, self._schema = limits, schema

    def on_operation(self) -> None:  # type: ignore[override]
        # Once the query is parsed, Strawberry puts the first operation's name in place of None.
        self._operation_name = self.execution_context.operation_name

    def on_validate(self) -> None:  # type: ignore[override]
        request = self.execution_context
        if not request.pre_execution_errors:
            try:
                request.pre_execution_errors = self._check(
                    cast(ParsedQuery, request.graphql_document)
                )
            except LimitExceeded as error:
                request.pre_execution_errors = [masked(error)]

    def _check(self, parsed: ParsedQuery) -> list[GraphQLError]:
        operation = graphql.get_operation_ast(parsed, self._operation_name)
        if operation is None:
            message = "Must provide operation name if query contains multiple operations."
            return [GraphQLError(message)]
        given = self.execution_context.variables or {}
        self._check_size(operation, given)
        variables = graphql.get_variable_values(
            self._schema, operation.variable_definitions or (), given, max_errors=10
        )
        if isinstance(variables, list):
            return InvalidQuery(variables).errors
        limits = self._limits
        total = parsed.analysis.surveys[id(operation)].total(variables.coerced)
        if total.fields > limits.cost:
            cause = f"may give {total.fields:,} fields, and the limit is {limits.cost:,}"
        elif total.work > limits.work:
            cause = f"costs {total.work:,}, and the limit is {limits.work:,}"
        else:
            return []
        raise LimitExceeded(
            f"The query {cause} (KERNELGRAPH_MAX_COST). Ask for smaller pages or fewer fields."
        )

    def _check_size(self, operation: OperationDefinitionNode, given: Mapping[str, Any]) -> None:
        """Checking a variable against its type visits every value, unless that type is JSON."""
        pending = [
            given.get(each.variable.name.value)
            for each in operation.variable_definitions or ()
            if not _is_json(each.type)
        ]
        values, characters, limits = len(pending), 0, self._limits
        while pending:
            if isinstance(value := pending.pop(), str):
                characters += len(value)
            elif isinstance(value, list | dict):
                values += len(value)
            if values > limits.tokens or characters > limits.characters:
                raise LimitExceeded(
                    f"Variables that are not JSON may hold {limits.tokens:,} values and "
                    f"{limits.characters:,} characters (KERNELGRAPH_MAX_TOKENS)"
                )
            if isinstance(value, list | dict):
                pending += _parts_of(value) if isinstance(value, dict) else value


def _parts_of(given: dict[str, Any]) -> list[Any]:
    """A file's text is only written to the disk, so the limit on a request's size is enough."""
    is_file = isinstance(given.get("text"), str) and "name" in given
    return [*given, *(part for key, part in given.items() if not (is_file and key == "text"))]


def _is_json(kind: TypeNode) -> bool:
    kind = kind.type if isinstance(kind, NonNullTypeNode) else kind
    return isinstance(kind, NamedTypeNode) and kind.name.value == "JSON"


class LimitWork(SchemaExtension):
    """For a subscription this covers only its start. Each event gets limits of its own."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def on_execute(self) -> Iterator[None]:
        with limited_work(self._limits.with_job() if self._waits() else self._limits):
            yield

    def _waits(self) -> bool:
        parsed = cast(ParsedQuery, self.execution_context.graphql_document)
        surveys = parsed.analysis.surveys
        if not any(each.waits for each in surveys.values()):
            return False
        operation = graphql.get_operation_ast(parsed, self.execution_context.operation_name)
        return operation is not None and surveys[id(operation)].waits


@contextmanager
def limited_work(limits: Limits) -> Iterator[None]:
    """The work inside it gives way to others, has few reads under way, and is stopped in time."""
    try:
        with (
            deadline(limits.seconds),
            as_one_request(),
            time_share.of_one_request(),
            TimeLimit(limits.seconds),
        ):
            yield
    except TimeoutError as error:
        # The frames that were stopped hold all of the request's work, and become part of a cycle.
        traceback.clear_frames((error.__cause__ or error).__traceback__)
        raise Stopped(limits.too_slow) from None
