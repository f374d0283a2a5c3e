"""The extension that parses and validates each document once, and keeps all that it learns."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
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
from kernelgraph.graph.execution.checking import Refused
from kernelgraph.graph.execution.demands import Survey
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.plans import Plans

T = TypeVar("T")
_CAPACITY_BYTES = 32 << 20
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
class Document(DocumentNode):
    """A document that carries its analysis, so that the extensions and the executor share it."""

    analysis: Analysis


class Documents:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._kept: LRUCache[str, Document] = LRUCache(_CAPACITY_BYTES, _weigh)

    async def parsed(self, query: str) -> Document:
        """A query that cannot be parsed gives a document with only `syntax_errors`."""
        if document := self._kept.get(query):
            return document
        try:
            tree = await self._in_thread(query, checking.parse, query)
        except Refused as refused:
            return Document(definitions=(), analysis=Analysis(query, syntax_errors=refused.errors))
        # Another request may have brought the same query meanwhile, and begun to validate it.
        if (document := self._kept.get(query)) is None:
            analysis = Analysis(query, tree.token_count)
            document = Document(definitions=tree.definitions, loc=tree.loc, analysis=analysis)
            self._keep(document)
        return document

    async def validate(
        self, document: Document, schema: GraphQLSchema, rules: Iterable[type[ASTValidationRule]]
    ) -> list[GraphQLError]:
        """A document is validated once, so no rule may depend on who asks."""
        analysis = document.analysis

        def check(limits: Limits) -> None:
            if not analysis.valid:  # The same document may have been ahead of us in the queue.
                found = checking.validate(document, schema, rules, limits)
                analysis.surveys, analysis.field_count, analysis.valid = *found, True

        try:
            await self._in_thread(analysis.query, check)
        except Refused as refused:
            return refused.errors
        self._keep(document)
        return []

    async def _in_thread(self, query: str, work: Callable[..., T], *arguments: Any) -> T:
        thread = _LONG_QUERIES if len(query) > _LONG_QUERY else _SHORT_QUERIES
        try:
            async with asyncio.timeout(self._limits.seconds):
                return await asyncio.wrap_future(thread.submit(work, *arguments, self._limits))
        except TimeoutError:
            raise Refused.past_limit(self._limits.too_slow) from None

    def _keep(self, document: Document) -> None:
        """Weighs a document anew. One that would push out too many others is not kept."""
        self._kept.pop(document.analysis.query, None)
        if _weigh(document) <= _CAPACITY_BYTES // 4:
            self._kept[document.analysis.query] = document


def _weigh(document: Document) -> int:
    analysis = document.analysis
    return (
        _BYTES_PER_CHARACTER * len(analysis.query)
        + _BYTES_PER_TOKEN * analysis.tokens
        + _BYTES_PER_FIELD * analysis.field_count
    )


class CacheDocuments(SchemaExtension):
    """Strawberry does not catch what these hooks raise in a stream, so they report errors."""

    def __init__(self, documents: Documents, schema: GraphQLSchema) -> None:
        self._documents, self._schema = documents, schema

    async def on_parse(self) -> AsyncIterator[None]:
        request = self.execution_context
        document = await self._documents.parsed(request.query or "")
        if document.analysis.syntax_errors:
            # Without a document, Strawberry would parse the query again, on the event loop. With
            # this empty operation it goes on to validation, where we report the errors.
            empty = OperationDefinitionNode(
                operation=OperationType.QUERY,
                name=NameNode(value=request.operation_name or "Unparsed"),
                selection_set=SelectionSetNode(selections=()),
            )
            document = Document(definitions=(empty,), analysis=document.analysis)
        request.graphql_document = document
        yield

    async def on_validate(self) -> AsyncIterator[None]:
        request, document = self.execution_context, self.execution_context.graphql_document
        assert isinstance(document, Document)
        # Strawberry validates only where `pre_execution_errors` is None.
        request.pre_execution_errors = list(document.analysis.syntax_errors)
        if document.analysis.valid:
            request.validation_rules = ()
        elif not request.pre_execution_errors:
            request.pre_execution_errors = await self._documents.validate(
                document, self._schema, request.validation_rules
            )
        yield
