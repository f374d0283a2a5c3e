"""Strawberry's runner of extensions, without the work that it repeats for each subscriber."""

from contextlib import nullcontext
from typing import Any

from strawberry.extensions import SchemaExtension
from strawberry.extensions.runner import SchemaExtensionsRunner
from strawberry.types import ExecutionContext

from graph.execution.errors import MaskErrors

_NOTHING = nullcontext()


class Runner(SchemaExtensionsRunner):
    """The stock runner visits every extension for every result, even one that has no such hook."""

    def __init__(
        self, execution_context: ExecutionContext, extensions: list[SchemaExtension]
    ) -> None:
        super().__init__(execution_context, extensions)
        self._adds_results = any(_has(each, "get_results") for each in extensions)
        self._only_masks = all(
            isinstance(each, MaskErrors) for each in extensions if _has(each, "on_stream_result")
        )

    def on_stream_result(self, result: Any) -> Any:
        if self._only_masks and not result.errors:
            return _NOTHING
        return super().on_stream_result(result)

    async def get_extensions_results(self, ctx: ExecutionContext) -> dict[str, Any]:
        if self._adds_results:
            return await super().get_extensions_results(ctx)
        return dict(ctx.extensions_results)


def _has(extension: SchemaExtension, hook: str) -> bool:
    return getattr(type(extension), hook) is not getattr(SchemaExtension, hook)
