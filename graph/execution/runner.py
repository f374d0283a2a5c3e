"""Strawberry's runner of extensions, without the work that it repeats for each request or event."""

import inspect
from collections.abc import Callable
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

from strawberry.extensions import SchemaExtension
from strawberry.extensions import context as phases
from strawberry.extensions.runner import SchemaExtensionsRunner
from strawberry.types import ExecutionContext

from kernelgraph.graph.execution.errors import MaskErrors

_NOTHING = nullcontext()


@cache
def _wrapped(hook: Callable[..., Any]) -> tuple[Callable[..., Any], bool] | None:
    """A generator as a context manager, and whether it is asynchronous."""
    if inspect.isasyncgenfunction(hook):
        return asynccontextmanager(hook), True
    return (contextmanager(hook), False) if inspect.isgeneratorfunction(hook) else None


class _Phase(phases.ExtensionContextManagerBase):
    """The stock one inspects and wraps every hook anew for each request."""

    def __init__(self, hook_name: str, extensions: list[SchemaExtension]) -> None:
        self.HOOK_NAME, self.hooks = hook_name, []
        self.default_hook = getattr(SchemaExtension, hook_name)
        for extension in extensions:
            if (hook := getattr(type(extension), hook_name)) is self.default_hook:
                continue
            if wrapped := _wrapped(hook):
                manager, is_async = wrapped
                self.hooks.append(
                    phases.WrappedHook(extension, partial(manager, extension), is_async)
                )
            elif other := self.get_hook(extension):
                self.hooks.append(other)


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

    def operation(self) -> Any:
        return _Phase("on_operation", self.extensions)

    def parsing(self) -> Any:
        return _Phase("on_parse", self.extensions)

    def validation(self) -> Any:
        return _Phase("on_validate", self.extensions)

    def executing(self) -> Any:
        return _Phase("on_execute", self.extensions)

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
