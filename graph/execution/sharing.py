"""Works out an event's answer once for all the subscribers who would get the same one."""

from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import graphql
from graphql import ExecutionResult

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.tasks import Shared
from kernelgraph.graph.common.events import LoggedEvent
from kernelgraph.graph.execution.errors import Stopped, masked
from kernelgraph.graph.execution.executor import FastExecutor
from kernelgraph.graph.execution.fixed_answers import FixedAnswers
from kernelgraph.graph.execution.limiting import limited_work
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.resolvers.access import viewers
from kernelgraph.resolvers.common.context import Context

_MOST_ANSWERS, _MOST_BYTES = 256, 2 << 20
_FIXED_ANSWERS_SHARE = 0.25


class SharedAnswers:
    """The answers to the latest events."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Shared[ExecutionResult]] = {}
        self._sizes: dict[Hashable, int] = {}

    def get(
        self, key: Hashable, answer: Callable[[], Coroutine[Any, Any, ExecutionResult]]
    ) -> Shared[ExecutionResult]:
        if key not in self._answers:
            if len(self._answers) >= _MOST_ANSWERS:
                self.forget(next(iter(self._answers)))
            self._answers[key] = Shared(answer(), lambda: self.forget(key))
        return self._answers[key]

    def weigh(self, key: Hashable, size: int) -> None:
        """Notes the size of an answer that is ready, and makes room for it."""
        if key in self._answers:
            self._sizes[key] = size
        while sum(self._sizes.values()) > _MOST_BYTES:
            self.forget(next(iter(self._sizes)))

    def forget(self, key: Hashable) -> None:
        self._answers.pop(key, None)
        self._sizes.pop(key, None)


class SharingExecutor(FastExecutor):
    """No schema extension can do this, because Strawberry has no hook before an event is run."""

    answers: ClassVar[SharedAnswers]

    def build_per_event_executor(self, payload: Any) -> Any:
        return _EventExecutor(self, payload)

    async def answer_event(self, payload: Any) -> ExecutionResult:
        context: Context = self.context_value
        # The token may have been revoked, or have expired, since the subscription began.
        if not context.caller.is_anonymous:
            try:
                await viewers.identify(context)
                context.require_access()
            except ExpectedError as error:
                return ExecutionResult(None, [masked(error)])  # This ends the subscription.
        if not isinstance(payload, LoggedEvent):
            return await self._run(payload, key=None)
        # A permission may depend on who the viewer is as well as on their scopes.
        rights = context.viewer or context.why_anonymous
        key = self._selection, rights, payload.offset, context.follower.offset
        result = await self.answers.get(key, lambda: self._run(payload, key)).result()
        if result.errors:
            self.answers.forget(key)  # The cause may pass, so a later subscriber tries again.
        return result

    async def _run(self, payload: Any, key: Hashable) -> ExecutionResult:
        try:
            with limited_work(self.limits):
                executor: Any = super().build_per_event_executor(payload)
                result = executor.execute_operation(serially=False)
                if self.is_awaitable(result):
                    result = await result
        except Stopped as error:
            return ExecutionResult(None, [error])
        self.answers.weigh(key, executor.size)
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


def executor_class(its_limits: Limits, cache_bytes: int) -> type[SharingExecutor]:
    """Strawberry takes a class, so each schema gets a subclass that holds what requests share."""

    class Bound(SharingExecutor):
        limits = its_limits
        fixed_answers = FixedAnswers(_FIXED_ANSWERS_SHARE * cache_bytes)
        answers = SharedAnswers()

    return Bound
