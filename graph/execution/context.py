"""The extension that gives each operation a context of its own."""

from collections.abc import AsyncIterator

from strawberry.extensions import SchemaExtension

from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.service import Service


class OpenContext(SchemaExtension):
    """Strawberry keeps one context value for a whole socket, so that value is only the caller.

    Each operation then catches up with the latest writes, and checks the token again.
    """

    def __init__(self, service: Service) -> None:
        self._service = service

    async def on_execute(self) -> AsyncIterator[None]:
        request = self.execution_context
        if isinstance(request.context, Caller):
            request.context = await self._service.context(request.context)
        request.context.require_access()
        yield
