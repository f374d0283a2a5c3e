"""Takes a request to its answer: parsing, validation, limits, execution and masking."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterable, Coroutine, Sequence
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any, cast

import graphql
import orjson
from cachetools import LRUCache
from graphql import DocumentNode, ExecutionResult, GraphQLError, OperationType
from graphql.validation import OverlappingFieldsCanBeMergedRule, specified_rules

from catalog.errors import ExpectedError, Invalid, LimitExceeded
from db.client import deadline, explained
from db.tasks import detached
from graph.executor import FastExecutor, Plans
from graph.limits import Limits, Shape, Surveyor, paged_fields
from graph.schema import build_schema
from resolvers.context import Caller, Service

logger = logging.getLogger("kernelgraph")
Answer = dict[str, Any]
_QUICK_RULES = [rule for rule in specified_rules if rule is not OverlappingFieldsCanBeMergedRule]
_DOCUMENT_BYTES_PER_CHARACTER = 300  # of its syntax tree and plans
_DOCUMENTS_BYTES = 32 << 20
_SHARED_EVENTS = 256
_MOST_ERRORS = 20


@dataclass(frozen=True)
class Request:
    query: str
    variables: dict[str, Any] = field(default_factory=dict)
    operation_name: str | None = None


class Rejected(Exception):
    """A request that was never run, or a subscription that cannot go on."""

    def __init__(self, errors: Sequence[BaseException]) -> None:
        self.errors = formatted(errors)
        super().__init__(self.errors[0]["message"])

    @property
    def code(self) -> str | None:
        code: str | None = self.errors[0].get("extensions", {}).get("code")
        return code


@dataclass(frozen=True)
class _Document:
    size: int
    node: DocumentNode
    shapes: dict[int, tuple[Shape, ...]]  # by the id of each operation's node
    shaping: frozenset[str]
    plans: Plans | None  # None where variables decide which fields are selected


@dataclass(frozen=True)
class Operation:
    request: Request
    executor: FastExecutor
    shaping: frozenset[str]
    plans: Plans

    @property
    def type(self) -> OperationType:
        return self.executor.operation.operation


class _SharedAnswer:
    """Subscribers wait on an event, since `asyncio.shield` costs each of them two callbacks."""

    def __init__(self, answering: Coroutine[Any, Any, bytes]) -> None:
        self.ready = asyncio.Event()
        self.task = detached(answering)
        self.task.add_done_callback(lambda _: self.ready.set())


class Engine:
    def __init__(self, service: Service, limits: Limits) -> None:
        self.service, self.limits = service, limits
        self.schema = build_schema()._schema
        self._paged = paged_fields(self.schema)
        self._documents: LRUCache[str, _Document] = LRUCache(
            _DOCUMENTS_BYTES, lambda document: document.size
        )
        self._events: LRUCache[object, _SharedAnswer] = LRUCache(_SHARED_EVENTS)

    async def answer(self, request: Request, caller: Caller) -> Answer:
        """For a caller inside this process. Errors are in the answer."""
        try:
            operation = self.prepare(request)
            if operation.type is OperationType.SUBSCRIPTION:
                raise Rejected([Invalid("A subscription needs a WebSocket or server-sent events")])
            return await self.execute(operation, caller)
        except Rejected as rejection:
            return {"errors": rejection.errors}

    def prepare(self, request: Request) -> Operation:
        try:
            document = self._documents.get(request.query) or self._read(request.query)
            executor = FastExecutor.build(
                self.schema,
                document.node,
                raw_variable_values=request.variables,
                operation_name=request.operation_name,
            )
        except (GraphQLError, ExpectedError) as error:
            raise Rejected([error]) from None
        except RecursionError:
            cause = "The query nests too deeply to be read (KERNELGRAPH_MAX_DEPTH)"
            raise Rejected([LimitExceeded(cause)]) from None
        if isinstance(executor, list):
            raise _faults_in_request(executor)
        variables = executor.variable_values.coerced
        cost = sum(shape.cost(variables) for shape in document.shapes[id(executor.operation)])
        if cost > self.limits.cost:
            cause = (
                f"The query may give {cost:,} fields, and the limit is {self.limits.cost:,} "
                "(KERNELGRAPH_MAX_COST). Ask for smaller pages."
            )
            raise Rejected([LimitExceeded(cause)])
        plans = document.plans or Plans()
        return Operation(request, cast(FastExecutor, executor), document.shaping, plans)

    async def execute(self, operation: Operation, caller: Caller) -> Answer:
        await self._attach(operation, caller)
        return await self._run(operation.executor)

    async def subscribe(self, operation: Operation, caller: Caller) -> AsyncGenerator[bytes, None]:
        """Each event's answer as JSON. It holds every event from the moment that this returns."""
        await self._attach(operation, caller)
        source = graphql.execution.create_source_event_stream(operation.executor)
        if isawaitable(source):
            source = await source
        if isinstance(source, ExecutionResult):
            raise Rejected(source.errors or [])
        return self._answers(operation, source)

    async def _attach(self, operation: Operation, caller: Caller) -> None:
        try:
            operation.executor.context_value = await self.service.context(caller)
        except Exception as error:
            raise Rejected([error]) from None
        operation.executor.plan_with(operation.plans)

    async def _answers(
        self, operation: Operation, source: AsyncIterable[Any]
    ) -> AsyncGenerator[bytes, None]:
        executor, request = operation.executor, operation.request
        # An event's answer is the same for every subscriber that selects the same fields.
        shaping = [(name, request.variables.get(name, ...)) for name in operation.shaping]
        selection = request.query, request.operation_name, repr(shaping)
        try:
            async for payload in source:
                key = selection, payload.event.id, self.service.feed.position
                answer = self._events.get(key)
                if answer is None:
                    each = cast(FastExecutor, executor.build_per_event_executor(payload))
                    answer = self._events[key] = _SharedAnswer(self._event(each))
                await answer.ready.wait()
                try:
                    yield answer.task.result()
                except Rejected:
                    self._events.pop(key, None)
                    raise
        except Rejected:
            raise
        except Exception as error:
            raise Rejected([error]) from None

    async def _event(self, executor: FastExecutor) -> bytes:
        answer = await self._run(executor, serially=False)
        for error in answer.get("errors", ()):
            if error.get("extensions", {}).get("code") == "UNAVAILABLE":
                # Ending here lets the subscriber resume before this event, and not miss it.
                raise Rejected([GraphQLError(error["message"], extensions=error["extensions"])])
        return encode(answer)

    async def _run(self, executor: FastExecutor, serially: bool | None = None) -> Answer:
        try:
            with deadline(self.limits.seconds):
                async with asyncio.timeout(self.limits.seconds):
                    result: Any = executor.execute_operation(serially)
                    if isawaitable(result):
                        result = await result
        except TimeoutError:
            cause = (
                f"The request took more than {self.limits.seconds:g} seconds "
                "(KERNELGRAPH_REQUEST_TIMEOUT)"
            )
            return {"data": None, "errors": formatted([LimitExceeded(cause)])}
        if result.errors:
            return {"data": result.data, "errors": formatted(result.errors)}
        return {"data": result.data}

    def _read(self, query: str) -> _Document:
        try:
            node = graphql.parse(
                query,
                max_tokens=self.limits.tokens,
                max_comments=self.limits.tokens,
                allow_empty_selection_sets=False,
            )
        except GraphQLError as error:
            if "nested too deeply" in error.message:
                raise RecursionError from None
            if "Parsing aborted" in error.message:
                cause = f"The query has more than {self.limits.tokens:,} tokens"
                raise LimitExceeded(f"{cause} (KERNELGRAPH_MAX_TOKENS)") from None
            raise
        if errors := graphql.validate(self.schema, node, _QUICK_RULES, _MOST_ERRORS):
            raise _faults_in_request(errors)
        fragments = [d for d in node.definitions if isinstance(d, graphql.FragmentDefinitionNode)]
        surveyor = Surveyor(self.limits, self._paged, fragments)
        shapes = {
            id(each): surveyor.survey([each.selection_set])
            for each in node.definitions
            if isinstance(each, graphql.OperationDefinitionNode)
        }
        merging = [OverlappingFieldsCanBeMergedRule]
        if errors := graphql.validate(self.schema, node, merging, _MOST_ERRORS):
            raise _faults_in_request(errors)
        size = _DOCUMENT_BYTES_PER_CHARACTER * len(query) + 200 * surveyor.fields
        plans = None if "@" in query else Plans()
        document = _Document(size, node, shapes, _variables_below_root(node), plans)
        if size <= _DOCUMENTS_BYTES // 4:
            self._documents[query] = document
        return document


