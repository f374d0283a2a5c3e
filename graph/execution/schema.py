"""Strawberry's schema, with our extensions and our executor plugged in."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import graphql
import strawberry
from graphql import GraphQLError, OperationType
from strawberry.exceptions import MissingQueryError
from strawberry.extensions import SchemaExtension
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types import ExecutionContext, ExecutionResult
from strawberry.types import graphql as types
from strawberry.types.execution import PreExecutionError
from strawberry.utils.operation import get_first_operation

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.graph.common.scalars import SCALARS
from kernelgraph.graph.execution.context import OpenContext
from kernelgraph.graph.execution.errors import Answer, MaskErrors, answer_of, masked
from kernelgraph.graph.execution.limiting import LimitCost, LimitWork
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.query_cache import QueryCache, QueryCaching
from kernelgraph.graph.execution.runner import Runner
from kernelgraph.graph.execution.sharing import executor_class
from kernelgraph.resolvers.common.context import Caller, Context
from kernelgraph.resolvers.service import Service

CONFIG = StrawberryConfig(scalar_map=SCALARS)
_SINGLE = (types.OperationType.QUERY, types.OperationType.MUTATION)
ExtensionFactory = Callable[[], SchemaExtension]


class Schema(strawberry.Schema):
    """Give it a `Caller` as the context value, or a `Context` that is open already."""

    def __init__(
        self,
        query: type,
        mutation: type,
        subscription: type,
        service: Service,
        limits: Limits,
        extensions: Sequence[ExtensionFactory],
    ) -> None:
        self.service, self.limits = service, limits
        self._queries = QueryCache(limits)
        super().__init__(
            query,
            mutation,
            subscription,
            config=CONFIG,
            # The first is the outermost, so masking covers the errors of all the others.
            extensions=[
                MaskErrors,
                partial(OpenContext, service),
                *extensions,
                lambda: QueryCaching(self._queries, self._schema),
                lambda: LimitCost(limits, self._schema),
                partial(LimitWork, limits),
            ],
            execution_context_class=executor_class(limits, service.options.cache_bytes),
        )

    async def execute(self, *args: Any, **kwargs: Any) -> ExecutionResult:
        """Strawberry raises for two faults in a request, which we report like any other."""
        try:
            return await super().execute(*args, **kwargs)
        except (MissingQueryError, CannotGetOperationTypeError) as error:
            return PreExecutionError(None, [masked(error)])

    async def answer(
        self, query: str, variables: dict[str, Any], asker: Caller | Context
    ) -> Answer:
        """Runs a query or a mutation for a page or a command, which takes no stream."""
        try:
            result = await self.execute(query, variables, asker, allowed_operation_types=_SINGLE)
        except InvalidOperationTypeError:
            refusal = Invalid("A subscription needs a WebSocket or server-sent events")
            result = PreExecutionError(None, [masked(refusal)])
        return answer_of(result)

    async def operation_type(self, query: str, name: str | None) -> OperationType | None:
        """Lets a transport choose how to reply. None where the request has no such operation."""
        parsed = await self._queries.parsed(query)
        # Without a name, Strawberry judges a request by its first operation, so we must too.
        operation = graphql.get_operation_ast(parsed, name) if name else get_first_operation(parsed)
        return operation.operation if operation else None

    def create_extensions_runner(
        self, execution_context: ExecutionContext, extensions: list[SchemaExtension]
    ) -> Runner:
        return Runner(execution_context, extensions)

    def process_errors(
        self, errors: list[GraphQLError], execution_context: ExecutionContext | None = None
    ) -> None:
        """Strawberry would log every error. `MaskErrors` logs only the unexpected ones."""
