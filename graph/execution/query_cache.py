"""The extension that parses and validates each query once, and keeps all that it learns."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cachetools import LRUCache
from graphql import (
    ASTValidationRule,
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    NameNode,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
)
from strawberry.extensions import SchemaExtension

from kernelgraph.graph.execution import checking
from kernelgraph.graph.execution.checking import InvalidQuery
from kernelgraph.graph.execution.demands import Survey
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.plans import Plans

T = TypeVar("T")
_CAPACITY_BYTES = 16 << 20
# These are roughly what the syntax tree and the plans take in memory.
_BYTES_PER_CHARACTER, _BYTES_PER_TOKEN, _BYTES_PER_FIELD = 4, 700, 600
# Long queries have a thread of their own, so that an ordinary one never queues behind them.
_LONG_QUERY = 4000
_SHORT_QUERIES, _LONG_QUERIES = ThreadPoolExecutor(1), ThreadPoolExecutor(1)


@dataclass
class Analysis:
    query: str
    tokens: int = 0
    syntax_errors: list[GraphQLError] = field(default_factory=list)
    valid: bool = False
    surveys: dict[int, Survey] = field(default_factory=dict)  # by id(operation node)
    field_count: int = 0
    plans: Plans = field(default_factory=Plans)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ParsedQuery(DocumentNode):
    """A query that carries its analysis, so that the extensions and the executor share it."""

    analysis: Analysis


# graphql-core takes a node's kind from its class's name, and validates nothing of an unknown kind.
ParsedQuery.kind = DocumentNode.kind


class QueryCache:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._kept: LRUCache[str, ParsedQuery] = LRUCache(_CAPACITY_BYTES, _weigh)

    async def parsed(self, query: str) -> ParsedQuery:
        """A query that cannot be parsed comes back with only `syntax_errors`."""
        if parsed := self._kept.get(query):
            return parsed
        try:
            tree = await self._in_thread(query, checking.parse, query)
        except InvalidQuery as refused:
            return ParsedQuery(
                definitions=(), analysis=Analysis(query, syntax_errors=refused.errors)
            )
        # Another request may have brought the same query meanwhile, and begun to validate it.
        if (parsed := self._kept.get(query)) is None:
            analysis = Analysis(query, tree.token_count)
            parsed = ParsedQuery(definitions=tree.definitions, loc=tree.loc, analysis=analysis)
            self._keep(parsed)
        return parsed

    async def validate(
        self, parsed: ParsedQuery, schema: GraphQLSchema, rules: Iterable[type[ASTValidationRule]]
    ) -> list[GraphQLError]:
        """A query is validated once, so no rule may depend on who asks."""
        analysis = parsed.analysis

        def check(limits: Limits) -> None:
            if not analysis.valid:  # The same query may have been ahead of us in the queue.
                found = checking.validate(parsed, schema, rules, limits)
                analysis.surveys, analysis.field_count, analysis.valid = *found, True

        try:
            await self._in_thread(analysis.query, check)
        except InvalidQuery as refused:
            return refused.errors
        self._keep(parsed)
        return []

    async def _in_thread(self, query: str, work: Callable[..., T], *arguments: Any) -> T:
        thread = _LONG_QUERIES if len(query) > _LONG_QUERY else _SHORT_QUERIES
        try:
            async with asyncio.timeout(self._limits.seconds):
                return await asyncio.wrap_future(thread.submit(work, *arguments, self._limits))
        except TimeoutError:
            raise InvalidQuery.past_limit(self._limits.too_slow) from None

    def _keep(self, parsed: ParsedQuery) -> None:
        """Weighs a query anew. One that would push out too many others is not kept."""
        self._kept.pop(parsed.analysis.query, None)
        if _weigh(parsed) <= _CAPACITY_BYTES // 2:
            self._kept[parsed.analysis.query] = parsed


def _weigh(parsed: ParsedQuery) -> int:
    analysis = parsed.analysis
    return (
        _BYTES_PER_CHARACTER * len(analysis.query)
        + _BYTES_PER_TOKEN * analysis.tokens
        + _BYTES_PER_FIELD * analysis.field_count
    )


class QueryCaching(SchemaExtension):
    """Strawberry does not catch what these hooks raise in a stream, so they report errors."""

    def __init__(self, queries: QueryCache, schema: GraphQLSchema) -> None:
        self._queries, self._schema = queries, schema

    async def on_parse(self) -> None:  # type: ignore[override]
        request = self.execution_context
        parsed = await self._queries.parsed(request.query or "")
        if parsed.analysis.syntax_errors:
            # Without a tree, Strawberry would parse the query again, on the event loop. With
            # this empty operation it goes on to validation, where we report the errors.
            empty = OperationDefinitionNode(
                operation=OperationType.QUERY,
                name=NameNode(value=request.operation_name or "Unparsed"),
                selection_set=SelectionSetNode(selections=()),
            )
            parsed = ParsedQuery(definitions=(empty,), analysis=parsed.analysis)
        request.graphql_document = parsed

    async def on_validate(self) -> None:  # type: ignore[override]
        request, parsed = self.execution_context, self.execution_context.graphql_document
        assert isinstance(parsed, ParsedQuery)
        # Strawberry validates only where `pre_execution_errors` is None.
        request.pre_execution_errors = list(parsed.analysis.syntax_errors)
        if parsed.analysis.valid:
            request.validation_rules = ()
        elif not request.pre_execution_errors:
            request.pre_execution_errors = await self._queries.validate(
                parsed, self._schema, request.validation_rules
            )