def _faults_in_request(errors: list[GraphQLError]) -> Rejected:
    """Whatever exception lies behind one of these, no resolver has run, so it is not masked."""
    return Rejected([GraphQLError(error.message, error.nodes) for error in errors])


def _variables_below_root(node: DocumentNode) -> frozenset[str]:
    """Those that shape an event's answer. The root field's own only pick the events."""
    names: set[str] = set()

    class Collector(graphql.Visitor):
        def enter_variable(self, variable: graphql.VariableNode, *_: Any) -> None:
            names.add(variable.name.value)

    for definition in node.definitions:
        parts: Sequence[Any] = [definition]
        if isinstance(definition, graphql.OperationDefinitionNode):
            is_subscription = definition.operation is OperationType.SUBSCRIPTION
            parts = definition.selection_set.selections if is_subscription else ()
        for part in parts:
            is_root = isinstance(part, graphql.FieldNode) and part.selection_set
            graphql.visit(part.selection_set if is_root else part, Collector())
    return frozenset(names)


def encode(answer: Answer) -> bytes:
    return orjson.dumps(answer)


def formatted(errors: Sequence[BaseException]) -> list[dict[str, Any]]:
    """Expected errors keep their words and gain a code. The rest are logged and masked."""
    return [_formatted(error) for error in errors[:100]]


def _formatted(error: BaseException) -> dict[str, Any]:
    shown: dict[str, Any] = dict(error.formatted) if isinstance(error, GraphQLError) else {}
    cause: BaseException = error
    while isinstance(cause, GraphQLError) and cause.original_error:
        cause = cause.original_error
    if not isinstance(cause, GraphQLError):
        expected = explained(cause)
        if expected is None:
            logger.error("A request failed", exc_info=cause)
        shown["message"] = str(expected or "Something went wrong on the server")
        shown["extensions"] = {"code": expected.code if expected else "INTERNAL"}
    # A message may quote the input, which may be huge, or not be valid Unicode.
    shown["message"] = shown["message"][:1000].encode(errors="replace").decode()
    return shown
