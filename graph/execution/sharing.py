"""Works out an event's answer once for all the subscribers who would get the same one."""

import asyncio
from collections.abc import Coroutine, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import graphql
from graphql import ExecutionResult

from db.engine.tasks import detached
from graph.common.events import LoggedEvent
from graph.execution.errors import TimedOut, masked
from graph.execution.executor import FastExecutor
from graph.execution.limiting import time_limit
from graph.execution.limits import Limits
from resolvers import tokens
from resolvers.common.context import Context

_MOST_ANSWERS = 256


class _Answer:
    """Subscribers wait on an event, since `asyncio.shield` would cost each two callbacks."""

    def __init__(self, answering: Coroutine[Any, Any, ExecutionResult]) -> None:
        self.ready = asyncio.Event()
        self.task = detached(answering)
        self.task.add_done_callback(lambda _: self.ready.set())


class SharedAnswers(dict[Hashable, _Answer]):
    """The answers to the latest events."""

    def __init__(self, limits: Limits) -> None:
        self.seconds = limits.seconds

    def add(self, key: Hashable, answer: _Answer) -> _Answer:
        if len(self) >= _MOST_ANSWERS:
            del self[next(iter(self))]
        return self.setdefault(key, answer)


class SharingExecutor(FastExecutor):
    """No schema extension can do this, because Strawberry has no hook before an event is run."""

    answers: ClassVar[SharedAnswers]

    def build_per_event_executor(self, payload: Any) -> Any:
        return _EventExecutor(self, payload)

    async def answer_event(self, payload: Any) -> ExecutionResult:
        context: Context = self.context_value
        # The token may have been revoked, or have expired, since the subscription began.
        if context.caller.token is not None:
            await tokens.identify(context)
        if not isinstance(payload, LoggedEvent):
            return await self._run(payload)
        # A permission may depend on who the viewer is as well as on their scopes.
        rights = context.viewer or context.why_anonymous
        key = self._selection, rights, payload.position, context.feed.position
        answer = self.answers.get(key) or self.answers.add(key, _Answer(self._run(payload)))
        if not answer.task.done():
            await answer.ready.wait()
        result = answer.task.result()
        if result.errors:
            self.answers.pop(key, None)  # The cause may pass, so a later subscriber tries again.
        return result

    async def _run(self, payload: Any) -> ExecutionResult:
        try:
            async with time_limit(self.answers.seconds):
                executor = super().build_per_event_executor(payload)
                result: Any = executor.execute_operation(serially=False)
                if self.is_awaitable(result):
                    result = await result
        except TimedOut as error:
            return ExecutionResult(None, [error])
        # Masking here logs an unexpected error once, and not once for each subscriber.
        return ExecutionResult(result.data, result.errors and list(map(masked, result.errors)))

    @cached_property
    def _selection(self) -> Hashable:
        """Equal for two subscriptions that select the same fields with the same arguments.

        The root field's own arguments only choose which events arrive, so they are left out.
        """
        names = _VariableNames()
        for part in (*self.operation.selection_set.selections, *self.fragment_definitions.values()):
            below_root = part.selection_set if isinstance(part, graphql.FieldNode) else None
            graphql.visit(below_root or part, names)
        given = self.variable_values.coerced
        variables = repr([(name, given.get(name, ...)) for name in sorted(names.found)])
        return self.analysis.query, self.operation.name and self.operation.name.value, variables


@dataclass(slots=True)
class _EventExecutor:
    """graphql-core asks for a copy of the executor for each event. This is all that it uses."""

    subscription: SharingExecutor
    payload: Any

    def execute_operation(self, serially: bool) -> Coroutine[Any, Any, ExecutionResult]:
        return self.subscription.answer_event(self.payload)


class _VariableNames(graphql.Visitor):
    def __init__(self) -> None:
        super().__init__()
        self.found: set[str] = set()

    def enter_variable(self, variable: graphql.VariableNode, *_: object) -> None:
        self.found.add(variable.name.value)


def sharing_executor(shared: SharedAnswers) -> type[SharingExecutor]:
    """Strawberry takes a class, so each schema gets a subclass that holds its answers."""

    class Bound(SharingExecutor):
        answers = shared

    return Bound
