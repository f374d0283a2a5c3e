"""The extension that gives each operation a context of its own."""

from strawberry.extensions import SchemaExtension
from strawberry.types.graphql import OperationType

from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.service import Service


class OpenContext(SchemaExtension):
    """Strawberry keeps one context value for a whole socket, so that value is only the caller.

    Each operation then catches up with the latest writes, and checks the token again. Only an
    anonymous query need not catch up.
    """

    def __init__(self, service: Service) -> None:
        self._service = service

    async def on_execute(self) -> None:  # type: ignore[override]
        request = self.execution_context
        if isinstance(request.context, Caller):
            may_lag = request.context.may_lag and request.operation_type is OperationType.QUERY
            request.context = await self._service.context(request.context, may_lag=may_lag)
        request.context.require_access()
