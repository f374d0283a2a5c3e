"""The extensions that limit how large a query may be, and how long it may take."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any, cast

import graphql
from graphql import GraphQLError, GraphQLSchema, OperationDefinitionNode
from graphql.validation import OverlappingFieldsCanBeMergedRule
from strawberry.extensions import SchemaExtension
from strawberry.types.execution import ParseOptions

from catalog.errors import LimitExceeded
from db.engine.client import deadline
from graph.execution.documents import Document
from graph.execution.errors import TimedOut, masked
from graph.execution.limits import Limits
from graph.execution.shapes import Surveyor, paged_fields

_MOST_ERRORS = 20
_TOO_DEEP = "The query nests too deeply to be read (KERNELGRAPH_MAX_DEPTH)"


def parse_options(limits: Limits) -> dict[str, Any]:
    most = limits.tokens
    return {"max_tokens": most, "max_comments": most, "allow_empty_selection_sets": False}


class LimitSize(SchemaExtension):
    """Refuses a query with too many tokens, aliases, levels or fields, before it runs.

    Strawberry does not catch what these hooks raise in a stream, so they report errors instead.
    """

    def __init__(self, limits: Limits, schema: GraphQLSchema) -> None:
        self._limits, self._schema = limits, schema

    def on_operation(self) -> None:  # type: ignore[override]
        # Once the query is parsed, Strawberry puts the first operation's name in place of None.
        self._operation_name = self.execution_context.operation_name

    def on_parse(self) -> Iterator[None]:
        request = self.execution_context
        request.parse_options = cast(ParseOptions, parse_options(self._limits))
        yield
        for error in request.pre_execution_errors or ():
            overflowed = isinstance(error.original_error, RecursionError)
            if overflowed or "nested too deeply" in error.message:
                error.original_error = LimitExceeded(_TOO_DEEP)
            elif "Parsing aborted" in error.message:
                cause = f"The query has more than {self._limits.tokens:,} tokens"
                error.original_error = LimitExceeded(f"{cause} (KERNELGRAPH_MAX_TOKENS)")

    def on_validate(self) -> Iterator[None]:
        request = self.execution_context
        document = cast(Document, request.graphql_document)
        try:
            errors = [] if document.analysis.valid else self._check_document(document)
            errors = errors or self._check_cost(document)
            # No resolver has run, so even an error with an exception behind it is the client's.
            errors = [GraphQLError(error.message, error.nodes) for error in errors]
        except LimitExceeded as error:
            errors = [masked(error)]
        except RecursionError:
            errors = [masked(LimitExceeded(_TOO_DEEP))]
        if errors:
            request.pre_execution_errors = errors
        yield

    def _check_document(self, document: Document) -> list[GraphQLError]:
        """One validation rule takes quadratic time, so it runs only after we have measured."""
        request, slow = self.execution_context, OverlappingFieldsCanBeMergedRule
        quick = [rule for rule in request.validation_rules if rule is not slow]
        if errors := graphql.validate(self._schema, document, quick, _MOST_ERRORS):
            return errors
        surveyor = Surveyor(self._limits, paged_fields(self._schema), document)
        for each in document.definitions:
            if isinstance(each, OperationDefinitionNode):
                document.analysis.shapes[id(each)] = surveyor.survey([each.selection_set])
        document.analysis.field_count = surveyor.fields
        request.validation_rules = (slow,)
        return []

    def _check_cost(self, document: Document) -> list[GraphQLError]:
        operation = graphql.get_operation_ast(document, self._operation_name)
        if operation is None:
            message = "Must provide operation name if query contains multiple operations."
            return [GraphQLError(message)]
        variables = graphql.get_variable_values(
            self._schema,
            operation.variable_definitions or (),
            self.execution_context.variables or {},
            max_errors=50,
        )
        if isinstance(variables, list):
            return variables
        shapes = document.analysis.shapes[id(operation)]
        cost = sum(shape.cost(variables.coerced) for shape in shapes)
        if cost > self._limits.cost:
            raise LimitExceeded(
                f"The query may give {cost:,} fields, and the limit is {self._limits.cost:,} "
                "(KERNELGRAPH_MAX_COST). Ask for smaller pages."
            )
        return []


class LimitTime(SchemaExtension):
    """For a subscription this covers only its start. Each event gets a time limit of its own."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    async def on_execute(self) -> AsyncIterator[None]:
        async with time_limit(self._limits.seconds):
            yield


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """Stops the work inside it, in MongoDB too."""
    try:
        with deadline(seconds):
            async with asyncio.timeout(seconds):
                yield
    except TimeoutError:
        cause = f"The request took more than {seconds:g} seconds (KERNELGRAPH_REQUEST_TIMEOUT)"
        raise TimedOut(cause, extensions={"code": LimitExceeded.code}) from None
